"""Which repository a folder or a conversation belongs to."""
