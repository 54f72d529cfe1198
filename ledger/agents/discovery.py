"""Which agents have run on this machine, and where their histories are."""

from pathlib import Path

from ledger.agents.hosts.config_paths import found_agents
from ledger.sources.locations import default_locations
from ledger.store import Store


def find_agents(store: Store) -> list[str]:
    """Return the names of the agents that have run on this machine."""
    return found_agents()


def find_histories(store: Store) -> list[tuple[str, Path]]:
    """Return (agent, path) for each history in its usual place, ready to pass to `ingest`."""
    return default_locations()
