"""This library reads, scores and summarises web-agent results, with no database or web framework."""
