"""Names a kind of change in the repo's own words: those of its paths and commit subjects."""

import re
from collections import Counter
from itertools import pairwise
from posixpath import basename, dirname
from typing import NamedTuple

from msgspec.structs import replace

from ledger.analysis.skills.places import PlaceIndex, PlaceSignal, is_pattern, is_prose
from ledger.analysis.skills.recipes import ChangeRecipe
from ledger.analysis.skills.release_notes import is_changelog
from ledger.analysis.skills.triggers import ANY, NEW, SHARED, Trigger
from ledger.analysis.skills.vocabulary import COMMONPLACE, NO_KIND, added_thing, singular, words
from ledger.codebase.files import is_test
from ledger.codebase.symbols import is_source
from ledger.codebase.targets import is_manifest
from ledger.projectors.cochange import name_words, words_of

NAMING_SHARE = 0.3
OWN_WORD_SHARE = 0.5
USUAL_TERM_SHARE = 0.7
MAX_REJECTED_TERMS = 5

NOUNS = {
    "option": "CLI option",
    "command": "CLI command",
    "route": "route",
    "migration": "migration",
    "setting": "configuration setting",
    "key": "key",
    "function": "function",
    "class": "type",
    "test": "test",
}
_SYNONYMS = {"route": "endpoint", "option": "flag", "command": "subcommand"}
_OF_ANY_CODE = frozenset({"function", "method", "field", "option", "parameter", "property", "key"})
_SETTINGS = frozenset({"config", "configuration", "settings", "options"})
_RELEASES = re.compile(r"(?i)releas|bump|\bversion\b|^\W*(?:\w+:? ){0,3}v?\d+\.\d")
_PROGRAM_FOLDER = re.compile(r"^cmd/[^/]+/")
_CONTAINERS = frozenset({"src", "lib", "internal", "pkg", "cmd", "app", "main", "common", "bin"})


class SkillName(NamedTuple):
    """`confidence` is the part of the commits whose subject has one of the terms `used`."""

    text: str
    confidence: float
    used: tuple[str, ...]
    rejected: tuple[str, ...]

    @property
    def weight(self) -> float:
        """Where no subject speaks of it, it is a by-product of changes and not a kind of one."""
        return min(1, 0.5 + 2 * self.confidence)


def name_of(atlas: PlaceIndex, recipe: ChangeRecipe, project: str) -> SkillName | None:
    """None if people have no name for it, and so would not know it for a kind of change."""
    lines = [atlas.commits[turn].subject for turn in recipe.turns]
    subjects = _Subjects(lines, project, atlas.vocabulary)
    if not (text := _title(atlas, _sharpened(atlas, recipe), subjects)):
        return None
    own = {singular(word.lower()) for word in words(text)} - {"add", "the", "and", "every"}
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
    def __init__(self, subjects: list[str], project: str, vocabulary: set[str]) -> None:
        self.vocabulary = vocabulary
        self.project = "-".join(words_of(project)) or "project"
        self.lines = [[singular(word.lower()) for word in words(line)] for line in subjects]
        self.counts = Counter(term for line in self.lines for term in dict.fromkeys(line))
        self._added = Counter(filter(None, map(added_thing, subjects)))
        self._spellings = Counter(word for line in subjects for word in words(line))

    def share(self, term: str) -> float:
        return self.counts[singular(term)] / len(self.lines)

    def usual_thing(self) -> str | None:
        """What the subjects say that they add."""
        usual = (thing for thing, n in self._added.most_common(1) if n >= 2)
        return next((t for t in usual if self._added[t] >= NAMING_SHARE * len(self.lines)), None)

    def spelt(self, terms: list[str]) -> str:
        """With the capitals of names such as API and OpenAI."""
        odd = {
            word.lower(): word
            for word, count in self._spellings.most_common()[::-1]
            if word[1:] != word[1:].lower() and 2 * count >= self._spellings[word.lower()]
        }
        return " ".join(odd.get(term, term) for term in terms)

    def phrase(self, term: str) -> list[str]:
        """The term, with the word that usually comes before it."""
        pairs = Counter(pair for line in self.lines for pair in pairwise(line) if term == pair[1])
        for pair, count in pairs.most_common():
            if count >= max(2, len(self.lines) / 2) and pair[0] not in COMMONPLACE | NO_KIND:
                return list(pair)
        return [term]


def _title(atlas: PlaceIndex, recipe: ChangeRecipe, subjects: _Subjects) -> str | None:
    kind, _, detail = recipe.trigger.signal.partition(":")
    place = recipe.trigger.place
    kind = detail if kind == NEW and detail else kind
    if is_prose(place) and any(is_source(other) for other in recipe.places):
        return None  # The page came with a feature, and did not start it.
    if kind == "version":
        lines = [atlas.commits[turn].subject for turn in recipe.turns]
        if 2 * sum(bool(_RELEASES.search(line)) for line in lines) <= len(lines):
            return None  # The version only changed along the way.
        is_release = subjects.share("release") >= NAMING_SHARE or any(
            map(is_changelog, recipe.places)
        )
        return "Prepare a release" if is_release else "Bump the version"
    if kind == "deprecation":
        return "Deprecate a feature" if subjects.share("deprecate") >= NAMING_SHARE else None
    if kind == ANY:
        # Files that merely change together are for `related`.
        rest = [p for p in recipe.places - {place} if not (is_test(p) or is_changelog(p))]
        made = [p for p in rest if atlas.is_generated(p)]
        # A bundle changes with every source, and so belongs to none of them.
        changes = (atlas.count(PlaceSignal("change", p), recipe.turns[0]) for p in made)
        is_input = any(count <= 2 * len(recipe.turns) for count in changes)
        is_input &= len(rest) <= len(made) + 1 and not (place[0] == "." or is_manifest(place))
        return f"Change {basename(place)} and regenerate from it" if is_input else None
    if kind == SHARED:
        return _for_every_implementation(recipe, subjects)
    if kind == NEW:
        thing = _new_thing(place, subjects, is_listed=recipe.is_listed)
    else:
        thing = _thing(kind, detail, place, subjects)
    if kind == "route" and _adds_a_file_of_routes(atlas, recipe):
        return f"Add a new group of {thing}s"
    is_a_word = thing and (kind != NEW or thing.split()[-1].lower() in subjects.vocabulary)
    return f"Add {with_article(thing)}" if thing and is_a_word else None


def _adds_a_file_of_routes(atlas: PlaceIndex, recipe: ChangeRecipe) -> bool:
    """Whether it asks for a new file, although single routes often go into the old ones."""
    new = (s.place for s in recipe.steps if s.action == "add" and not s.optional)
    files = {path for place in new for path in atlas.members[place] if not is_test(path)}
    extended = sum(
        any(
            change.status == "changed" and change.path in files and signal.startswith("route:")
            for change in commit.changes
            for signal in change.signals
        )
        for commit in atlas.commits
    )
    return 2 * extended >= len(recipe.turns)


def _thing(kind: str, detail: str, place: str, subjects: _Subjects) -> str | None:
    if kind in ("option", "command", "setting", "migration"):
        return _noun(kind, subjects)
    area = _area(place, subjects)
    if kind == "route":
        is_api = "api" in words_of(place)
        return f"{'API ' * is_api}{_noun(kind, subjects)}"
    if kind == "key" and "schema" in area and not _SETTINGS.isdisjoint(area):
        return NOUNS["setting"]
    if kind == "key":
        is_spoken_of = max(map(subjects.share, area)) >= NAMING_SHARE and place[0] != "."
        named = subjects.spelt([*area[:-1], singular(area[-1]), kind])
        return named if is_pattern(place) or is_spoken_of else None
    if detail in _SETTINGS or (
        detail == "option" and basename(place).startswith(("config", "settings"))
    ):
        return NOUNS["setting"]
    phrase = subjects.phrase(detail)
    if phrase != [detail]:
        return subjects.spelt(phrase)
    spoken = [w for w in area if subjects.share(w) >= USUAL_TERM_SHARE and singular(w) != detail]
    return subjects.spelt([*spoken, detail]) if spoken or detail not in _OF_ANY_CODE else None


def _noun(kind: str, subjects: _Subjects) -> str:
    synonym = _SYNONYMS.get(kind, kind)
    is_preferred = subjects.share(synonym) > subjects.share(kind)
    return NOUNS[kind].replace(kind, synonym) if is_preferred else NOUNS[kind]


def _for_every_implementation(recipe: ChangeRecipe, subjects: _Subjects) -> str | None:
    """For a folder of like things, such as `backends/`, that all gain the same method."""
    place = recipe.trigger.place
    beside = [p for p in recipe.places if dirname(p) == dirname(place) and not is_test(p)]
    *first, last = words_of(basename(dirname(place))) or [""]
    is_whole = len(beside) > 2 or any(step.action == "change all" for step in recipe.steps)
    if is_whole and singular(last) not in (last, *NO_KIND):
        return f"Add a method to every {subjects.spelt([*first, singular(last)])}"
    return None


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


def _new_thing(place: str, subjects: _Subjects, *, is_listed: bool) -> str | None:
    """A folder of things is named for them. Any other only says what a file is about."""
    if is_prose(place) or re.fullmatch(r"(?:docs?|website)/(?:.*/)?", place):
        return None
    *first, last = words_of(basename(place.partition("/*")[0])) or [subjects.project]
    thing, usual = singular(last), subjects.usual_thing()
    # What is in `import/` is an importer.
    for doer in (f"{last.removesuffix('e')}{ending}" for ending in ("er", "or")):
        if (
            doer in subjects.vocabulary
            and not first
            and thing == last
            and usual in (None, last, doer)
        ):
            return doer if is_listed else None
    # A name that only ends like a plural has no singular that anyone wrote.
    is_plural = thing != last and thing in subjects.vocabulary
    # A word for anything, such as "module", is a name where the folder and most commits use it.
    is_their_word = is_plural and subjects.share(thing) >= OWN_WORD_SHARE
    is_a_kind = is_their_word or (thing not in NO_KIND and thing != subjects.project)
    is_spoken_of = subjects.share(thing) >= NAMING_SHARE
    if is_a_kind and (
        thing == usual or (is_plural and (is_spoken_of or (is_listed and not usual)))
    ):
        return subjects.spelt([*first, thing])
    return subjects.spelt(subjects.phrase(usual)) if usual and usual not in _OF_ANY_CODE else None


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
