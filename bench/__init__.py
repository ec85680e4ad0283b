"""Ridgeline beside its peers and the measured roofs. Run it with `make bench`."""
