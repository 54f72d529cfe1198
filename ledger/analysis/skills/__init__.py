"""Skills and co-changing files, mined from git history."""
