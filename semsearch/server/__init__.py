"""Serves an index to other programs: over HTTP, with a search page, and over MCP."""
