"""Reads Codex's session files, which it calls rollouts."""
