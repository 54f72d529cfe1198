"""Which repos there are, which folders are one repo, and which are kept out."""
