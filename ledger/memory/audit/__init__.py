"""History that can be trusted: compare it, undo it, prove it and erase from it."""
