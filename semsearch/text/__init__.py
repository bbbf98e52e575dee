"""Text analysis: keyword terms, sections and passages."""
