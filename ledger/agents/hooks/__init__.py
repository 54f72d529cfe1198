"""Living with the agents: answering their hooks, and catching up afterwards."""
