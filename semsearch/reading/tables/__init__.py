"""Tables in any format, and their rows as documents."""
