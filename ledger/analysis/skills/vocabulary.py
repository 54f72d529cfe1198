"""The words of commit subjects."""

import re

RESHAPES = re.compile(
    r"(?i)(?:^|[:\]] )(?:refactor|move|split|extract|rename|reorgani[sz]e|restructure|convert|port)"
)
_ADDED = re.compile(
    r"(?i)(?:\b(?:add(?:s|ed)?|implement(?:s|ed)?|introduce|new) )(.+?)"
    r"(?= (?:to|for|in|on|of|that|which|with|when|and|as|from|by|so|like|into) |[,;:]| \(|\.?$)"
)
_WORD = re.compile(r"(?<![\w/.-])[A-Za-z]{3,20}(?![\w/]|\.\w|-[A-Za-z])")
COMMONPLACE = frozenset(
    """add added adding after all allow also and any are back been before better bug build bump but
    can change changed chore cleanup close closed code commit don feat feature file fix fixed for
    from function get handle has implement implemented improve improved instead into introduce issue
    its make merge more move need new not now off one only option out pass per perf refactor ref
    remove removed rename review set should some support test than that the them then this update
    updated upgrade use used using via was when which while will wip with without work""".split()  # noqa: SIM905
)
NO_KIND = (COMMONPLACE - {"function", "option"}) | frozenset(
    """ability asset base benchmark bin check comment common context core coverage data doc
    documentation example handling helper image info infrastructure internal lib link log logging
    logic main message misc module note package pkg script shared src static tool type util utility
    validation version warning way""".split()  # noqa: SIM905
)
"""Nouns for things of any kind, so that adding one is no kind of change."""


def words(subject: str) -> list[str]:
    """As they were spelt, less paths and identifiers."""
    return _WORD.findall(subject)


def letters(text: str) -> str:
    """The same for one name in any style."""
    return re.sub(r"[\W_]", "", text.lower())


def is_feature(subject: str) -> bool:
    return bool(re.search(r"(?i)^\W*feat\b|(?:^|: )(?:add|implement|introduce|support) ", subject))


def added_thing(subject: str) -> str | None:
    """The noun for what a commit adds: "action" in "Add the `toggle` action to the menu"."""
    phrase = _ADDED.search(subject)
    last = phrase[1].rpartition(" ")[2] if phrase else ""
    noun = singular(last.lower())
    return noun if _WORD.fullmatch(last) and noun not in NO_KIND else None


def singular(word: str) -> str:
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith(("xes", "ches", "shes", "sses")):
        return word[:-2]
    return word if word.endswith(("ss", "us", "is")) or len(word) < 4 else word.removesuffix("s")
