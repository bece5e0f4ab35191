"""Reading, scoring and summarising web-agent results, with no database or web framework."""
