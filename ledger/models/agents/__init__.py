"""The coding agents that users already have, each run as a model with no tools."""
