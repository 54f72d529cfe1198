"""What analyzers know of a checkout: its files, sources, imports, manifests and past."""
