"""Takes secrets out of text and events before they are stored."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from hashlib import sha256
from typing import Any

import msgspec

from ledger.log.secret_rules import RULES, SPAN_RULES, Rule
from ledger.log.secret_values import MARKER_START, NAME_PARTS
from ledger.schemas.base import Event

SCREEN_FROM_BYTES = 16_384
SCREEN_MEMORY_BYTES = 64 << 20
MAX_PASSES = 4

_IDENTIFIERS = frozenset(("key", "ref", "session", "parent"))
_encode = msgspec.json.Encoder().encode


class Screen:
    """Picks out the encoded events that may hold a secret, so that the rest are never decoded.

    Until it has seen `SCREEN_FROM_BYTES`, looking for each keyword is quicker than starting RE2.
    """

    def __init__(self) -> None:
        self._seen_bytes = 0

    def suspects(self, bodies: list[bytes]) -> Iterator[tuple[int, Sequence[Rule]]]:
        """The index of each such body, with the rules that may find its secret."""
        batch = b"\n".join(bodies)
        self._seen_bytes += len(batch)
        if self._seen_bytes < SCREEN_FROM_BYTES:
            if rules := _called_for(batch.decode()):
                yield from ((index, rules) for index in range(len(bodies)))
            return
        any_rule, each_rule = _patterns()
        index = start = 0
        while hit := any_rule.search(batch, start):
            index += batch.count(b"\n", start, hit.start())
            matching = sorted(each_rule.Match(bodies[index]) or range(len(RULES)))
            yield index, [RULES[number] for number in matching]
            start = batch.find(b"\n", hit.start()) + 1
            index += 1
            if not start:
                return


_SHARED_SCREEN = Screen()


def redact(text: str) -> str:
    """Replace each secret with a marker such as `[redacted:jwt]`, and keep all else."""
    return _redact(text, RULES)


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
        cleaned = _clean(fields, rules)
        if cleaned != fields:
            bodies[index] = _encode(cleaned)
    return bodies


def _encode_any(event: Event) -> bytes:
    try:
        return _encode(event)
    except UnicodeEncodeError:
        return _encode(_clean(msgspec.to_builtins(event), RULES))


def _called_for(text: str) -> list[Rule]:
    folded = _fold(text)
    return [
        rule
        for rule in RULES
        if any(map((folded if rule.any_case else text).__contains__, rule.keywords))
    ]


@cache
def _patterns() -> tuple[Any, Any]:
    """One pattern that finds the next place where any rule applies, and a set that says which."""
    import re2

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.never_capture = True
    options.max_mem = SCREEN_MEMORY_BYTES
    options.never_nl = True  # No match runs on into the next event.
    patterns = [rule.screen() for rule in RULES]
    each_rule = re2.Set.SearchSet(options)
    for pattern in patterns:
        each_rule.Add(pattern)
    each_rule.Compile()
    return re2.compile(b"|".join(patterns), options), each_rule


def _clean(value: Any, rules: Sequence[Rule], field: str = "") -> Any:
    if isinstance(value, str):
        cleaned = _redact(_without_surrogates(value), rules)
        if field in _IDENTIFIERS:
            return cleaned if cleaned == value else f"{cleaned}#{_digest(value)}"
        return _under_name(field, cleaned)
    if isinstance(value, dict):
        return {
            _clean(name, rules, "key"): _clean(item, rules, str(name))
            for name, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_clean(item, rules, field) for item in value]
    return value


def _under_name(name: str, value: str) -> str:
    """In a mapping such as `{"password": ...}`, only the name shows that the value is secret."""
    if any(part in name.lower() for part in NAME_PARTS):
        opening = f'{name}: "'
        redacted = redact(f'{opening}{value}"').removeprefix(opening)
        if redacted.startswith(MARKER_START) and not value.startswith(MARKER_START):
            return redacted[: redacted.index("]") + 1]
    return value


def _without_surrogates(text: str) -> str:
    if text.isascii():
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _digest(identifier: str) -> str:
    """Keeps identifiers apart that differ only in what was replaced."""
    return sha256(identifier.encode(errors="surrogatepass")).hexdigest()[:16]


def _redact(text: str, rules: Sequence[Rule]) -> str:
    # A marker can bring the secret beside it to the start of a word, so look again.
    for _ in range(MAX_PASSES):
        redacted = _replace(text, rules)
        if redacted == text:
            break
        text, rules = redacted, RULES
    return text


def _replace(text: str, rules: Sequence[Rule]) -> str:
    folded = _fold(text)
    secrets = [
        (start, end, rule.kind)
        for rule in rules
        for keyword in rule.keywords
        if keyword in (folded if rule.any_case else text)
        for start, end in _find(rule, keyword, text, folded)
    ]
    pieces: list[str] = []
    done = 0
    for start, end, kind in sorted(secrets, key=lambda secret: secret[0]):
        if start >= done:
            pieces += text[done:start], MARKER_START, kind, "]"
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _find(rule: Rule, keyword: str, text: str, folded: str) -> Iterator[tuple[int, int]]:
    searched = folded if rule.any_case else text
    follows = re.compile(rule.follows, re.ASCII).match
    at = searched.find(keyword)
    while at >= 0:
        resume = at + len(keyword)
        if (found := follows(searched, resume)) and (span := rule.locate(text, at, found)):
            yield span
            resume = max(resume, span[1])
        at = searched.find(keyword, resume)


def _fold(text: str) -> str:
    """Lower case with every character in its place, which `str.lower` does not promise."""
    return text.encode("ascii", "replace").lower().decode()
