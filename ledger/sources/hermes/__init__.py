"""Reads Hermes's database, logs and exports."""
