"""Filters on metadata: their tree, the parser of their text form, and numbers that are kept as text."""
