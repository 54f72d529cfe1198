"""The kinds of change that recur in a history, each with the commits that show it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from posixpath import splitext
from typing import NamedTuple

from ledger.analysis.skills.places import (
    PlaceIndex,
    PlaceSignal,
    group_of,
    is_index,
    is_pattern,
    is_prose,
)
from ledger.analysis.skills.signals import kinds_in
from ledger.analysis.skills.vocabulary import RESHAPES, added_thing
from ledger.codebase.files import is_test, is_vendored_or_sample
from ledger.codebase.symbols import is_source
from ledger.schemas.commits import Change

MIN_MINED_COMMITS = 3
MIN_TRIALS = 2
STEP_SHARE = 0.55
"""The part of a kind's commits that must take a step."""
DOMINANT_SHARE = 0.75
HOMES_PER_TOPIC = 3
HOME_COMMITS = 15
TOPIC_LIFT = 5

NEW, ANY, SHARED, TOPIC = "new", "change", "method", "about:"
VAGUE = {ANY: 0.35, "key": 0.6, "about": 0.6}
"""How much a signal says about the kind of change. The rest name it outright, and count 1."""
SPREAD = ("option", "command", "route", "setting", "migration", "deprecation")
"""Kinds of thing that may go in any of several files."""
_EVERYDAY = frozenset({"test", "function", "class"})
_ACCESSORIES = (".pyi", ".d.ts", ".h", ".hpp", ".rbs", ".png", ".jpg", ".gif", ".webp")
"""Declarations and pictures come with a change, and do not start one."""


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
    for turn, commit in enumerate(atlas.commits):
        if not RESHAPES.search(commit.subject):  # What is moved only looks new.
            for trigger in set(_triggers_of(atlas, turn)):
                found[trigger].append(turn)
    for trigger in [t for t in found if t.signal in SPREAD and is_pattern(t.place)]:
        if _has_one_home_left(atlas, trigger, found[trigger]):
            del found[trigger]
    for kind in (*SPREAD, NEW, f"{NEW}:command", f"{NEW}:route"):
        _keep_narrowest_home(found, kind)
    return found | _topics(atlas)


def _has_one_home_left(atlas: PlaceIndex, trigger: Trigger, turns: list[int]) -> bool:
    """Whether such things, once spread over a folder, have all moved into one file."""
    added = (found for turn in turns for found in atlas.added(turn, trigger.mark))
    homes = {path for path, kind, _ in added if kind == trigger.kind}
    return len(homes) > 1 and sum(trigger.kind in kinds_in(p, atlas.text(p)) for p in homes) == 1


def _keep_narrowest_home(found: dict[Trigger, list[int]], kind: str) -> None:
    """Such a change starts at the narrowest place that has most of them, and nowhere else."""
    own = {trigger: len(turns) for trigger, turns in found.items() if trigger.signal == kind}
    own = {trigger: count for trigger, count in own.items() if count >= MIN_MINED_COMMITS}
    nested = [(a, b) for a in own for b in own if a != b and _holds(a.place, b.place)]
    needless = {wide for wide, part in nested if own[part] >= DOMINANT_SHARE * own[wide]}
    if kind != NEW:  # A folder's new files may be a kind of their own.
        needless |= {part for wide, part in nested if wide not in needless}
    for trigger in needless:
        del found[trigger]


def _holds(pattern: str, place: str) -> bool:
    if "**" not in pattern:
        return pattern == group_of(place) and "**" not in place
    is_inside = place.startswith(pattern.partition("*")[0])
    return is_inside and (place.endswith("/") or splitext(place)[1] == splitext(pattern)[1])


def _triggers_of(atlas: PlaceIndex, turn: int) -> Iterator[Trigger]:
    marks = atlas.marks[turn]
    signals = {change.path: change.signals for change in atlas.commits[turn].changes}
    for (action, place), paths in marks.items():
        kinds = {signal.partition(":")[0] for path in paths for signal in signals[path]}
        is_aside = is_test(place) or is_vendored_or_sample(place) or place.startswith(".")
        if is_aside or place.endswith(_ACCESSORIES):
            continue
        if action == "change" and "**" in place and not is_index(place) and "option" in kinds:
            yield Trigger(place, "option")
        if action == "add" and "/" in place.rstrip("/"):
            yield Trigger(place, NEW)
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
        for kind in {signal.partition(":")[0] for signal in change.signals} - _EVERYDAY:
            yield Trigger(group if everywhere and kind == "key" else path, kind)
            if kind in SPREAD and PlaceSignal("change", group) in marks and not everywhere:
                yield Trigger(group, kind)


def _topics(atlas: PlaceIndex) -> dict[Trigger, list[int]]:
    """Commits that add what one word names, where most of them change the same file."""
    about = defaultdict(list)
    for turn, commit in enumerate(atlas.commits):
        if term := added_thing(commit.subject):
            about[term].append(turn)
    found = {}
    for term, turns in about.items():
        if len(turns) >= MIN_MINED_COMMITS + MIN_TRIALS:
            latest = turns[-HOME_COMMITS:]  # Such things may have moved house.
            changed = Counter(path for turn in latest for path in _sources(atlas, turn))
            changed = Counter({path: n for path, n in changed.items() if _is_product(path)})
            for path, count in changed.most_common(HOMES_PER_TOPIC):
                mark = PlaceSignal("change", path)
                # A file that most commits change is the home of only what nearly always goes there.
                is_home = count / len(latest) >= TOPIC_LIFT * atlas.count(mark) / len(atlas.commits)
                is_current = any(mark in atlas.marks[turn] for turn in turns[-MIN_TRIALS:])
                if is_current and (count >= DOMINANT_SHARE * len(latest) or is_home):
                    own = [turn for turn in turns if mark in atlas.marks[turn]]
                    found[Trigger(path, TOPIC + term)] = own
    return found


def _is_product(path: str) -> bool:
    return is_source(path) and not path.startswith(("doc/", "docs/", "website/"))


def _sources(atlas: PlaceIndex, turn: int) -> dict[str, Change]:
    """The changes that may have started a commit. Tests and documents only follow."""
    return {
        change.path: change
        for change in atlas.commits[turn].changes
        if PlaceSignal("change", change.path) in atlas.marks[turn]
        and not (is_test(change.path) or is_prose(change.path))
        and not is_vendored_or_sample(change.path)
    }
