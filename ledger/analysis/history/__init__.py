"""What analyzers know of a repo's conversations."""
