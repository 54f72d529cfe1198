"""Names a kind of change in the repo's own words: those of its paths and commit subjects."""

import re
from collections import Counter
from itertools import pairwise
from posixpath import commonpath, dirname
from typing import NamedTuple

from msgspec.structs import replace

from ledger.analysis.skills.places import PlaceIndex, PlaceSignal, is_pattern, is_prose
from ledger.analysis.skills.recipes import ChangeRecipe
from ledger.analysis.skills.triggers import ANY, NEW, SHARED, TOPIC, Trigger
from ledger.analysis.skills.vocabulary import COMMONPLACE, singular, terms, words
from ledger.codebase.files import is_test
from ledger.codebase.symbols import is_source
from ledger.projectors.cochange import name_words, words_of

NAMING_SHARE = 0.3
USUAL_TERM_SHARE = 0.7
MAX_REJECTED_TERMS = 5

NOUNS = {
    "option": "CLI option",
    "command": "CLI command",
    "route": "route",
    "migration": "migration",
    "script": "script",
    "setting": "configuration setting",
    "key": "key",
    "function": "function",
    "class": "type",
    "test": "test",
}
_SYNONYMS = {"route": "endpoint", "option": "flag", "command": "subcommand", "function": "hook"}
_PROGRAM_FOLDER = re.compile(r"^cmd/[^/]+/")
_CONTAINERS = frozenset({"src", "lib", "internal", "pkg", "cmd", "app", "main", "common", "bin"})


class SkillName(NamedTuple):
    """`confidence` is the part of the commits whose subject has one of the terms `used`."""

    text: str
    confidence: float
    used: tuple[str, ...]
    rejected: tuple[str, ...]


def name_of(atlas: PlaceIndex, recipe: ChangeRecipe, project: str) -> SkillName:
    subjects = _Subjects([atlas.commits[turn].subject for turn in recipe.turns], project)
    text = _title(_sharpened(atlas, recipe), subjects)
    own = {singular(word.lower()) for word in words(text)[1:]} | {*terms(text)}
    own -= {"the", "and", "every", "step", "module"}
    used = sorted(own & subjects.counts.keys(), key=lambda term: (-subjects.counts[term], term))
    named = sum(not own.isdisjoint(line) for line in subjects.lines)
    rejected = (
        f"{term} ({_objection(term, subjects)})"
        for term, count in subjects.counts.most_common()
        if term not in own and count > 1
    )
    return SkillName(
        text,
        round(named / len(subjects.lines), 2),
        tuple(f"{term} ({subjects.counts[term]} of {len(subjects.lines)})" for term in used),
        tuple(rejected)[:MAX_REJECTED_TERMS],
    )


def _sharpened(atlas: PlaceIndex, recipe: ChangeRecipe) -> ChangeRecipe:
    """New files that mostly define a command or route are named for that."""
    place, signal = recipe.trigger
    for kind in ("command", "route") if signal == NEW else ():
        added = (atlas.added(turn, PlaceSignal("add", place)) for turn in recipe.turns)
        if 2 * sum(any(kind == found for _, found, _ in new) for new in added) >= len(recipe.turns):
            return replace(recipe, trigger=Trigger(place, f"{NEW}:{kind}"))
    return recipe


class _Subjects:
    def __init__(self, subjects: list[str], project: str) -> None:
        self.project = "-".join(words_of(project)) or "project"
        self.lines = [[singular(word.lower()) for word in words(line)] for line in subjects]
        self.counts = Counter(term for line in self.lines for term in dict.fromkeys(line))
        self._spellings = Counter(word for line in subjects for word in words(line))

    def share(self, term: str) -> float:
        return self.counts[singular(term)] / len(self.lines)

    def usual_term(self) -> str | None:
        """What most of the subjects call the thing."""
        common = (term for term, _ in self.counts.most_common() if term not in COMMONPLACE)
        return next((term for term in common if self.share(term) >= USUAL_TERM_SHARE), None)

    def spelt(self, terms: list[str]) -> str:
        """With the capitals of names such as API and OpenAI."""
        odd = {
            word.lower(): word
            for word, count in self._spellings.most_common()[::-1]
            if word[1:] != word[1:].lower() and 2 * count >= self._spellings[word.lower()]
        }
        return " ".join(odd.get(term, term) for term in terms)

    def phrase(self, term: str) -> list[str]:
        """The term, with the word that usually comes before or after it."""
        pairs = Counter(pair for line in self.lines for pair in pairwise(line) if term in pair)
        for pair, count in pairs.most_common():
            if count >= max(2, NAMING_SHARE * len(self.lines)) and COMMONPLACE.isdisjoint(pair):
                return list(pair)
        return [term]


def _title(recipe: ChangeRecipe, subjects: _Subjects) -> str:
    kind, _, detail = recipe.trigger.signal.partition(":")
    place = recipe.trigger.place
    if kind == NEW and not detail:
        return f"Add {with_article(_new_thing(place, subjects))}"
    kind = detail if kind == NEW else kind
    if kind == "version":
        is_release = subjects.share("release") >= NAMING_SHARE
        return "Release a version" if is_release else "Bump the version"
    if kind == "deprecation":
        return "Deprecate a feature"
    if kind in ("option", "command", "setting", "script"):
        return f"Add {with_article(_noun(kind, subjects))}"
    if kind in (SHARED, ANY):
        return _joint_title(recipe, subjects)
    area = _area(place, subjects)
    if recipe.trigger.signal.startswith(TOPIC):
        topic = subjects.phrase(detail)
        if set(topic) <= set(map(singular, area)):
            return f"Extend the {subjects.spelt(area)} module"
        return f"Add {subjects.spelt(topic)} support to the {subjects.spelt(area)} module"
    if kind == "key" and is_pattern(place):
        return f"Add {with_article(subjects.spelt([*area[:-1], singular(area[-1]), kind]))}"
    qualifier = [word for word in area if singular(word) != NOUNS[kind]]
    if kind in ("route", "migration") or qualifier != area:
        return f"Add {with_article(subjects.spelt([*qualifier, _noun(kind, subjects)]))}"
    where = f"the {subjects.spelt(area)} {'module' if is_source(place) else 'file'}"
    return f"Add {with_article(_noun(kind, subjects))} to {where}"


def _noun(kind: str, subjects: _Subjects) -> str:
    synonym = _SYNONYMS.get(kind, kind)
    is_preferred = subjects.share(synonym) > subjects.share(kind)
    return NOUNS[kind].replace(kind, synonym) if is_preferred else NOUNS[kind]


def _joint_title(recipe: ChangeRecipe, subjects: _Subjects) -> str:
    """For files that change as one: the trigger's, and its namesake or else its nearest."""
    own, *others = (
        step.place
        for step in recipe.steps
        if not (step.optional or is_test(step.place) or is_prose(step.place))
    )
    area = subjects.spelt(_area(own, subjects))
    beside = [place for place in others if dirname(place) == dirname(own)]
    if recipe.trigger.kind == ANY or len(beside) > 1:
        others.sort(key=lambda p: (name_words(p) != name_words(own), p not in beside))
    others.sort(key=is_pattern)
    partners = (subjects.spelt(_area(place, subjects)) for place in others)
    partner = next((partner for partner in partners if partner != area), None)
    if recipe.trigger.kind == ANY:
        return f"Keep {area} and {partner} in step" if partner else f"Change {area}"
    for *first, last in _folders(f"{commonpath([own, *others[:2]])}/", subjects)[:1]:
        if subjects.share(last) >= NAMING_SHARE or singular(last) != last:
            return f"Add a method to every {subjects.spelt([*first, singular(last)])}"
        if len(beside) > 1:
            return f"Add a method across the {subjects.spelt([*first, last])} package"
    return f"Add a method to {area} and {partner or 'its like'}"


def _folders(place: str, subjects: _Subjects) -> list[list[str]]:
    """The words of each folder that says something, innermost first."""
    names = _PROGRAM_FOLDER.sub("", place).split("/")[:-1]
    names = [name for name in names if name not in _CONTAINERS and name != subjects.project]
    return [found for name in reversed(names) if (found := words_of(name))]


def _area(place: str, subjects: _Subjects) -> list[str]:
    """A file's own name, after its folder's unless it has words enough."""
    own = [] if is_pattern(place) else list(name_words(place))
    folder = next(iter(_folders(place, subjects)), []) if len(own) < 2 else []
    if any(word.startswith(part) for word in folder for part in own):
        return folder
    return [word for word in folder if word not in own] + own or [subjects.project]


def _new_thing(place: str, subjects: _Subjects) -> str:
    """A folder of things is named for them. Any other only says what a file is about."""
    if is_prose(place):
        return "documentation page"
    folders = _folders(place, subjects) or [[subjects.project]]
    best = max(folders, key=lambda f: sum(map(subjects.share, f)) + (singular(f[-1]) != f[-1]) / 2)
    thing = [*best[:-1], singular(best[-1])]
    if not any(map(subjects.share, best)) and (usual := subjects.usual_term()):
        return subjects.spelt([usual, *thing] if thing != best else [usual])
    if thing == best and is_source(place):
        thing.append("module")
    elif thing == best and place.endswith("/") and subjects.share(best[-1]) < NAMING_SHARE:
        thing.append("package")
    return subjects.spelt(thing)


def _objection(term: str, subjects: _Subjects) -> str:
    if term in COMMONPLACE:
        return "commonplace"
    count = f"{subjects.counts[term]} of {len(subjects.lines)}"
    return (
        f"only {count}"
        if subjects.share(term) < NAMING_SHARE
        else f"{count}; the name comes from the path"
    )


def with_article(noun: str) -> str:
    """A word in capitals, or without a vowel, is spelt out."""
    word = noun.split()[0]
    is_spelt = word.isupper() or len(word) < 3 or not set(word) & set("aeiouy")
    sounds = "aefhilmnorsx" if is_spelt else "aeio" + "u" * (word[2:3] not in "aeiou")
    return f"{'an' if word[0].lower() in sounds else 'a'} {noun}"
