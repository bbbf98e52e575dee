"""The write path: which files to read, their documents in batches, passages with vectors, and commits."""
