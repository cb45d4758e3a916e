"""Sales tax."""
