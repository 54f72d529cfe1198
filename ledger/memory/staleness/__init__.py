"""Whether what the ledger holds still agrees with the code."""
