"""Statements as words, and the form that two of them share if they differ only in manner."""

import re
from typing import NamedTuple

from ledger.text.english import base_form

NOT = "not"

_CODE = re.compile(r"`+([^`]+)`+")
_TOKEN = re.compile(r"`+([^`]+)`+|([^\s`,;()]+|[,;])")
_PLAIN = re.compile(r"[^\W\d_][^\W\d_A-Z]*(?:'[a-z]+)?|NOT|NEVER|ALWAYS|DO|DON'T|MUST")
_MANNER = re.compile(
    r"(?<!\S)(?:please|from now on|going forward|as a rule|(?<!not )(?<!n't )always"
    r"|(?:make sure|be sure|remember) (?:to|that|you)"
    r"|in (?:this|our) (?:repo|repository|project|codebase))(?![^\s,:.!]|\.\w)[,:]?"
    r"|^(?:remember|note|important):|^(?:you|we) (?:should|must|need to|have to) (?!not|never)",
    re.IGNORECASE,
)
_NEGATION = re.compile(
    r"(?<!\S)(?:(?:(?:you|we) )?(?:do|does|should|must)(?: not|n'?t| never)|never)(?: ever)?(?!\S)"
    r"|,? (?:instead of|rather than)\b|, not\b",
    re.IGNORECASE,
)
_OWN_USE = re.compile(
    r"^(?:we|(?:this|the|our) (?:repo|repository|project|codebase)) uses?\b", re.IGNORECASE
)
_OPENING_CLAUSE = re.compile(r"^((?:before|after|when|whenever|if) [^,]+), ([^,]+)$", re.IGNORECASE)
_CONJUNCTIONS = ("before", "after", "when")
_EMPTY = frozenset({"the", "a", "an", "is", "are", ","})
_FAINT = frozenset(
    {"all", "any", "each", "every", "our", "my", "your", "you", "we", "be", "should", "must"}
    | {"really", "definitely", "directly", "ever", "first", "here", "changes", "that", "also"}
)


class Word(NamedTuple):
    """`is_exact` marks code, paths, flags, numbers and names, in which every character counts."""

    text: str
    is_exact: bool = False


def words(statement: str) -> list[Word]:
    """The words of a statement, without politeness, and with one spelling for every negation."""
    spans: list[str] = []

    def to_placeholder(span: re.Match[str]) -> str:
        spans.append(span[1])
        return "`_`"

    prose = _CODE.sub(to_placeholder, statement).replace("\u2019", "'")
    prose = " ".join(_MANNER.sub(" ", " ".join(prose.split())).split()).strip(" ,").rstrip(".!")
    prose = _OPENING_CLAUSE.sub(r"\2 \1", prose)
    prose = _OWN_USE.sub("use", _NEGATION.sub(f" {NOT} ", prose).strip())
    found, code = [], iter(spans)
    for span, token in _TOKEN.findall(prose):
        if span:
            found.append(Word(" ".join(next(code, span).split()), True))
        elif token.endswith(".") and _PLAIN.fullmatch(token[:-1]):
            found += [Word(token[:-1].lower()), Word(";")]
        else:
            is_plain = token in ",;" or _PLAIN.fullmatch(token)
            found.append(Word(token.lower()) if is_plain else Word(token, True))
    return found


def essence(statement: str) -> tuple[str, ...]:
    """Equal only for statements with the same words in the same order, but for empty ones.

    It errs towards keeping two facts apart: `user` is not `users`, nor `-x` `-X`.
    """
    kept: list[str] = []
    for text, is_exact in words(statement):
        follows_conjunction = bool(kept) and kept[-1] in _CONJUNCTIONS
        if is_exact:
            kept += text.split()
        elif text not in _EMPTY and not (follows_conjunction and text in ("you", "we")):
            kept.append(base_form(text) if follows_conjunction else text)
    return tuple(kept)


def essence_parts(statement: str) -> list[str]:
    """What any text with the same `essence` contains once it is in lower case, longest first."""
    spelled = (word for word in essence(statement) if word not in (NOT, "use", base_form("use")))
    # Python and DuckDB disagree on the lower case of a sigma.
    parts = re.findall(r"[^\W\u03c2\u03c3]+", " ".join(spelled).lower())
    return sorted(parts, key=len, reverse=True)


def outline(statement: str) -> tuple[str, ...]:
    """Looser than the `essence`: it also overlooks endings, and words that only add emphasis."""
    found = words(statement)
    kept: list[str] = []
    for place, (text, is_exact) in enumerate(found):
        # In "run make tests" the last word is a name, though no backticks say so.
        in_command = (place > 1 and found[place - 2].text == "run") or kept[-1:] == [
            base_form("make")
        ]
        if is_exact:
            kept += text.split()
        elif text not in _EMPTY | _FAINT:
            kept.append(
                text if in_command and found[place - 1].text not in _EMPTY else base_form(text)
            )
    return tuple(kept)


def subject_of(statement: str) -> str:
    """The same for statements that differ only in capitals, spacing or a closing full stop."""
    pieces = _CODE.split(" ".join(statement.split()).rstrip(".!"))
    return "said:" + "`".join(
        piece if is_code % 2 else re.sub(r"[^\s,;:]+", _lower_if_plain, piece)
        for is_code, piece in enumerate(pieces)
    )


def _lower_if_plain(token: re.Match[str]) -> str:
    return token[0].lower() if _PLAIN.fullmatch(token[0]) else token[0]
