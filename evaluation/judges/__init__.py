"""Model judges. docs/judges.md says what each sees, and the rules that bind them all."""
