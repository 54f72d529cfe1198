"""Reads each source file once, into all that any analyzer asks of it."""
