"""Bringing up a fact at the moment it matters, and keeping count of what was served."""
