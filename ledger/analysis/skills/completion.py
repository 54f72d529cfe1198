"""Completes a recipe with the steps that counting its commits misses.

History shows how a change used to be made. The lists that name today's things of the kind show
where the next one has to go. And what every feature brings along, such as a test or a release
note, is no news to a count but is still required.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from posixpath import basename, dirname, splitext

from msgspec.structs import replace

from ledger.analysis.skills.places import (
    PlaceIndex,
    PlaceSignal,
    group_of,
    is_code,
    is_index,
    is_pattern,
    is_prose,
)
from ledger.analysis.skills.recipes import MAX_STEPS, ChangeRecipe
from ledger.analysis.skills.release_notes import RECENT_COMMITS, is_changelog, notes_in
from ledger.analysis.skills.triggers import (
    ANY,
    DOMINANT_SHARE,
    MIN_MINED_COMMITS,
    MIN_TRIALS,
    NEW,
    SPREAD,
    TOPIC,
)
from ledger.analysis.skills.vocabulary import NO_KIND, is_feature
from ledger.codebase.files import is_test, is_vendored_or_sample, parents
from ledger.codebase.symbols import is_source
from ledger.schemas.skills import SkillStep

LATEST = 8
MIN_NAMES = 3
MAX_NAMES = 12
LISTED_SHARE = 0.85
USUAL_SHARE = 0.5
MAX_OUTPUTS = 4
MAX_NEIGHBOURS = 60
MIN_SIBLINGS = 3
FOLLOW_UP_COMMITS = 10
FOLLOW_UP_LIFT = 3


def completed(atlas: PlaceIndex, recipe: ChangeRecipe) -> ChangeRecipe:
    if recipe.is_release:
        return recipe
    first, *rest = recipe.steps
    lists = _lists(atlas, recipe)
    steps = [_weighed(atlas, recipe, step, lists) for step in rest if step.place not in lists]
    # An index at any depth, or every translation, is said once.
    wide = (s for s in (first, *steps) if is_index(s.place) or s.action == "change all")
    said = {path for step in wide if not step.optional for path in atlas.members[step.place]}
    steps += [
        SkillStep(path, "change", _share(atlas, recipe, PlaceSignal("change", path)))
        for path in lists
        if path not in said
    ][:MAX_STEPS]
    if first.place.endswith("/"):  # What goes in the new folder is said with it.
        inside = first.place.partition("*")[0] + "**"
        steps = [step for step in steps if not step.place.startswith(inside)]
    for is_chore in (is_test, _is_manual):
        steps = _with_chore(atlas, recipe, steps, is_chore)
    steps = _with_later_test(atlas, recipe, steps)
    steps = [step for step in steps if not _may_be_generated(atlas, recipe, step)]
    steps = _with_outputs(atlas, recipe, steps)
    steps, needs_note = _with_announcement(atlas, recipe, steps)
    return replace(recipe, steps=[first, *steps], lists=tuple(lists), needs_note=needs_note)


def names_added(atlas: PlaceIndex, recipe: ChangeRecipe, turn: int) -> list[str]:
    """What a commit of the kind calls the things that it adds."""
    trigger = recipe.trigger
    if trigger.kind == NEW:
        return _own_names(atlas, trigger.place, atlas.marks[turn][trigger.mark])
    added = atlas.added(turn, trigger.mark)
    if not trigger.signal.startswith(TOPIC):
        return [name for _, kind, name in added if kind == trigger.kind]
    subject, term = atlas.commits[turn].subject, trigger.signal.removeprefix(TOPIC)
    quoted = re.findall("`(.+?)`", subject) or re.findall(rf"(\S+) {term}", subject)
    names = (name.rpartition(".")[2] for name in quoted)
    return [
        name for name in names if name.lower() not in {*NO_KIND, *_words(trigger.place), "an", "a"}
    ]


def _own_names(atlas: PlaceIndex, place: str, paths: Iterable[str]) -> list[str]:
    """Less the words that most of their like have too: `cmd_init.go` is "init"."""
    alike = {_stem(place, path) for path in atlas.members[place]}
    counts = Counter(word for stem in alike for word in {*_words(stem)})
    shared = {word for word, count in counts.items() if count > max(2, USUAL_SHARE * len(alike))}
    names = ("_".join(w for w in _words(_stem(place, p)) if w not in shared) for p in paths)
    return [*dict.fromkeys(filter(None, names))]


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", _spaced(name))


def _spaced(text: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", text).lower()


def _stem(place: str, path: str) -> str:
    if place.endswith("/"):
        return path.removeprefix(place.partition("*")[0]).partition("/")[0]
    return basename(dirname(path)) if is_index(path) else basename(path).partition(".")[0]


def _mentions(atlas: PlaceIndex, recipe: ChangeRecipe) -> list[re.Pattern[str]]:
    """For the latest things of the kind, a pattern that finds the name in any style."""
    names = [name for turn in recipe.turns[::-1] for name in names_added(atlas, recipe, turn)[:1]]
    if recipe.trigger.kind == NEW:  # Older ones are as good a witness.
        place = recipe.trigger.place
        members = (p for p in atlas.members[place] if not (is_test(p) or is_index(p)))
        older = sorted({*_own_names(atlas, place, members)} - {*names})
        names += older[:: len(older) // MAX_NAMES + 1] if len(names) < LATEST else []
    elif recipe.trigger.kind in SPREAD and not is_pattern(recipe.trigger.place):
        # No list has those that were since taken away.
        names = [name for name in names if name in atlas.text(recipe.trigger.place)]
    spelt = dict.fromkeys("[-_ ]?".join(map(re.escape, _words(name))) for name in names)
    return [re.compile(rf"(?<![a-z]){name}") for name in spelt if name][:MAX_NAMES]


def _lists(atlas: PlaceIndex, recipe: ChangeRecipe) -> list[str]:
    """The files that name nearly every thing of the kind: registries, exports, tables."""
    mentions = _mentions(atlas, recipe)
    if len(mentions) < MIN_NAMES:
        return []
    start = recipe.trigger.place
    touched = Counter(
        place
        for turn in recipe.turns[-LATEST:]
        for action, place in atlas.marks[turn]
        if action == "change" and not is_pattern(place)
    )
    # Prose, tests and code that uses the things may name them all, and yet not be kept in step.
    least = max(2, len(recipe.turns[-LATEST:]) * USUAL_SHARE)
    candidates = {path for path, count in touched.items() if count >= least}
    if recipe.trigger.kind == NEW:
        candidates |= {path for path in touched if is_code(path)}
        candidates |= {*_neighbours(atlas, start)}

    def is_list(path: str) -> bool:
        is_aside = path == start or is_changelog(path) or is_vendored_or_sample(path)
        return not is_aside and _named(atlas, path, mentions) >= LISTED_SHARE * len(mentions)

    lists = {
        path
        for path in filter(is_list, candidates)
        if touched[path] >= least or _is_kept_in_step(atlas, recipe, path)
    }
    # Lists that are often brought up to date afterwards bear each other out.
    for siblings in _siblings(atlas, recipe):
        if sum(map(is_list, siblings)) >= DOMINANT_SHARE * len(siblings):
            lists |= siblings
    return sorted(lists)


def _siblings(atlas: PlaceIndex, recipe: ChangeRecipe) -> Iterator[set[str]]:
    """The files of a small folder, neither code nor prose, if the kind often changed each."""
    changed: dict[str, Counter[str]] = defaultdict(Counter)
    for turn in recipe.turns:
        for action, path in atlas.marks[turn]:
            if action == "change" and not (is_pattern(path) or is_code(path) or is_test(path)):
                changed[dirname(path)][path] += 1
    for folder, counts in changed.items():
        usual = {path for path, count in counts.items() if count >= MIN_MINED_COMMITS}
        is_few = MIN_SIBLINGS <= len(usual) <= MAX_STEPS and not any(map(is_prose, usual))
        if is_few and usual == {path for path in atlas.files if dirname(path) == folder}:
            yield usual


def _is_kept_in_step(atlas: PlaceIndex, recipe: ChangeRecipe, path: str) -> bool:
    """Whether the commits of the kind that came after the file did change it, if any came."""
    since = [turn for turn in recipe.turns if turn > atlas.born[path]][-MIN_NAMES:]
    changed = sum(PlaceSignal("change", path) in atlas.marks[turn] for turn in since)
    return changed >= USUAL_SHARE * len(since)


def _neighbours(atlas: PlaceIndex, place: str) -> Iterator[str]:
    """Where a list may have moved since the last such commit: beside the folder, or its index."""
    folder = dirname(place.partition("*")[0])
    suffix = splitext(atlas.members[place][0])[1]
    for near in (folder, *parents(folder))[:2]:
        files = atlas.members.get(f"{near}/*{suffix}", [])[:MAX_NEIGHBOURS]
        yield from (p for p in files if is_source(p) and (near != folder or is_index(p)))


def _named(atlas: PlaceIndex, path: str, mentions: list[re.Pattern[str]]) -> int:
    """A name of one word may be spelt as several: `homeassistant` is `HomeAssistant`."""
    texts = (atlas.text(path).lower(), _spaced(atlas.text(path)))
    return sum(any(map(mention.search, texts)) for mention in mentions)


def _weighed(
    atlas: PlaceIndex, recipe: ChangeRecipe, step: SkillStep, lists: list[str]
) -> SkillStep:
    """Optional, if a list says it more exactly or the last commits did without it."""
    mark = PlaceSignal(step.action, step.place)
    if step.action != "change" or is_index(step.place) or atlas.is_generated(step.place):
        return step
    if is_pattern(step.place):
        # Other code that a new file came with is what it was for, and no step of adding it.
        is_purpose = recipe.trigger.kind == NEW and not (
            is_test(step.place) or is_prose(step.place)
        )
        is_needless = is_purpose or not set(lists).isdisjoint(atlas.members[step.place])
    else:
        is_needless = not any(mark in atlas.marks[turn] for turn in recipe.turns[-MIN_TRIALS:])
    return replace(step, optional=True) if is_needless else step


def _share(atlas: PlaceIndex, recipe: ChangeRecipe, mark: PlaceSignal) -> float:
    turns = recipe.turns[-LATEST:]
    return round(sum(mark in atlas.marks[turn] for turn in turns) / len(turns), 2)


def _is_manual(place: str) -> bool:
    return is_prose(place) and not is_changelog(place) and not is_test(place)


def _with_chore(
    atlas: PlaceIndex, recipe: ChangeRecipe, steps: list[SkillStep], is_chore: Callable[[str], bool]
) -> list[SkillStep]:
    """With a step for tests, or documents, if half of the latest commits had any."""

    def is_written(path: str) -> bool:
        return is_chore(path) and not atlas.is_generated(path)

    turns = recipe.turns[-LATEST:]
    done = [
        {
            mark
            for mark, paths in atlas.marks[turn].items()
            if is_chore(mark.place) and any(map(is_written, paths))
        }
        for turn in turns
    ]
    marks = Counter(mark for found in done for mark in found)
    most = max(marks.values(), default=0)
    taken = [step.place for step in (recipe.steps[0], *steps) if not step.optional]
    is_there = any(map(is_written, [*taken, *atlas.marks[turns[-1]][recipe.trigger.mark]]))
    if is_there or most < USUAL_SHARE * len(turns) or recipe.trigger.kind == ANY:
        return steps
    # The narrowest place that most of them fit.
    mark = min(
        (mark for mark in marks if marks[mark] >= DOMINANT_SHARE * most),
        key=lambda m: (m.action != "add", len(atlas.members[m.place]), -len(m.place), m),
    )
    if is_pattern(mark.place) and not is_test(mark.place) and most < DOMINANT_SHARE * len(turns):
        return steps
    step = SkillStep(mark.place, mark.action, _share(atlas, recipe, mark))
    return [*(other for other in steps if other.place != step.place), step]


def _with_later_test(
    atlas: PlaceIndex, recipe: ChangeRecipe, steps: list[SkillStep]
) -> list[SkillStep]:
    """With a test near the first file, if half of the latest commits were soon followed by it."""
    start, turns = recipe.trigger.place, recipe.turns[-LATEST:]
    if is_pattern(start) or any(is_test(step.place) and not step.optional for step in steps):
        return steps
    followed = Counter(
        mark
        for turn in turns
        for mark in {*chain(*atlas.marks[turn : turn + FOLLOW_UP_COMMITS + 1])}
        if mark.action == "change" and is_test(mark.place) and not is_pattern(mark.place)
        if mark.place.startswith(f"{dirname(start)}/") and not atlas.is_generated(mark.place)
    )
    for mark in sorted(followed, key=lambda mark: (-followed[mark], mark)):
        chance = (FOLLOW_UP_COMMITS + 1) * atlas.count(mark) / len(atlas.commits)
        share = followed[mark] / len(turns)
        if followed[mark] >= MIN_MINED_COMMITS and share >= max(
            USUAL_SHARE, FOLLOW_UP_LIFT * chance
        ):
            step = SkillStep(mark.place, mark.action, _share(atlas, recipe, mark))
            return [*(other for other in steps if other.place != step.place), step]
    return steps


def _may_be_generated(atlas: PlaceIndex, recipe: ChangeRecipe, step: SkillStep) -> bool:
    """Whether a pattern that passes for handwritten mostly stood for files that are not."""
    if not is_pattern(step.place) or step.place[-1] == "/" or atlas.is_generated(step.place):
        return False
    mark = PlaceSignal(step.action, step.place)
    paths = [path for turn in recipe.turns[-LATEST:] for path in atlas.marks[turn].get(mark, ())]
    return sum(map(atlas.is_generated, paths)) > USUAL_SHARE * len(paths)


def _with_outputs(
    atlas: PlaceIndex, recipe: ChangeRecipe, steps: list[SkillStep]
) -> list[SkillStep]:
    """With each generated file that half of the latest commits changed, since it has been there."""
    latest = recipe.turns[-LATEST:]
    said = {path for step in steps if not step.optional for path in atlas.members[step.place]}
    changed = Counter(
        mark for turn in latest for mark in atlas.marks[turn] if mark.action == "change"
    )
    outputs = {
        path: SkillStep(path, "change", _share(atlas, recipe, mark))
        for mark, count in sorted(changed.items())
        if not is_pattern(path := mark.place) and path not in said and not is_changelog(path)
        if count >= max(2, USUAL_SHARE * sum(turn > atlas.born[path] for turn in latest))
        if atlas.is_generated(path)
        if atlas.generators.command(path) or atlas.generators.recorded.how(path)
    }
    if is_pattern(recipe.trigger.place):  # Each of its files may have an output of its own.
        outputs = {p: s for p, s in outputs.items() if not _is_one_of_many(atlas, p)}
    if len(outputs) > MAX_OUTPUTS:
        return steps
    return [*(step for step in steps if step.place not in outputs), *outputs.values()]


def _is_one_of_many(atlas: PlaceIndex, path: str) -> bool:
    return len(atlas.members[group_of(path)]) > MAX_OUTPUTS and atlas.is_generated(group_of(path))


def _with_announcement(
    atlas: PlaceIndex, recipe: ChangeRecipe, steps: list[SkillStep]
) -> tuple[list[SkillStep], bool]:
    """With the changelog, and whether a note is due, if this kind or any feature usually has it."""
    recent = range(len(atlas.commits))[-RECENT_COMMITS:]
    features = [turn for turn in recent if is_feature(atlas.commits[turn].subject)]
    is_product = any(is_source(place) for place in recipe.places) or recipe.trigger.place[-1] == "/"

    def is_usual(announced: set[int]) -> bool:
        groups = [recipe.turns[-LATEST:], features * is_product]
        return any(
            len(announced & {*turns}) >= max(2, USUAL_SHARE * len(turns)) for turns in groups
        )

    others = [step for step in steps if not is_changelog(step.place)]
    if atlas.notes_folder:  # Then only a release writes the changelog.
        noted = {turn for turn in recipe.turns if notes_in(atlas.commits[turn])}
        return others, is_product or is_usual(noted)
    for path in sorted(filter(is_changelog, atlas.files), key=lambda path: (len(path), path)):
        mark = PlaceSignal("change", path)
        announced = {turn for turn, marks in enumerate(atlas.marks) if mark in marks}
        # The changelog of one package says nothing of another's changes.
        is_near = "/" not in path or not announced.isdisjoint(recipe.turns)
        if is_near and is_usual(announced):
            return [*others, SkillStep(path, "change", _share(atlas, recipe, mark))], False
    return steps, False
