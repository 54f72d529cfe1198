"""Facts: stating them, deciding on them, and serving them."""
