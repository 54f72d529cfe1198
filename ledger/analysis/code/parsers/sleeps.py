"""Calls that wait for a fixed time."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from ledger.analysis.code.parsers.nodes import ancestors, line
from ledger.analysis.code.parsers.source import Sleep, Symbol

_NUMBER = r"(?P<amount>\d[\d_]*(?:\.\d*)?|\.\d+)"
# The call, and the seconds in one of its units where it names none.
_CALLS = {
    "python": (
        rf"(?:\b(?:time|asyncio|trio|anyio|gevent)\.|(?<![\w.]))sleep\(\s*"
        rf"(?:{_NUMBER}|(?P<constant>[A-Z_][A-Z_\d]+))(?:\s*\*\s*(?P<times>\d{{1,9}}))?\s*\)",
        1,
    ),
    "ruby": (rf"(?<![\w.])sleep[( ]{_NUMBER}\)?", 1),
    "go": (
        rf"\btime\.Sleep\((?:{_NUMBER}\s*\*\s*)?time\.(?P<unit>\w+)(?:\s*\*\s*(?P<times>\d{{1,9}}))?\)",
        1,
    ),
    "rust": (rf"\bsleep\([\w:]*from_(?P<unit>secs|millis)\({_NUMBER}\)\)", 1),
    "java": (rf"\bThread\.sleep\({_NUMBER}L?\)", 0.001),
    "c_sharp": (rf"\b(?:Thread\.Sleep|Task\.Delay)\({_NUMBER}\)", 0.001),
    "javascript": (
        r"\bawait (?:new Promise\S* ?=> ?setTimeout\(\w+, ?"
        rf"|[\w.]*(?:sleep|delay|waitForTimeout)\(){_NUMBER}\)+",
        0.001,
    ),
}
_CALLS["typescript"] = _CALLS["javascript"]
_UNIT_SECONDS = {"Minute": 60, "Second": 1, "secs": 1, "Millisecond": 0.001, "millis": 0.001}
# A wait that polls ends early, and one in a callback stands in for slow work.
_NOT_A_FIXED_WAIT = ("string", "string_literal", "while_statement", "go_statement", "lambda")


def sleeps(language: str, root: Node, code: bytes, symbols: list[Symbol]) -> Iterator[Sleep]:
    pattern, unit_seconds = _CALLS[language]
    for match in re.finditer(pattern.encode(), code):
        parts = {name: value.decode() for name, value in match.groupdict().items() if value}
        node = root.descendant_for_byte_range(match.start(), match.start() + 1) or root
        around = [part.type for part in ancestors(node)]
        if around.count("function_definition") > 1 or any(
            kind.endswith(_NOT_A_FIXED_WAIT) for kind in around
        ):
            continue
        if "constant" in parts:
            parts["amount"] = _value(parts["constant"], code)
        unit = _UNIT_SECONDS.get(parts["unit"], 0) if "unit" in parts else unit_seconds
        amount = float(parts.get("amount", "1").replace("_", "")) * int(parts.get("times", 1))
        at = line(node)
        within = next((s.full_name for s in reversed(symbols) if s.line <= at <= s.end), "")
        yield Sleep(at, min(amount * unit, 1e9), match[0].decode(), within)


def _value(constant: str, code: bytes) -> str:
    """The number that this file sets it to, or zero."""
    setting = re.search(rf"(?m)^{constant}(?:: \w+)? = {_NUMBER}\s*$".encode(), code)
    return setting["amount"].decode() if setting else "0"
