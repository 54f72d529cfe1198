"""Sharing one ledger between machines, and exporting it for other engines."""
