"""Faces over an index for other programs: HTTP with a search page, and MCP."""
