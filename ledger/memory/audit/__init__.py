"""Compares, reverts, verifies, repairs and erases the log's history."""
