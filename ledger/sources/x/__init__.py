"""Reads an X (Twitter) archive."""
