"""Benchmarks of separatrix beside its peers. Run `python -m benchmarks --help`."""
