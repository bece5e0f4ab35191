"""What a destructive action would take away, for the page that asks first."""
