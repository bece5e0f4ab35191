"""Rules decide a task with no model. docs/rules.md describes them."""
