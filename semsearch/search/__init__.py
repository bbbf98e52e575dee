"""The read path: from a query to ranked hits."""
