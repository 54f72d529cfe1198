"""Runs the projectors: keeps a DuckDB table for each event type up to date with the log."""
