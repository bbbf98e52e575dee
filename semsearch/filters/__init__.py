"""Filters on metadata: their tree, and the parser of their text form."""
