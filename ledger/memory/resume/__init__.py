"""Where the work on a branch stands, across all its sessions and agents."""
