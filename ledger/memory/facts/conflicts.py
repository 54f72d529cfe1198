"""Whether two statements can both hold, judged by their words alone.

Three signs are looked for: one denies what the other says; they pick different members of one
family of tools for the same purpose; or they are one sentence with a different value in its slot.
"""

import re
from functools import lru_cache
from itertools import pairwise, product
from typing import NamedTuple

from ledger.memory.facts.alternatives import (
    ALSO_PLAIN_WORDS,
    FAMILIES,
    MEMBERS,
    OPPOSITES,
    OTHER_NAMES,
    ToolFamily,
)
from ledger.memory.facts.words import NOT, Word, words
from ledger.text.english import base_form

MAX_VALUE_WORDS = 3
MAX_COMPARED_CHARS = 600
"""A longer text makes many claims, and no verdict on the whole would be sound."""


def _stems(text: str) -> frozenset[str]:
    return frozenset(map(base_form, text.split()))


_LINKS = _stems("with in on off at to by from via through under over for of as into using")
_EMPTY = _stems(
    """the a an is are be we i you our my it its this that now here all any may can should must do
    have has only and also anymore again team repo project everywhere directly we've we're"""
)
_USING = _stems("use run prefer go")
_CHANGING = _stems("move switch migrate upgrade downgrade replace change rename drop adopt")
_PLACES = _stems("in on under inside when while if unless without except during")
_ONE_AT_A_TIME = _stems(
    """run live store keep kept deploy host build built write written go locate manage handle
    format lint test install listen pin set target branch base start generate release serve indent
    name put review define configure log track read load"""
)
_SEVERAL_AT_A_TIME = _stems("support accept allow expose see fix")
_SETTINGS = _stems(
    """branch port version default limit timeout size length width name directory folder path url
    host region database command owner maintainer license prefix runtime language format level"""
)
_VALUE_VERBS = _stems("is use need require target wait")
_BEFORE_A_VALUE = _LINKS | _SETTINGS | _VALUE_VERBS | _stems("after every than most least")
_SAYS_NOTHING = _USING | _CHANGING | (_LINKS - _PLACES) | {"is"}
_PROGRAM = re.compile(r"(?:^|(?<=run )|(?<=exec )|(?<=npx )|(?<=bunx )|(?<=-m ))\S+")
_NUMBER = re.compile(r"v?\d|(?:one|two|three|four|five|six|seven|eight|nine|ten)$")
_CHANGE = re.compile(
    r"\b(?:moved|switched|migrated|upgraded|downgraded|replaced|changed|renamed|dropped|adopted"
    r"|now|no longer|any ?more|instead|going forward|stop(?:ped)? \w+ing)\b",
    re.IGNORECASE,
)
_REPHRASINGS = tuple(
    (re.compile(pattern, re.IGNORECASE), plain)
    for pattern, plain in (
        (r",? (?:because|since|as of) .*|,? (?:last|this) (?:week|month|year|sprint)\b", ""),
        (r",? \b(?:recently|yesterday|these days|nowadays)\b", ""),
        (
            r"\b(?:moved|switched|migrated)(?: over| away)? from (.+?) to (.+)",
            r"use \2; not use \1",
        ),
        (r"\b(?:replaced|dropped) (.+?) (?:with|by|for|in favou?r of) (.+)", r"use \2; not use \1"),
        (r"\b(?:dropped|(?:moved|migrated) (?:away from|off))\b", "not use"),
        (
            r"\b(?:moved|moving|switched|switching|migrated|upgraded|downgraded)(?: over)? to\b",
            "use",
        ),
        (r"^(\S+ v?\d[\d.]*) is required\b|\brequires? (?=\S+ v?\d)", r"use \1"),
        (r"^no (?!longer|need)(?=\w)", "not use "),
        (r"\bprefer (.+?) (?:over|to) (.+)", r"use \1; not use \2"),
        (r",? (?:instead of|rather than) |, not ", "; not use "),
        (r"\b(?:no longer|avoid|stop(?:ped)?(?= \w+ing\b)|can(?:not|'t))\b", "not"),
        (r"\b(?:it(?:'s| is) (?:fine|ok|okay) to|feel free to)\b", ""),
        (r"\b(?:(?:there's|there is) )?no need to\b|\bdo(?:n't| not) (?:need|have) to\b", "not"),
        (r"^to ([^,]+), (?:run|use) (.+?)\.?$", r"\1 with \2"),
        (r"^(?:use|run) (`[^`]+`|\S+) to ([^,;]+?)\.?$", r"\2 with \1"),
        (r"^([^,;]+) (?:is|are) (?:now )?(?:deprecated|banned|forbidden)\b,?", r"not use \1;"),
        (r"\b(is|are)n't\b", r"\1 not"),
        (r",? (?:and |but )?(?=(?:always|never|don't|do not) )|, (?=use )| - | — ", "; "),
        (r"\b(github actions|gitlab ci|(?:single|double) quotes)\b", lambda m: _joined(m[0])),
    )
)


class Conflict(NamedTuple):
    """`is_clear`: the later statement plainly takes the place of the earlier."""

    reason: str
    is_clear: bool


class _Clause(NamedTuple):
    is_denial: bool
    words: tuple[Word, ...]
    topic: frozenset[str]
    tools: frozenset[str]
    uses_tools: bool  # Unlike "poetry is slow", which only speaks of one.


def conflict(earlier: str, later: str, *, tools_only: bool = False) -> Conflict | None:
    """How `later` contradicts `earlier`, if it does. `tools_only` looks for rival tools alone."""
    is_change = bool(_CHANGE.search(later))
    found = []
    for old, new in product(_clauses(earlier), _clauses(later)):
        found.append(_rivalry(old, new, is_change))
        if not tools_only:
            found += [_denial(old, new), _slot(old, new, is_change)]
    best = max(filter(None, found), key=lambda sign: sign.is_clear, default=None)
    # What else the earlier one said may still hold, and only a person can tell.
    says_more = sum(not old.is_denial for old in _clauses(earlier)) > 1 or " and " in earlier
    return best and best._replace(is_clear=best.is_clear and not says_more)


def topics(statement: str) -> frozenset[str]:
    """Statements that conflict share at least one of these."""
    clauses = _clauses(statement)
    tools = {tool for clause in clauses for tool in clause.tools}
    rivals = (family.members for family in FAMILIES if family.members & tools)
    return frozenset().union(*(clause.topic for clause in clauses), *rivals)


def _joined(name: str) -> str:
    return name.lower().replace(" ", "-")


@lru_cache(maxsize=2**13)
def _clauses(statement: str) -> tuple[_Clause, ...]:
    if statement.rstrip().endswith("?") or len(statement) > MAX_COMPARED_CHARS:
        return ()
    for pattern, plain in _REPHRASINGS:
        statement = pattern.sub(plain, statement)
    parts: list[list[Word]] = [[]]
    for word in words(statement):
        if word.text == ";":
            parts.append([])
        elif word.is_exact or (word.text != "," and base_form(word.text) not in _EMPTY):
            parts[-1].append(word)
        elif word.text in ("is", "are"):
            parts[-1].append(Word("is"))
    return tuple(clause for part in parts if (clause := _clause(part)).topic or clause.tools)


def _clause(part: list[Word]) -> _Clause:
    kept = tuple(word for word in part if word.text != NOT)
    topic, tools, uses_tools = set(), set(), False
    for before, word in pairwise((Word(""), *kept)):
        is_command = " " in word.text
        named = _tools(word, before)
        tools |= named
        uses_tools |= bool(named) and (is_command or base_form(before.text) in _USING | {"with"})
        if is_command:
            topic.add(f"`{word.text}")
        elif not named and base_form(word.text) not in _SAYS_NOTHING:
            topic.add(base_form(word.text.lower()))
    is_denial = (len(part) - len(kept)) % 2 == 1
    return _Clause(is_denial, kept, frozenset(topic), frozenset(tools), uses_tools)


def _tools(word: Word, before: Word) -> set[str]:
    """The known tools that a word names, or that a command runs."""
    if before.text in MEMBERS:
        return set()  # The `pip` of `uv pip`.
    programs = _PROGRAM.findall(word.text.lower())
    named = {OTHER_NAMES.get(program, program) for program in programs} & MEMBERS
    is_name = word.is_exact or base_form(before.text) in _USING | _LINKS
    return named if is_name else named - ALSO_PLAIN_WORDS


def _denial(old: _Clause, new: _Clause) -> Conflict | None:
    if old.is_denial == new.is_denial:
        return None
    denied, said = (old, new) if old.is_denial else (new, old)
    if not (denied.tools <= said.tools and denied.topic <= said.topic):
        return None
    if denied.topic == said.topic and denied.tools == said.tools:
        return Conflict("one denies what the other says", True)
    if denied.tools and not said.uses_tools:
        return None
    if denied.tools and not denied.topic:
        is_whole = not said.topic & _PLACES
        return Conflict(f"one rules out {_listed(denied.tools)}", is_whole and denied is new)
    # "Never delete files" and "ask before deleting files" are about different deeds.
    if _deed(denied) == _deed(said) or (_deed(denied) in _USING and not said.topic & _PLACES):
        return Conflict("one denies part of what the other says", False)
    return None


def _deed(clause: _Clause) -> str:
    return base_form(clause.words[0].text)


def _rivalry(old: _Clause, new: _Clause, is_change: bool) -> Conflict | None:
    if old.is_denial or new.is_denial:
        return None
    for family in FAMILIES:
        before, after = old.tools & family.members, new.tools & family.members
        if not (before and after and before.isdisjoint(after)):
            continue
        first, second = _setting(old, family), _setting(new, family)
        reason = f"{_listed(before)} or {_listed(after)} as the {family.name}"
        if first == second:
            is_same_job = bool(old.topic & new.topic) and not _shares_purposes(before | after)
            return Conflict(reason, is_change or is_same_job)
        # One of them chooses for the whole project, and the other for a part or a task.
        narrow, rest = (old, first) if first else (new, second)
        if not (first and second) and narrow.uses_tools:
            if rest.isdisjoint(_PLACES) and "for" not in (word.text for word in narrow.words):
                return Conflict(reason, is_change and narrow is old)
            if is_change:
                return Conflict(reason, False)
    return None


def _setting(clause: _Clause, family: ToolFamily) -> frozenset[str]:
    """What a clause says beyond choosing a tool: where, when or what for."""
    rest = frozenset(word for word in clause.topic - family.purpose if not word.startswith("`"))
    return rest if rest - _PLACES else frozenset()


def _shares_purposes(tools: frozenset[str]) -> bool:
    """A tool with several jobs may well stand beside one that has only one of them."""
    return any(sum(tool in family.members for family in FAMILIES) > 1 for tool in tools)


def _slot(old: _Clause, new: _Clause, is_change: bool) -> Conflict | None:
    if old.is_denial or new.is_denial:
        return None  # Two bans never clash.
    lead, before, after, tail = _difference(old.words, new.words)
    if not (0 < len(before) <= MAX_VALUE_WORDS and 0 < len(after) <= MAX_VALUE_WORDS):
        return None
    first, second = (" ".join(word.text for word in value) for value in (before, after))
    frame = old.topic & new.topic - _PLACES
    reason = f'"{first}" or "{second}" in the same sentence'
    if (
        not (frame or old.tools & new.tools)
        or f"{first} ".startswith(f"{second} ")
        or f"{second} ".startswith(f"{first} ")
    ):
        return None
    if any({first, second} <= opposites for opposites in OPPOSITES):
        return Conflict(reason, is_change or first not in ("before", "after"))
    if not lead or not _SEVERAL_AT_A_TIME.isdisjoint(lead):
        return None
    if _NUMBER.match(first) and _NUMBER.match(second):
        if _is_a_name(lead, tail) or (_BEFORE_A_VALUE.isdisjoint(lead[-2:]) and not old.tools):
            return None
        return Conflict(reason, is_change or not (_SETTINGS | _ONE_AT_A_TIME).isdisjoint(lead))
    are_exact = all(word.is_exact for word in before + after)
    if lead == [base_form("use")] and tail[:1] == ["for"]:
        return Conflict(reason, is_change)
    if lead[-1] == "is" and not tail and (are_exact or not _SETTINGS.isdisjoint(lead[-2:])):
        return Conflict(reason, is_change or not _SETTINGS.isdisjoint(lead[-2:]))
    if lead[-1] in _LINKS - {"for", "of"} and not _ONE_AT_A_TIME.isdisjoint(lead):
        is_place = lead[-1] in _PLACES and not are_exact
        # After "run in" comes one of many occasions, unlike after "live in".
        if not (is_place and (lead[0] in _USING or lead[-2:] == ["run", "in"])):
            is_other_program = first.split()[0] != second.split()[0]
            return Conflict(reason, is_change or (are_exact and is_other_program and not is_place))
    return None


def _is_a_name(lead: list[str], tail: list[str]) -> bool:
    """Whether a number says what is spoken of: "step 2 is slow", "the app on port 80 needs root".

    In "wait for 2 seconds" it is a value, and the verb has come before it.
    """
    has_had_verb = not (_VALUE_VERBS | _ONE_AT_A_TIME).isdisjoint(lead)
    goes_on = len(tail) > 1 and tail[0] not in _LINKS | _PLACES
    return "is" in tail or (goes_on and not has_had_verb and not _LINKS.isdisjoint(lead))


def _difference(
    old: tuple[Word, ...], new: tuple[Word, ...]
) -> tuple[list[str], tuple[Word, ...], tuple[Word, ...], list[str]]:
    """The stems that both start with, the words of each in between, and the stems of both ends."""
    first, second = ([_key(word) for word in clause] for clause in (old, new))
    most = min(len(first), len(second))
    start = next((i for i in range(most) if first[i] != second[i]), most)
    end = next((i for i in range(most - start) if first[~i] != second[~i]), most - start)
    return (
        first[:start],
        old[start : len(old) - end],
        new[start : len(new) - end],
        first[len(first) - end :],
    )


def _key(word: Word) -> str:
    return word.text if word.is_exact else base_form(word.text)


def _listed(tools: frozenset[str]) -> str:
    return ", ".join(sorted(tools))
