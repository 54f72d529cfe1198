"""The ways in: notes, script input and whole histories."""
