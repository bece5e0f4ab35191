"""Judges decide a task by asking a model. docs/judges.md says what each one sees."""
