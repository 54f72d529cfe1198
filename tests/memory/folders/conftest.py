from tests.memory.facts.conftest import derive, served, share, statuses

__all__ = ["derive", "served", "share", "statuses"]
