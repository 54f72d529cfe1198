"""A study's timeline of interests."""

from collections.abc import Iterator

from ledger.projectors import syntheses
from ledger.projectors.studies import MANNER, PEOPLE, WHO
from ledger.projectors.understanding import Claim


def _by_month(claims: list[Claim]) -> Iterator[tuple[str, Claim]]:
    dated = [
        (f"{claim.first_seen:%Y-%m}" if claim.first_seen else "Undated", claim)
        for claim in claims
        if claim.section not in (WHO, MANNER, PEOPLE)
    ]
    yield from sorted(dated, key=lambda pair: pair[0])


VIEW = syntheses.view("timeline", "Interests timeline", "A study's interests over time", _by_month)
