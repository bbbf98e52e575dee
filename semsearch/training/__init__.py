"""Fine-tuning. Only `settings` and `examples` import without torch."""
