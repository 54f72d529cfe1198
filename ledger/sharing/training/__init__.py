"""Training data from conversations and reviews."""
