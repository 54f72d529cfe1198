"""Facts found in conversations by rules, with no model."""
