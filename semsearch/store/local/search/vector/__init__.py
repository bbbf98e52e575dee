"""Search by vector: the snapshot that proposes passages, and exact scoring of what it proposes."""
