"""Timings beside the fastest peers. Run a module with `python -m benchmarks.NAME`."""
