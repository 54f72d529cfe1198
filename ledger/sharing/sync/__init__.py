"""Syncs one ledger between machines, through a folder or a bucket."""
