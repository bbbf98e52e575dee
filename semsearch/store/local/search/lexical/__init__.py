"""Keyword search: inverted lists derived from the stored text, and BM25 over them."""
