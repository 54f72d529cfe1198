"""Which facts may be recalled, and on what cues."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import TYPE_CHECKING

from msgspec import Struct, json

from ledger.home import Home
from ledger.projectors.briefing import repo_names
from ledger.projectors.engine.lookups import Lookups, LookupTable, TableRows
from ledger.projectors.engine.snapshot import Prepared, versioned
from ledger.projectors.recall import HABITS, NOTES, OVERRIDES, REPO_NAMES, TRIGGERS, words_of
from ledger.projectors.recall_topics import distinctive
from ledger.schemas.facts import Cue
from ledger.text.english import FILLER
from ledger.text.formats import one_line, short

if TYPE_CHECKING:
    from ledger.projectors.engine.reader import Reading

MAX_NOTE_CHARS = 400
MAX_CUES_PER_FACT = 12
RECENT_PROMPTS = 500
HABITUAL_SHARE = 0.03
HABITUAL_PROMPTS = 10
SEEN_ONCE = "Seen once before, not reviewed: "

_VERSIONS = LookupTable("recall_versions", "(part, version)")
_FILED = LookupTable("recall_filed", "(fact PRIMARY KEY, digest) WITHOUT ROWID")
_BY_FACT = {TRIGGERS: "fact", NOTES: "fact", OVERRIDES: "narrower", _FILED: "fact"}
"""The column that says which fact each row comes from."""
_RECALLABLE = """
    SELECT id, text, status, origin, repo, agent, overrides, coalesce(places, []) AS places,
           if(text = proposed OR origin = 'rule', cues, []) AS cues,
           (1e9 * (if(status = 'active', 0, 10) - weight * confidence))::BIGINT AS rank
    FROM facts LEFT JOIN machine_facts USING (id)
    WHERE category <> 'question' AND freshness IS DISTINCT FROM 'stale'
      AND (status = 'active' OR status = 'draft' AND origin = 'rule' AND text = proposed
           AND NOT subject ^@ 'said:')
"""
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
    rank: int = 0


class _RecallTables(Prepared):
    """No fact's rows depend on another fact, so only those that changed are filed again."""

    def update(self, home: Home, reading: "Reading") -> None:
        with suppress(FileNotFoundError):  # The file turns out to be damaged, and is deleted.
            return _update(Lookups.open(home, create=True), reading)
        return _update(Lookups.open(home, create=True), reading)

    def discard(self, home: Home) -> None:
        Lookups.open(home).replace({_VERSIONS: []})


SNAPSHOT = _RecallTables()


def _update(lookups: Lookups, reading: "Reading") -> None:
    versions = {
        "code": versioned(""),
        "facts": reading.facts_version,
        "names": reading.version_of("repo_lookup"),
        "habits": reading.version_of("messages"),
    }
    held = dict(lookups.rows("SELECT * FROM recall_versions"))
    is_new = held.get("code") != versions["code"]
    changed = {part for part, version in versions.items() if is_new or held.get(part) != version}
    if not changed:
        return
    whole: dict[LookupTable, Iterable[Sequence[object]]] = {_VERSIONS: versions.items()}
    if is_new:
        whole |= dict.fromkeys(_BY_FACT, ())
    if "names" in changed:
        whole[REPO_NAMES] = repo_names(reading).items()
    if "habits" in changed:
        whole[HABITS] = _habit_rows(habitual(_recent_prompts(reading)))
    gone: list[str] = []
    added: TableRows = {}
    if "facts" in changed:
        ids = None if is_new else reading.facts_touched_since(held.get("facts"))
        gone, added = _changed_facts(reading, {} if is_new else _filed(lookups, ids), ids)
    with lookups.transaction():
        for table, rows in whole.items():
            lookups.put(table, rows, afresh=True)
        for table, column in _BY_FACT.items() if gone else ():
            query = f"DELETE FROM {table.name} WHERE {column} IN (SELECT value FROM json_each(?))"
            lookups.rows(query, json.encode(gone).decode(), is_optional=False)
        for table, rows in added.items():
            lookups.put(table, rows)


def _filed(lookups: Lookups, ids: list[str] | None) -> dict[str, int]:
    if ids is None:
        return dict(lookups.rows("SELECT * FROM recall_filed", is_optional=False))
    query = "SELECT * FROM recall_filed WHERE fact IN (SELECT value FROM json_each(?))"
    return dict(lookups.rows(query, json.encode(ids).decode(), is_optional=False))


def _changed_facts(
    reading: "Reading", filed: dict[str, int], ids: list[str] | None
) -> tuple[list[str], TableRows]:
    """Of the facts with those `ids`, or of all: those whose rows must go, and the rows to add."""
    query = f"""SELECT id, (hash(fact) >> 1)::BIGINT FROM ({_RECALLABLE}) AS fact
                WHERE $ids::VARCHAR[] IS NULL OR list_contains($ids, id)"""
    has_facts = reading.has_any("history.fact_stated")
    digests = dict(reading.execute(query, ids=ids) if has_facts else ())
    gone = [id for id, digest in filed.items() if digests.get(id) != digest]
    new = [id for id, digest in digests.items() if filed.get(id) != digest]
    query = f"FROM ({_RECALLABLE}) WHERE id IN (SELECT unnest($ids))"
    facts = reading.fetch(Recallable, query, ids=new) if new else []
    return gone, {**_fact_rows(facts), _FILED: [(id, digests[id]) for id in new]}


def _recent_prompts(reading: "Reading") -> list[str]:
    """The times come first, or DuckDB would load the text of every message."""
    if not reading.has_any("history.message_recorded"):
        return []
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
    """All the tables at once."""
    return {**_fact_rows(facts), REPO_NAMES: names.items(), HABITS: _habit_rows(habits)}


def _habit_rows(habits: Sequence[str]) -> list[tuple[str]]:
    return [(f"prompt {word}",) for word in habits]


def _fact_rows(facts: Sequence[Recallable]) -> TableRows:
    cued = [(fact, list(_cues(fact))) for fact in facts]
    active = [fact for fact in facts if fact.status == "active"]
    return {
        TRIGGERS: [
            (*keys, json.encode(words).decode(), fact.id, fact.repo, fact.agent, fact.rank)
            for fact, cues in cued
            for on, words in cues
            for keys in _key_pairs(on, words)
        ],
        NOTES: [(fact.id, _note(fact), json.encode(fact.places)) for fact, cues in cued if cues],
        OVERRIDES: [(w, fact.repo, fact.agent, fact.id) for fact in active for w in fact.overrides],
    }


def _key_pairs(on: str, words: tuple[str, ...]) -> list[tuple[str, str]]:
    keys = _whole_words(on, words)
    if on == "prompt":  # Some of its words are enough, so it goes under each.
        return [(key, key) for key in keys]
    longest = keys[:2] or [f"{on} "]  # All of its words are needed, so any two will do.
    return [(longest[0], longest[-1])]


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
