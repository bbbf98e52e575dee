"""Readers of whole files. Each takes a `File`, and yields an `Extract` for each document and any `Notice`s.

Extracted text marks headings as Markdown does, divides pages with form feeds, and has a table's row on one line.
"""
