"""What a collection holds: its clusters and its duplicates."""
