"""A module for each agent that runs our hooks: its payloads, its replies and its settings."""
