"""Applies analyzers' rules, to no more than has changed since they last ran."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import msgspec

from ledger.analysis.code.checkout import Checkout
from ledger.analysis.history.surveying import Head, survey
from ledger.analysis.protocol import Analyzer, Context, Finding
from ledger.log.redaction import encode_redacted


def find(
    context: Context, analyzers: dict[str, Analyzer], heads: Sequence[Head]
) -> dict[str, list[Finding]]:
    """All that each kind finds. `heads` are the sessions of the context's repo."""
    notes = survey(context, heads, [rule for one in analyzers.values() for rule in one.in_history])
    found: dict[str, list[Finding]] = {kind: [] for kind in analyzers}
    for kind, analyzer in analyzers.items():
        if analyzer.in_code and (code := context.checkout):
            compute = partial(_in_code, analyzer, code)
            found[kind] += code.cache.once(f"found-{kind}", list[Finding], code.stamp, compute)
        for rule in analyzer.in_history:
            found[kind] += rule.judge(notes[rule], context)
        if analyzer.in_change:
            found[kind] += analyzer.in_change(context)
    return found


def _in_code(analyzer: Analyzer, code: Checkout) -> list[Finding]:
    """Redacted as the log would, since they quote the checkout and are cached."""
    found: list[Any] = [finding for rule in analyzer.in_code for finding in rule(code)]
    return [msgspec.json.decode(body, type=Finding) for body in encode_redacted(found)]
