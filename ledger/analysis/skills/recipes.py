"""The steps of a kind of change, tried on commits that they were not mined from."""

from collections import Counter
from itertools import chain, pairwise
from math import log2, sqrt
from statistics import fmean, median

from msgspec import Struct
from msgspec.structs import replace

from ledger.analysis.skills.places import (
    PlaceIndex,
    PlaceSignal,
    group_of,
    is_index,
    is_pattern,
    is_prose,
)
from ledger.analysis.skills.release_notes import is_changelog
from ledger.analysis.skills.signals import kinds_in
from ledger.analysis.skills.triggers import (
    ANY,
    DOMINANT_SHARE,
    MIN_MINED_COMMITS,
    MIN_TRIALS,
    NEW,
    STEP_SHARE,
    VAGUE,
    Trigger,
    triggers,
)
from ledger.codebase.files import is_test
from ledger.schemas.skills import SkillStep

LATEST_COMMITS = 30
TRIAL_SHARE = 1 / 3
MIN_HIT_RATE = 0.5
MISSES_IN_A_ROW = 3

LOOSE_STEP_SHARE = 0.7
OPTIONAL_SHARE = 0.3
MIN_LIFT = 1.5
"""How many times likelier a step must be in these commits than in the others."""
MAX_STEPS = 12
MAX_OPTIONAL_STEPS = 3

ABANDONED_GAPS = 5
"""A kind of change has stopped after this many times its usual gap."""
MIN_OCCASIONS = 4
OCCASION_SHARE = 0.005
"""Commits that lie closer than this part of the history are one piece of work."""
LIST_SHARE = 0.6
FOCUSED_FILES = 6
DEVIATIONS = 1.3


class ChangeRecipe(Struct, frozen=True):
    """`steps` start with the trigger's own. Commits are given by their turns, oldest first."""

    trigger: Trigger
    steps: list[SkillStep]
    mined: list[int]
    hits: list[int]
    misses: list[int]
    value: float
    occasions: int
    """How many separate pieces of work made such a change, or 0 if that has stopped."""
    lists: tuple[str, ...] = ()
    """The files that now name nearly every thing of this kind."""
    needs_note: bool = False

    @property
    def turns(self) -> list[int]:
        return sorted(self.mined + self.hits + self.misses)

    @property
    def is_release(self) -> bool:
        return self.trigger.kind == "version"

    @property
    def is_listed(self) -> bool:
        return any(not is_prose(path) and not is_test(path) for path in self.lists)

    @property
    def is_proven(self) -> bool:
        trials = len(self.hits) + len(self.misses)
        # A list of such things bears the kind out as well as a trial and an occasion would.
        proof = self.is_listed and self.trigger.kind == NEW
        is_followed = len(self.hits) >= max(MIN_TRIALS - proof, MIN_HIT_RATE * trials)
        return is_followed and self.occasions >= MIN_OCCASIONS - proof and not self.has_lapsed

    @property
    def has_lapsed(self) -> bool:
        return set(self.turns[-MISSES_IN_A_ROW:]) <= set(self.misses)

    @property
    def places(self) -> set[str]:
        return {step.place for step in self.steps if not step.optional}


def recipes(atlas: PlaceIndex) -> dict[Trigger, ChangeRecipe]:
    """One for each kind of change that has steps worth telling."""
    found = (_recipe(atlas, trigger, turns) for trigger, turns in sorted(triggers(atlas).items()))
    return {recipe.trigger: recipe for recipe in found if recipe}


def _recipe(atlas: PlaceIndex, trigger: Trigger, turns: list[int]) -> ChangeRecipe | None:
    if len(turns) < MIN_MINED_COMMITS or _has_moved_on(atlas, trigger):
        return None
    turns = turns[-LATEST_COMMITS:]
    split = max(MIN_MINED_COMMITS, len(turns) - round(len(turns) * TRIAL_SHARE))
    mined, later = turns[:split], turns[split:]
    counts = _counts(atlas, mined)
    least = max(MIN_MINED_COMMITS, OPTIONAL_SHARE * len(mined))
    shares = {mark: count / len(mined) for mark, count in counts.items() if count >= least}
    # Against the other commits only: in a young repo, these may be most of them.
    others, own = len(atlas.commits) - len(turns) + 1, _counts(atlas, turns)
    lifts = {m: share * others / (atlas.count(m) - own[m] + 0.5) for m, share in shares.items()}
    steps = _steps(atlas, trigger.mark, shares, lifts)
    required = [PlaceSignal(step.action, step.place) for step in steps[1:] if not step.optional]
    if not any(lifts[mark] >= MIN_LIFT or len(turns) > others for mark in required):
        return None
    is_output = trigger.kind == ANY and atlas.is_generated(group_of(trigger.place))
    if is_output or atlas.is_generated(trigger.place):  # No change starts there.
        return None
    hits = [turn for turn in later if _follows(atlas, turn, required)]
    misses = [turn for turn in later if turn not in hits]
    news = sum(shares[mark] * _surprise(mark, lifts[mark]) for mark in required)
    value = _surely(len(hits), len(later)) * sqrt(news) * _currency(atlas, turns)
    value *= (len(turns) / LATEST_COMMITS) ** 0.1
    if trigger.kind in VAGUE:
        value *= _focus(atlas, trigger, turns)
    steps = [steps[0], *(_as_of_late(atlas, step, later) for step in steps[1:])]
    if all(step.optional for step in steps[1:]):
        return None
    steps += _new_habits(atlas, later, steps)
    occasions = 1 + sum(b - a > OCCASION_SHARE * len(atlas.commits) for a, b in pairwise(turns))
    occasions *= not _has_stopped(atlas, turns)
    return ChangeRecipe(trigger, steps, mined, hits, misses, round(value, 3), occasions)


def _as_of_late(atlas: PlaceIndex, step: SkillStep, later: list[int]) -> SkillStep:
    """A step that most of the later commits skipped is no longer asked for."""
    taken = sum(PlaceSignal(step.action, step.place) in atlas.marks[turn] for turn in later)
    is_dropped = len(later) >= MIN_TRIALS and 2 * taken < len(later) and not step.optional
    return replace(step, optional=True) if is_dropped else step


def _counts(atlas: PlaceIndex, turns: list[int]) -> Counter[PlaceSignal]:
    return Counter(chain.from_iterable(atlas.marks[turn] for turn in turns))


def _follows(atlas: PlaceIndex, turn: int, required: list[PlaceSignal]) -> bool:
    """Whether a commit took more than half of the steps that come after the first."""
    return sum(mark in atlas.marks[turn] for mark in required) > len(required) / 2


def _has_moved_on(atlas: PlaceIndex, trigger: Trigger) -> bool:
    """Whether the file no longer has such things at all: they now go elsewhere."""
    place, kind = trigger
    is_lasting = kind in ("option", "route", "setting", "version", "command")
    return is_lasting and not is_pattern(place) and kind not in kinds_in(place, atlas.text(place))


def _steps(
    atlas: PlaceIndex,
    first: PlaceSignal,
    shares: dict[PlaceSignal, float],
    lifts: dict[PlaceSignal, float],
) -> list[SkillStep]:
    """Of marks that say the same, such as a file and its folder, the most exact is kept."""

    def is_optional(mark: PlaceSignal) -> bool:
        """More is asked of "some file in this folder", and of a file that changes all the time."""
        is_busy = lifts[mark] < 2 * MIN_LIFT and not is_changelog(mark.place)
        is_any = mark.action == "change" and is_pattern(mark.place) and not is_index(mark.place)
        if is_any and not (is_test(mark.place) or is_prose(mark.place)):
            return lifts[mark] < 2 * MIN_LIFT or shares[mark] < DOMINANT_SHARE
        is_loose = is_busy or is_any
        return shares[mark] < (LOOSE_STEP_SHARE if is_loose else STEP_SHARE)

    def exactness(mark: PlaceSignal) -> tuple[bool, int, int, float, int, str]:
        kind = 0 if mark.action != "change" else 1 + is_pattern(mark.place) + ("**" in mark.place)
        breadth = len(atlas.members[mark.place]) if "**" in mark.place else 0
        return is_optional(mark), kind, breadth, -shares[mark], -len(mark.place), mark.place

    whole = PlaceSignal("change all", group_of(first.place))
    if first.action == "change" and shares.get(whole, 0) >= STEP_SHARE:
        taken = [first, whole]
    else:
        taken = [first]
    for mark in sorted(shares.keys() - set(taken), key=exactness):
        is_telling = shares[mark] >= STEP_SHARE or lifts[mark] >= 2 * MIN_LIFT
        if is_telling and not any(_covers(atlas, mark, other) for other in taken):
            taken.append(mark)
    steps = [
        SkillStep(mark.place, mark.action, round(shares[mark], 2), is_optional(mark))
        for mark in taken[1:]
    ]
    required = [step for step in steps if not step.optional][: MAX_STEPS - 1]
    optional = [step for step in steps if step.optional][:MAX_OPTIONAL_STEPS]
    return [SkillStep(first.place, first.action, 1.0), *required, *optional]


def _covers(atlas: PlaceIndex, mark: PlaceSignal, taken: PlaceSignal) -> bool:
    """Whether a step that is taken already makes this one needless."""
    inside = atlas.members[mark.place]
    if mark.action == "add" and "**" in mark.place + taken.place and taken.action == "add":
        return not set(inside).isdisjoint(atlas.members[taken.place])
    if is_pattern(mark.place) and mark.action == "change":
        if taken.action == "add":
            overlaps = not set(inside).isdisjoint(atlas.members[taken.place])
            return overlaps and ("**" in mark.place or mark.place == taken.place)
        return taken.place in inside or atlas.members[taken.place][0] in inside
    if is_index(taken.place) and mark.place in atlas.members[taken.place]:
        return True
    return taken.action == "change all" and group_of(mark.place) == taken.place


def _new_habits(atlas: PlaceIndex, later: list[int], steps: list[SkillStep]) -> list[SkillStep]:
    """Files that only the later commits changed as a rule. Nothing has tried these steps yet."""
    counts = _counts(atlas, later)
    taken = [PlaceSignal(step.action, step.place) for step in steps if not step.optional]
    return [
        SkillStep(mark.place, mark.action, round(count / len(later), 2), optional=True, lately=True)
        for mark, count in sorted(item for item in counts.items() if item[1] >= MIN_MINED_COMMITS)
        if count >= DOMINANT_SHARE * len(later)
        and count / len(later) >= 2 * MIN_LIFT * atlas.count(mark) / len(atlas.commits)
        and (mark.action == "add" or not is_pattern(mark.place))
        and "**" not in mark.place
        and mark not in taken
        and not any(_covers(atlas, mark, other) for other in taken)
    ][:MAX_OPTIONAL_STEPS]


def _surely(hits: int, trials: int) -> float:
    """Wilson's lower bound of the hit rate, so that 9 of 10 outranks 2 of 2."""
    if not trials:
        return 0.05
    spread = DEVIATIONS * sqrt(hits * (trials - hits) / trials + DEVIATIONS**2 / 4)
    return (hits + DEVIATIONS**2 / 2 - spread) / (trials + DEVIATIONS**2)


def _surprise(mark: PlaceSignal, lift: float) -> float:
    """How much a step tells a newcomer: most if it is exact, rare elsewhere, and not a test."""
    weight = 0.4 if is_test(mark.place) else 1
    if mark.action == "change" and is_pattern(mark.place) and not is_test(mark.place):
        weight = 0.6 if is_prose(mark.place) else 0.3
    return weight * log2(1 + min(lift, 10))


def _has_stopped(atlas: PlaceIndex, turns: list[int]) -> bool:
    gap = (turns[-1] - turns[0]) / (len(turns) - 1)
    return len(atlas.commits) - turns[-1] > max(ABANDONED_GAPS * gap, len(atlas.commits) / 2)


def _currency(atlas: PlaceIndex, turns: list[int]) -> float:
    """Less for a kind of change that is old."""
    return 0.4 + 0.6 * fmean(turns[-3:]) / len(atlas.commits)


def _focus(atlas: PlaceIndex, trigger: Trigger, turns: list[int]) -> float:
    """What is left of a vague trigger's value.

    Less where large commits only swept the file along. Nearly all if the file is a list of like
    things, which hardly changes but to gain one.
    """
    changes = atlas.count(trigger.mark, since=turns[0])
    if trigger.kind == "key" and len(turns) >= LIST_SHARE * changes:
        return 0.8
    size = median(atlas.size(turn) for turn in turns)
    return VAGUE[trigger.kind] * min(1, FOCUSED_FILES / size)
