"""A study's personality profile."""

from collections.abc import Iterator

from ledger.projectors import syntheses
from ledger.projectors.studies import CARES, MANNER, MISFITS, WHO
from ledger.projectors.understanding import Claim

CLAIMS_PER_SECTION = 5


def _best_supported(claims: list[Claim]) -> Iterator[tuple[str, Claim]]:
    claims = sorted(claims, key=lambda claim: -len(claim.evidence))
    for section in (WHO, CARES, MANNER, MISFITS):
        chosen = [claim for claim in claims if claim.section == section][:CLAIMS_PER_SECTION]
        yield from ((section, claim) for claim in chosen)


VIEW = syntheses.view("profile", "Profile", "A study's personality profile", _best_supported)
