"""What the ledger remembers: taking it in, deciding on it, finding, explaining and undoing it."""
