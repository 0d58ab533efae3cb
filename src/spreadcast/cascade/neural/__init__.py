"""Neural cascade models on one shared training loop."""
