"""The start of an input, from which a source tells whether the input is its own."""

import re
from codecs import BOM_UTF8
from functools import cached_property
from typing import Any

from ledger.sources.decoding import ANYTHING, NO_BREAK_SPACE, UNREADABLE, decode
from ledger.sources.inputs import Input

HEAD_BYTES = 64 * 1024
SAMPLED_LINES = 10
MAX_SAMPLED_BYTES = 32 * 2**20


class Sample:
    """`head` is the first bytes, without a BOM, leading space or no-break spaces."""

    def __init__(self, input: Input) -> None:
        self.input = input
        with input.open() as stream:
            head = stream.read(HEAD_BYTES).removeprefix(BOM_UTF8)
        self.head = head.replace(NO_BREAK_SPACE.encode(), b" ").lstrip()

    @cached_property
    def records(self) -> list[dict[str, Any]]:
        """The objects on the first lines, if the input looks like JSON Lines."""
        starts = [line.lstrip()[:1] for line in self.head.split(b"\n", SAMPLED_LINES * 2)]
        if starts[0] != b"{" and starts.count(b"{") * 2 < len(starts) - starts.count(b""):
            return []
        if re.match(rb"\[\s*\{|\{\s*\n", self.head):
            return []
        records: list[dict[str, Any]] = []
        left_bytes = MAX_SAMPLED_BYTES
        with self.input.open() as stream:
            for _ in range(SAMPLED_LINES * 10):
                line = stream.readline(left_bytes)
                left_bytes -= len(line)
                if not line or len(records) == SAMPLED_LINES:
                    break
                try:
                    record = decode(line, ANYTHING)
                except UNREADABLE:
                    continue
                if isinstance(record, dict):
                    records.append(record)
        return records

    def has_keys(self, *keys: str) -> bool:
        """Whether the input starts as JSON, and each of these object keys is in its head."""
        return self.head.startswith((b"{", b"[")) and all(
            re.search(rb'"%s"\s*:' % key.encode(), self.head) for key in keys
        )
