"""A small sample that still looks like the whole."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest

from ledger.pipeline.conversations import StepInput, instant
from ledger.pipeline.keys import digest

_Stratum = tuple[str | None, bool]
"""A repo, and whether a call failed."""


def sample(inputs: Sequence[StepInput], size: int, seed: int) -> list[int]:
    """The positions of `size` inputs, spread over repo and outcome, and within those over time."""
    strata = defaultdict(list)
    for position in sorted(range(len(inputs)), key=lambda p: instant(inputs[p].started)):
        strata[inputs[position].repo, inputs[position].had_failures].append(position)
    # Every repo gets one place before any gets two, and so does every outcome within a repo.
    by_repo = defaultdict(list)
    for stratum in sorted(strata, key=lambda stratum: digest(seed, stratum)):
        by_repo[stratum[0]].append(stratum)
    queues = [_in_turn([[s] * len(strata[s]) for s in own]) for own in by_repo.values()]
    places = _in_turn(queues)[:size]
    chosen = []
    for stratum, positions in strata.items():
        count = places.count(stratum)
        for nth in range(count):
            period = positions[len(positions) * nth // count : len(positions) * (nth + 1) // count]
            chosen.append(min(period, key=lambda p: digest(seed, inputs[p].group_key)))
    return sorted(chosen)


def _in_turn(queues: list[list[_Stratum]]) -> list[_Stratum]:
    return [stratum for rank in zip_longest(*queues) for stratum in rank if stratum]
