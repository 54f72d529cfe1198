"""The knowledge folder: facts as files that people edit, written out and read back."""
