"""Benchmarks of Adjoin against its peers. Start them with bench/run."""
