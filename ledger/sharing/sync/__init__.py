"""Syncs one ledger between machines, through a folder or a bucket."""

SYNC_EVERY_SECONDS = 60
"""The pause between the syncs of `watch`, unless another is asked for."""
