"""What secrets look like, and how each is found. `ledger.log.redaction` applies these rules."""
