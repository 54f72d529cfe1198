"""An X archive."""
