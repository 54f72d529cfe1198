"""Work that looked at the world. Its events carry the run's id, and can be reverted together."""

from ledger.schemas.base import Count, Event, Evidence, Text


class RunStarted(Event, frozen=True, tag="run.started"):
    """The first event of a run. `fingerprint` identifies the code and settings that it used.

    An `automatic` import was started by a hook or by `watch`, and not by a person.
    """

    kind: Text
    inputs: tuple[str, ...] = ()
    fingerprint: str = ""
    automatic: bool = False


class InputRead(Event, frozen=True, tag="input.read"):
    """A file was read to its end, so it need not be read again while `fingerprint` holds."""

    name: Text
    fingerprint: Text
    broken_lines: Count = 0


class EventRetracted(Event, frozen=True, tag="event.retracted"):
    """A newer reading or harvest of a conversation no longer yields the event that this cites.

    That event stops counting, up to this one's `revision`. A higher revision of it counts again.
    """

    session: Text
    evidence: tuple[Evidence, ...]

    def gist(self) -> str:
        return "no longer found: " + ", ".join(cited.ref for cited in self.evidence)
