"""What all projectors stand on: a table for each event type, kept up to date with the log."""
