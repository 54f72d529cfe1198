"""The words of commit subjects."""

import re

ADDS = re.compile(r"(?i)\b(?:add(?:s|ed|ing)?|new|feat|support|implement(?:s|ed)?|introduce)\b")

_WORD = re.compile(r"(?<![\w/.-])[A-Za-z]{3,20}(?![\w/]|\.\w|-[A-Za-z])")
COMMONPLACE = frozenset(
    """add added adding after all allow also and any are back been before better bug build bump but
    can change changed chore cleanup close closed code commit don feat feature file fix fixed for
    from function get handle has implement implemented improve improved instead into introduce issue
    its make merge more move need new not now off one only option out pass per perf refactor ref
    remove removed rename review set should some support test than that the them then this update
    updated upgrade use used using via was when which while will wip with without work""".split()  # noqa: SIM905
)


def words(subject: str) -> list[str]:
    """As they were spelt, less paths and identifiers."""
    return _WORD.findall(subject)


def terms(subject: str) -> list[str]:
    """The words that could name a kind of change, each once, in the singular."""
    found = dict.fromkeys(singular(word.lower()) for word in words(subject))
    return [term for term in found if term not in COMMONPLACE]


def singular(word: str) -> str:
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith(("xes", "ches", "shes", "sses")):
        return word[:-2]
    return word if word.endswith(("ss", "us", "is")) or len(word) < 4 else word.removesuffix("s")
