"""Checks whether facts still agree with the code that they mention."""
