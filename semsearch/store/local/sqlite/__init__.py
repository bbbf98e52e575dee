"""The SQLite database, which holds the truth."""
