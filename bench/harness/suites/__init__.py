"""One module for each suite that bench/run offers."""
