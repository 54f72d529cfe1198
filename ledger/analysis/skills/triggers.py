"""The kinds of change that recur in a history, each with the commits that show it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ledger.analysis.skills.places import PlaceIndex, PlaceSignal, group_of, is_pattern, is_prose
from ledger.analysis.skills.vocabulary import ADDS, terms
from ledger.codebase.files import is_test
from ledger.schemas.commits import Change

MIN_MINED_COMMITS = 3
MIN_TRIALS = 2
STEP_SHARE = 0.55
"""The part of a kind's commits that must take a step."""
DOMINANT_SHARE = 0.75

NEW, ANY, SHARED, TOPIC = "new", "change", "method", "about:"
VAGUE = {ANY: 0.35, "function": 0.55, "class": 0.55, "key": 0.6, "about": 0.6}
"""How much a signal says about the kind of change. The rest name it outright, and count 1."""


class Trigger(NamedTuple):
    """A kind of change: commits that show `signal` at `place`."""

    place: str
    signal: str

    @property
    def kind(self) -> str:
        return self.signal.partition(":")[0]

    @property
    def mark(self) -> PlaceSignal:
        """What all of its commits do, which is therefore no test of a recipe."""
        if self.kind == "key" and is_pattern(self.place):
            return PlaceSignal("change all", self.place)
        return PlaceSignal("add" if self.kind == NEW else "change", self.place)

    @property
    def thing(self) -> str:
        """What is added, whether to a new file or an old one."""
        return self.signal.removeprefix(f"{NEW}:")


def triggers(atlas: PlaceIndex) -> dict[Trigger, list[int]]:
    """The turns of the commits of each kind."""
    found = defaultdict(list)
    for turn in range(len(atlas.commits)):
        for trigger in set(_triggers_of(atlas, turn)):
            found[trigger].append(turn)
    for (place, signal), turns in list(found.items()):
        # A pattern says nothing more than the one file that stands for nearly all of it.
        if is_pattern(place) and not signal.startswith(NEW):
            most = max(len(found.get(Trigger(path, signal), ())) for path in atlas.members[place])
            if most >= DOMINANT_SHARE * len(turns):
                del found[Trigger(place, signal)]
    return found | _topics(atlas)


def _triggers_of(atlas: PlaceIndex, turn: int) -> Iterator[Trigger]:
    marks = atlas.marks[turn]
    signals = {change.path: change.signals for change in atlas.commits[turn].changes}
    for (action, place), paths in marks.items():
        if action == "add" and "/" in place.rstrip("/") and not is_test(place):
            yield Trigger(place, NEW)
            kinds = {signal.partition(":")[0] for path in paths for signal in signals[path]}
            yield from (Trigger(place, f"{NEW}:{kind}") for kind in kinds & {"command", "route"})
    sources = _sources(atlas, turn)
    # One function added to several files is a method that each implementation has to have.
    copies = Counter(s for path in sources for s in signals[path] if s.startswith("function:"))
    for path, change in sources.items():
        if any(copies[signal] > 1 for signal in change.signals):
            yield Trigger(path, SHARED)
        group = group_of(path)
        everywhere = PlaceSignal("change all", group) in marks
        yield Trigger(path, ANY)
        for kind in {signal.partition(":")[0] for signal in change.signals} - {"test"}:
            yield Trigger(group if everywhere and kind == "key" else path, kind)
            if kind not in VAGUE and PlaceSignal("change", group) in marks and not everywhere:
                yield Trigger(group, kind)


def _topics(atlas: PlaceIndex) -> dict[Trigger, list[int]]:
    """Commits that add what one word names, where most of them change the same file."""
    about = defaultdict(list)
    for turn, commit in enumerate(atlas.commits):
        if ADDS.search(commit.subject):
            for term in terms(commit.subject):
                about[term].append(turn)
    found = {}
    for term, turns in about.items():
        if len(turns) >= MIN_MINED_COMMITS + MIN_TRIALS:
            changed = Counter(path for turn in turns for path in _sources(atlas, turn))
            for path, count in changed.most_common(1):
                if count >= STEP_SHARE * len(turns):
                    mark = PlaceSignal("change", path)
                    found[Trigger(path, TOPIC + term)] = [
                        t for t in turns if mark in atlas.marks[t]
                    ]
    return found


def _sources(atlas: PlaceIndex, turn: int) -> dict[str, Change]:
    """The changes that may have started a commit. Tests and documents only follow."""
    return {
        change.path: change
        for change in atlas.commits[turn].changes
        if PlaceSignal("change", change.path) in atlas.marks[turn]
        and not (is_test(change.path) or is_prose(change.path))
    }
