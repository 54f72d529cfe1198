"""Appends notes and script input, and imports whole histories."""
