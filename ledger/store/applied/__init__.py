"""Writing approved skills and active facts into a checkout, for the agents that work in it."""
