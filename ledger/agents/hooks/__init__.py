"""Answers the agents' hook calls, and catches up on slower work in the background."""
