"""A study's map of the people around its subject."""

from collections.abc import Iterator

from ledger.projectors import syntheses
from ledger.projectors.studies import PEOPLE
from ledger.projectors.understanding import Claim


def _by_person(claims: list[Claim]) -> Iterator[tuple[str, Claim]]:
    return ((claim.theme or "Others", claim) for claim in claims if claim.section == PEOPLE)


VIEW = syntheses.view(
    "relationships", "Relationship map", "Who matters to a study's subject", _by_person
)
