"""Fitting a conversation into a window, with all that leaves it kept in the log."""
