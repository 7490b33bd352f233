"""Benchmarks of rfms beside its peers. Run `python -m benches --help`."""
