"""An example extension of Webbench: a benchmark in which agents copy a table from a page."""
