"""Moving a ledger elsewhere: to other machines, to Parquet and to training data."""
