"""Working live with coding agents: their settings, their hooks and their context windows."""
