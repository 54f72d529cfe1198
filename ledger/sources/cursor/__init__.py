"""Cursor: the editor, the command line and their transcripts."""
