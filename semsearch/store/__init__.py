"""Documents and vectors on disk."""
