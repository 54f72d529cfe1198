"""Tells the events that are new from those that the ledger has, or was told to forget."""

from ledger.intake.preparing import Unit
from ledger.log.format import Sealed
from ledger.store import Store

_NEVER = 2**63


class Sieve:
    """It asks the views which keys are spent, unless it has seen every event of the ledger pass."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.knows_every_key = not store.home.exists()
        self.spent: dict[str, int] = {}

    def new_events(self, units: list[Unit]) -> list[list[Sealed]]:
        if units and not self.knows_every_key:
            cited = (key for unit in units for keys in unit.cited.values() for key in keys)
            self._look_up([*(key for unit in units for key in unit.keys), *cited])
        return [self._sift(unit) for unit in units]

    def withdrawn(self, keys: list[str]) -> set[str]:
        """Those that were erased, or reverted on their own."""
        if keys and not self.knows_every_key:
            self._look_up(keys)
        return {key for key in keys if self.spent.get(key) == _NEVER}

    def forget(self) -> None:
        """Once what was let through is in the log, the views can remember it instead."""
        self.spent = {}
        self.knows_every_key = False

    def _look_up(self, wanted: list[str]) -> None:
        with self.store.read() as reading:
            rows = reading.execute("FROM spent_keys($wanted)", wanted=wanted)
        for key, revision, withdrawn in rows:
            self.spent[key] = _NEVER if withdrawn else max(revision, self.spent.get(key, 0))

    def _sift(self, unit: Unit) -> list[Sealed]:
        spent, new = self.spent, []
        if unit.keys and spent.get(unit.keys[0]) == _NEVER:
            return []  # A conversation that was erased or reverted stays out, even as it grows.
        for position, (key, revision) in enumerate(zip(unit.keys, unit.revisions, strict=True)):
            if spent.get(key, -1) >= revision:
                continue
            cited = unit.cited.get(position)
            if cited and any(spent.get(ref) == _NEVER for ref in cited):
                spent[key] = _NEVER
            else:
                spent[key] = revision
                new.append(unit.sealed[position])
        return new
