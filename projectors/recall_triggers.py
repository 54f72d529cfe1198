"""Which facts may be recalled, and on what cues."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import pairwise
from typing import TYPE_CHECKING

from msgspec import Struct, json

from ledger.home import Home
from ledger.projectors.briefing import repo_names
from ledger.projectors.engine.lookups import Lookups, LookupTable, TableRows
from ledger.projectors.engine.snapshot import Prepared, versioned
from ledger.projectors.recall import NOTES, OVERRIDES, REPO_NAMES, TRIGGERS, words_of
from ledger.projectors.recall_topics import distinctive
from ledger.schemas.facts import Cue
from ledger.text.english import FILLER
from ledger.text.formats import one_line, short

if TYPE_CHECKING:
    from ledger.projectors.engine.reader import Reading

MAX_NOTE_CHARS = 400
MAX_CUES_PER_FACT = 12
MAX_FACTS_PER_TOPIC = 20
"""A word that more facts share tells a prompt's subject no better than "code" does."""
MAX_TRIGGERS_PER_WORD = 200
RECENT_PROMPTS = 500
HABITUAL_SHARE = 0.03
HABITUAL_PROMPTS = 10
SEEN_ONCE = "Seen once before, not reviewed: "

_STAMP = LookupTable("recall_stamp", "(stamp)")
_SPAN = re.compile(r'`([^`\n]+)`|["“]([^"”\n]+)["”]|(?<!\w)\'([^\'\n]+)\'(?!\w)|([^\s`]+)')
_WARNING = re.compile(
    r"(?:\b(?:never|not|avoid|no|instead of|rather than|stop)|n['’]t)"  # noqa: RUF001
    r"(?: (?:ever|run|running|use|using|call|do|a|plain|bare))* $",
    re.IGNORECASE,
)
_PATH = re.compile(
    r"[\w.@*-]*(?:/[\w.@*-]*)+|[\w.*-]*\w{2}\.[a-z]\w{0,9}|\.[a-z][\w.-]+|[A-Z]\w*file"
)
_ERROR_NAME = re.compile(r"\w+(?:Error|Exception)|E[A-Z]{5,}|ERR_\w+|[A-Z]{1,4}-?\d{3,5}")
_ERROR_WORDS = re.compile(
    r"error|fail|\bnot\b|\bno\b|n't|cannot|denied|refused|invalid|unknown|unable|missing|panic"
    r"|timed? ?out|exceed|\btoo\b|already|undefined|unexpected|locked|expired|out of|mismatch",
    re.IGNORECASE,
)
_COMMAND_WORD = re.compile(r"(?:\./)?[a-z][\w./:+-]*|--?[A-Za-z][\w-]*")


class Recallable(Struct, frozen=True):
    id: str
    text: str
    status: str
    origin: str
    repo: str | None
    agent: str | None
    cues: tuple[Cue, ...]
    overrides: tuple[str, ...] = ()
    places: tuple[str, ...] = ()


class _RecallTables(Prepared):
    """Stamped with a digest of their facts, since most events change none."""

    def update(self, home: Home, reading: "Reading") -> None:
        material = gather(reading)
        stamp = [(versioned(sha256(json.encode(material)).hexdigest()),)]
        if Lookups.open(home).rows("SELECT stamp FROM recall_stamp") != stamp:
            Lookups.open(home, create=True).replace({**build(*material), _STAMP: stamp})

    def discard(self, home: Home) -> None:
        Lookups.open(home).replace({_STAMP: []})


SNAPSHOT = _RecallTables()


def gather(reading: "Reading") -> tuple[list[Recallable], dict[str, str], list[str]]:
    """The facts that may be served, best first; each repo's names; the user's habitual words."""
    facts = reading.fetch(
        Recallable,
        """SELECT id, text, status, origin, repo, agent, overrides, coalesce(places, []) AS places,
                  if(text = proposed OR origin = 'rule', cues, []) AS cues
           FROM facts LEFT JOIN machine_facts USING (id)
           WHERE category <> 'question' AND freshness IS DISTINCT FROM 'stale'
             AND (status = 'active' OR status = 'draft' AND origin = 'rule' AND text = proposed
                  AND NOT subject ^@ 'said:')
           ORDER BY status, weight * confidence DESC, id""",
    )
    return facts, repo_names(reading), habitual(_recent_prompts(reading))


def _recent_prompts(reading: "Reading") -> list[str]:
    """The times come first, or DuckDB would load the text of every message."""
    times = reading.execute(
        "SELECT time FROM messages WHERE role = 'user' ORDER BY time DESC LIMIT $most",
        most=RECENT_PROMPTS,
    )
    return reading.column(
        """SELECT text[:$chars] FROM messages
           WHERE role = 'user' AND ($since::TIMESTAMP IS NULL OR time >= $since)
           ORDER BY time DESC, ref LIMIT $most""",
        since=times[-1][0] if times else None,
        chars=MAX_NOTE_CHARS,
        most=RECENT_PROMPTS,
    )


def habitual(prompts: Sequence[str]) -> list[str]:
    """Words that this user types so often that they single out no fact, such as the product's."""
    uses = Counter(word for prompt in prompts for word in set(distinctive(prompt)))
    least = max(HABITUAL_PROMPTS, HABITUAL_SHARE * len(prompts))
    return sorted(word for word, count in uses.items() if count >= least)


def build(
    facts: Sequence[Recallable], names: dict[str, str], habits: Sequence[str] = ()
) -> TableRows:
    cued = [(fact, list(_cues(fact))) for fact in facts]
    uses = Counter(word for _, cues in cued for cue in cues for word in _whole_words(*cue))
    vague = {key for key, count in uses.items() if count > MAX_FACTS_PER_TOPIC}
    vague.update(f"prompt {word}" for word in habits)
    filed = defaultdict(list)
    for rank, (fact, cues) in enumerate(cued):
        for on, words in cues:
            keys = _whole_words(on, words)
            if on == "prompt":  # Some of its words are enough, so it goes under each telling one.
                keys = [key for key in keys if key not in vague]
            else:  # All of its words are needed, so the rarest will do.
                keys = [min(keys, key=uses.__getitem__, default=f"{on} ")]
            for key in keys:
                filed[key].append((words, fact.id, fact.repo, fact.agent, rank))
    active = [fact for fact in facts if fact.status == "active"]
    return {
        TRIGGERS: [
            (key, json.encode(found[:MAX_TRIGGERS_PER_WORD])) for key, found in filed.items()
        ],
        NOTES: [(fact.id, _note(fact), json.encode(fact.places)) for fact, cues in cued if cues],
        OVERRIDES: [(wider, fact.repo, fact.agent) for fact in active for wider in fact.overrides],
        REPO_NAMES: names.items(),
    }


def _note(fact: Recallable) -> str:
    caution = "" if fact.status == "active" else SEEN_ONCE
    return f"{caution}{one_line(fact.text, MAX_NOTE_CHARS)} [{short(fact.id)}]"


def _whole_words(on: str, words: tuple[str, ...]) -> list[str]:
    """The keys that any text which fits this cue is sure to look up, the longest first."""
    if on != "prompt":
        plain = (word for word in words if "*" not in word and not word.startswith("!"))
        words = tuple(part for word in plain for part in words_of(word))
    return [f"{on} {word}" for word in sorted(set(words), key=lambda word: (-len(word), word))]


def _cues(fact: Recallable) -> Iterator[tuple[str, tuple[str, ...]]]:
    cues = fact.cues
    if fact.status != "active":
        cues = tuple(cue for cue in cues if _is_precise(cue))
    elif fact.origin != "rule":
        given = {cue.on for cue in cues}
        cues += tuple(cue for cue in named_in(fact.text) if cue.on not in given)
        yield "prompt", tuple(distinctive(fact.text[:MAX_NOTE_CHARS]))
    for cue in cues:
        for words in [(word,) for word in cue.words] if cue.on == "path" else [cue.words]:
            yield cue.on, words


def _is_precise(cue: Cue) -> bool:
    """Whether it names a program, a path or some text of a command."""
    return cue.on != "error" and any(word.strip("*<>") for word in cue.words)


def named_in(text: str) -> list[Cue]:
    """The commands, paths and errors that a text names, marked as code or not.

    If it warns against some commands, only those count: who runs the right one needs no note.
    """
    cues: list[Cue] = []
    warned: list[Cue] = []
    for span, following in pairwise([*_SPAN.finditer(text), None]):
        assert span is not None
        is_warned = _WARNING.search(text, max(0, span.start() - 40), span.start()) is not None
        if span[4]:
            found = _in_prose(span[4], text[span.end() :] if following else "", is_warned)
        else:
            found = _in_marks(span[1] or span[2] or span[3], is_code=bool(span[1]))
        for cue in found:
            (warned if is_warned and cue.on == "command" else cues).append(cue)
    if warned:
        cues = warned + [cue for cue in cues if cue.on != "command"]
    return sorted(dict.fromkeys(cues), key=lambda cue: cue.on == "command")[:MAX_CUES_PER_FACT]


def _in_marks(quoted: str, is_code: bool) -> Iterator[Cue]:
    words = quoted.removeprefix("$ ").split()
    if len(words) == 1:
        yield from _name(words[0])
    elif words and (not is_code or _ERROR_WORDS.search(quoted)) and " -" not in quoted:
        yield Cue("error", (quoted.strip(" .,"),))
    if words and _COMMAND_WORD.fullmatch(words[0]) and words[0][0] != "-":
        plain = [word for word in words if _COMMAND_WORD.fullmatch(word)]
        yield Cue("command", tuple(plain))


def _in_prose(word: str, rest: str, is_warned: bool) -> Iterator[Cue]:
    """Any two telling words in a row may be a command. If they are none, nobody will run them."""
    bare = word.lstrip("(").rstrip(".,;:!?)")
    yield from _name(bare)
    if bare in FILLER or not _COMMAND_WORD.fullmatch(bare) or bare[0] == "-":
        return
    if bare in ("run", "running", "use", "using", "call"):
        return
    command = [bare]
    for later in rest.split(maxsplit=4)[:4] if word.endswith(bare) else ():
        argument = later.rstrip(".,;:!?)")
        is_wanted = len(command) == 1 or command[-1] == "run" or argument.startswith("-")
        if not is_wanted or argument in FILLER or not _COMMAND_WORD.fullmatch(argument):
            break
        command.append(argument)
        if argument != later:
            break
    if len(command) > 1 or is_warned or bare.startswith("./"):
        yield Cue("command", tuple(command))


def _name(word: str) -> Iterator[Cue]:
    if _ERROR_NAME.fullmatch(word):
        yield Cue("error", (word,))
    elif _PATH.fullmatch(word) and (path := word.removeprefix("./").rstrip("*/")):
        yield Cue("path", (path,))
