"""Things that happened again and again, with what they cost."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

from msgspec import structs

from ledger.analysis.protocol import Finding
from ledger.analysis.session_turns import Sighting
from ledger.schemas.base import Evidence
from ledger.schemas.findings import Severity

MAX_EVIDENCE = 5
OUTLIER_TIMES_USUAL = 3
HIGH_SECONDS, HIGH_TOKENS = 1800, 1_000_000
MEDIUM_SECONDS, MEDIUM_TOKENS, MEDIUM_CONVERSATIONS = 300, 200_000, 5
TOKENS_PER_MINUTE = 50_000
"""For ranking only: how many tokens weigh as much as a minute."""


class Recurrences:
    """The sightings of one thing. The first is always cited, so a title may use its words."""

    def __init__(self, sightings: list[Sighting]) -> None:
        self.sightings = sightings
        self.count = len(sightings)
        self.conversations = len({sighting.conversation for sighting in sightings})
        self.seconds = round(sum(sighting.seconds for sighting in sightings), 1)
        self.tokens = sum(sighting.tokens for sighting in sightings)

    @property
    def evidence(self) -> tuple[Evidence, ...]:
        firsts: dict[str, Sighting] = {}
        for sighting in self.sightings:
            firsts.setdefault(sighting.conversation, sighting)
        return cited(firsts.values() if len(firsts) > 1 else self.sightings)

    @property
    def severity(self) -> Severity:
        if self.seconds >= HIGH_SECONDS or self.tokens >= HIGH_TOKENS:
            return "high"
        is_dear = self.seconds >= MEDIUM_SECONDS or self.tokens >= MEDIUM_TOKENS
        return "medium" if is_dear or self.conversations >= MEDIUM_CONVERSATIONS else "low"

    @property
    def spread(self) -> str:
        where = (
            f"{self.conversations} conversations" if self.conversations > 1 else "a conversation"
        )
        return f"{self.count:,} times in {where}" if self.count > 1 else "once"

    def finding(
        self, rule: str, subject: str, title: str, action: str, *, is_waste: bool = True
    ) -> Finding:
        """Work that had to be done anyway is no `waste`: it is never above low."""
        minutes = self.seconds / 60 + self.tokens / TOKENS_PER_MINUTE if is_waste else 0
        return Finding(
            rule=rule,
            subject=subject,
            title=title,
            action=action,
            severity=self.severity if is_waste else "low",
            evidence=self.evidence,
            seconds=self.seconds or None,
            tokens=self.tokens or None,
            occurrences=self.count,
            score=round(self.conversations + minutes, 1),
        )


def tallies(sightings: Iterable[Sighting]) -> dict[str, Recurrences]:
    """By subject."""
    groups: dict[str, list[Sighting]] = defaultdict(list)
    for sighting in sightings:
        groups[sighting.subject].append(sighting)
    return {subject: Recurrences(group) for subject, group in groups.items()}


def around(usual: float, timed: Iterable[Sighting]) -> Recurrences:
    """The most typical first. A wait for permission is part of a call's time, so each is capped."""
    most = OUTLIER_TIMES_USUAL * usual
    nearest = sorted(timed, key=lambda sighting: abs(sighting.seconds - usual))
    return Recurrences(
        [structs.replace(s, seconds=most) if s.seconds > most else s for s in nearest]
    )


def cited(sightings: Iterable[Sighting]) -> tuple[Evidence, ...]:
    """Return the first `MAX_EVIDENCE` sightings as a finding's evidence."""
    return tuple(Evidence(each.ref, each.quote) for each in islice(sightings, MAX_EVIDENCE))


def latest_first(sightings: Iterable[Sighting]) -> list[Sighting]:
    """Sort sightings from newest to oldest."""
    return sorted(sightings, key=lambda sighting: (-sighting.time, sighting.ref))
