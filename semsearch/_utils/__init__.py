"""Small helpers that know nothing of indexes or models."""
