"""Benchmarks of speed and memory, each a ratio measured in one run. docs/performance.md has the results."""
