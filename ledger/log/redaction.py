"""Takes secrets out of text and events before they are stored."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from hashlib import sha256
from typing import Any

import msgspec

from ledger.log.secrets.finders import is_closed
from ledger.log.secrets.names import may_label
from ledger.log.secrets.rules import NAMED_VALUE, RULES, SPAN_RULES, Rule
from ledger.log.secrets.values import MARKER_START, UNCLOSED_PRIVATE, is_random
from ledger.schemas.base import Event

SCREEN_FROM_BYTES = 16_384
SCREEN_MEMORY_BYTES = 64 << 20
MAX_PASSES = 4
SHORTEST_CHARS = 6
GENERATED_SHAPE = r"[\w+/=-]{20,}"

_IDENTIFIERS = frozenset(("key", "ref", "session", "parent"))
_NEAR = [rule for rule in RULES if not rule.far]
_FAR = [rule for rule in RULES if rule.far]
_CHOSEN_MARKER = r"\[redacted:(?:password|secret|private|unclosed)"
_encode = msgspec.json.Encoder().encode


class Screen:
    """Picks out the encoded events that may hold a secret, so that the rest are never decoded.

    Until it has seen `SCREEN_FROM_BYTES`, looking for each keyword is quicker than starting RE2.
    """

    def __init__(self) -> None:
        self._seen_bytes = 0

    def suspects(self, bodies: list[bytes]) -> Iterator[tuple[int, Sequence[Rule]]]:
        """The index of each such body, with the rules that may find its secret."""
        self._seen_bytes += sum(map(len, bodies))
        if self._seen_bytes < SCREEN_FROM_BYTES:
            if rules := _called_for(b"\n".join(bodies).decode()):
                yield from ((index, rules) for index in range(len(bodies)))
            return
        near, far = _pattern_sets()
        matches = zip(map(near.Match, bodies), map(far.Match, bodies), strict=True)
        for index, (near_hits, far_hits) in enumerate(matches):
            if near_hits or far_hits:
                rules = [_NEAR[hit] for hit in sorted(near_hits or ()) if hit < len(_NEAR)]
                yield index, rules + [_FAR[hit] for hit in sorted(far_hits or ())]


_SHARED_SCREEN = Screen()


def redact(text: str, rules: Sequence[Rule] = RULES) -> str:
    """Replace each secret with a marker such as `[redacted:jwt]`, and keep all else."""
    if len(text) < SHORTEST_CHARS:
        return text
    # A marker can bring the secret beside it to the start of a word, so look again.
    for _ in range(MAX_PASSES):
        redacted = _replace(text, rules)
        if redacted == text:
            break
        text, rules = redacted, RULES
    return text


def redact_spans(text: str) -> str:
    """Replace only the secrets that run over many lines. Call it before cutting a text."""
    if "PRIVATE KEY" in text or "Private-Lines" in text or re.search("<(?i:private)", text):
        return _replace(text, SPAN_RULES)
    return text


def encode_redacted(events: Sequence[Event], screen: Screen = _SHARED_SCREEN) -> list[bytes]:
    """Each event as JSON, with secrets and lone surrogates replaced in all of its strings."""
    try:
        bodies = list(map(_encode, events))
    except UnicodeEncodeError:
        bodies = list(map(_encode_any, events))
    for index, rules in screen.suspects(bodies):
        fields = msgspec.json.decode(bodies[index])
        cleaned = redacted_fields(fields, rules)
        if cleaned != fields:
            bodies[index] = _encode(cleaned)
    return bodies


def _encode_any(event: Event) -> bytes:
    try:
        return _encode(event)
    except UnicodeEncodeError:
        return _encode(redacted_fields(msgspec.to_builtins(event), RULES))


def _called_for(text: str) -> list[Rule]:
    folded = _fold(text)
    return [
        rule
        for rule in RULES
        if any(map((folded if rule.any_case else text).__contains__, rule.keywords))
    ]


@cache
def _pattern_sets() -> tuple[Any, Any]:
    """The RE2 sets that say which near rules, and which far ones, apply to a body."""
    import re2

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.never_capture = True
    options.max_mem = SCREEN_MEMORY_BYTES
    near, far = re2.Set.SearchSet(options), re2.Set.SearchSet(options)
    for rule in RULES:
        (far if rule.far else near).Add(rule.screen())
    near.Add(NAMED_VALUE)
    near.Compile()
    far.Compile()
    return near, far


def redacted_fields(value: Any, rules: Sequence[Rule], field: str = "") -> Any:
    """Decoded JSON, with the secrets replaced in all of its strings."""
    if isinstance(value, str):
        cleaned = redact(_without_surrogates(value), rules)
        if field in _IDENTIFIERS:
            return _unguessable(
                cleaned if cleaned == value else f"{cleaned}#{_digest(value, cleaned)}"
            )
        return _under_name(field, cleaned)
    if isinstance(value, dict):
        return {
            _redacted_name(name): redacted_fields(item, rules, str(name))
            for name, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [redacted_fields(item, rules, field) for item in value]
    return value


@lru_cache(maxsize=1024, typed=True)
def _redacted_name(name: Any) -> Any:
    return redacted_fields(name, RULES, "key")


def _under_name(name: str, value: str) -> str:
    """In a mapping such as `{"password": ...}`, only the name shows that the value is secret."""
    if may_label(name):
        opening = f'{name}: "'
        redacted = redact(f'{opening}{value}"').removeprefix(opening)
        if redacted.startswith(MARKER_START) and not value.startswith(MARKER_START):
            return redacted[: redacted.index("]") + 1]
    return value


def _without_surrogates(text: str) -> str:
    if text.isascii():
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _digest(identifier: str, cleaned: str) -> str:
    """Keeps identifiers apart that differ only in what was replaced."""
    digest = sha256(identifier.encode(errors="surrogatepass")).hexdigest()
    secrets = [identifier[start:end] for start, end, _ in find_secrets(identifier)]
    is_generated = all(
        re.fullmatch(GENERATED_SHAPE, secret) and is_random(secret) for secret in secrets
    )
    # `_unguessable` cuts only a digest of 16 digits.
    return digest[: 20 if is_generated and re.search(_CHOSEN_MARKER, cleaned) else 16]


def _unguessable(identifier: str) -> str:
    """Of the digest of what a person chose, too little stays to confirm a guess at it."""
    if MARKER_START not in identifier:
        return identifier
    chosen = rf"(?s)({_CHOSEN_MARKER}.*#[0-9a-f]{{2}})[0-9a-f]{{14}}$"
    return re.sub(chosen, r"\1", identifier)


def find_secrets(text: str, rules: Sequence[Rule] = RULES) -> list[tuple[int, int, str]]:
    """The start, end and kind of each secret. They may overlap."""
    folded = _fold(text)
    return [
        (start, end, rule.kind)
        for rule in rules
        for keyword in rule.keywords
        if keyword in (folded if rule.any_case else text)
        for start, end in _find(rule, keyword, text, folded)
        if not _is_in_marker(text, start)
    ]


def _replace(text: str, rules: Sequence[Rule]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end, kind in sorted(find_secrets(text, rules), key=lambda secret: secret[0]):
        if start >= done:
            pieces += text[done:start], _marker(kind, text[start:end])
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _is_in_marker(text: str, at: int) -> bool:
    opening = text.rfind(MARKER_START, max(0, at - 64), at + len(MARKER_START))
    return opening >= 0 and bool(re.fullmatch(r"[\w:, -]*", text[opening + 1 : at]))


def _marker(kind: str, secret: str) -> str:
    if kind == "private" and not is_closed(secret):
        return f"{UNCLOSED_PRIVATE}, {len(secret)} characters to the end]"
    return f"{MARKER_START}{kind}]"


def _find(rule: Rule, keyword: str, text: str, folded: str) -> Iterator[tuple[int, int]]:
    searched = folded if rule.any_case else text
    follows = re.compile(rule.follows, re.ASCII).match
    at = searched.find(keyword)
    while at >= 0:
        resume = at + len(keyword)
        is_marker = text.endswith(MARKER_START, 0, at)
        if (
            not is_marker
            and (found := follows(searched, resume))
            and (span := rule.locate(text, at, found))
        ):
            spans = span if isinstance(span, list) else [span]
            yield from spans
            if spans[0][0] <= found.end():  # Or another keyword may stand before the secret.
                resume = max(resume, spans[0][1])
        at = searched.find(keyword, resume)


def _fold(text: str) -> str:
    """Lower case with every character in its place, which `str.lower` does not promise."""
    return text.replace("İ", "i").lower()
