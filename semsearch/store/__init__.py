"""Keeps documents and vectors, in a folder, or in a Milvus collection."""
