"""One module for each operation, with a `run` that yields its results."""
