"""The evaluation of models and search modes, on similarity and on retrieval."""
