"""Ranked search over conversations, facts and notes, by words and optionally by meaning."""
