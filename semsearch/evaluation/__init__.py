"""How well a model does: on similarity, and on retrieval."""
