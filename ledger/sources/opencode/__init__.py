"""OpenCode: its database, its older file store, and `opencode export`."""
