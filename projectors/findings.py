"""What the analyzers found, for people, pull requests and code scanners."""

import json
import re
from collections.abc import Callable
from datetime import datetime
from itertools import groupby
from urllib.parse import quote

from msgspec import Struct, structs

from ledger.errors import InvalidInputError
from ledger.projectors.engine.reader import Reading
from ledger.projectors.engine.view import Item, Selection, View
from ledger.text.formats import counted, one_line, short
from ledger.text.markdown import escaped

STATUSES = ("open", "resolved", "dismissed", "all")
OBSERVATIONS_SHOWN = 8
CITATIONS_SHOWN = 3
QUOTE_CHARS = 160
SCREEN_LINES = 57
"""With the hint and the summary below it, a report then has 60."""

_SEVERITIES = ("high", "medium", "low")
_SARIF_LEVELS = {"high": "error", "medium": "warning", "low": "note"}


class FindingQuote(Struct, frozen=True):
    """`ref` names the event quoted. It is None for what was seen in the checkout."""

    quote: str
    ref: str | None = None


class FindingRow(Struct, frozen=True):
    id: str
    kind: str
    rule: str
    title: str
    path: str | None
    line: int | None
    severity: str
    action: str
    evidence: list[FindingQuote]
    seconds: float | None
    tokens: int | None
    occurrences: int
    draft: str
    status: str
    confirmed: bool
    repo: str | None
    first_seen: datetime
    updated: datetime

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path or ""

    @property
    def cost(self) -> str:
        time = duration(self.seconds) if self.seconds else ""
        tokens = counted(self.tokens, "token") if self.tokens else ""
        return ", ".join(filter(None, [time, tokens]))


_Kinds = list[tuple[str, list[FindingRow]]]


def duration(seconds: float) -> str:
    """Format seconds as seconds, minutes or hours."""
    if seconds < 90:
        return f"{seconds:.2g} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"


def load(reading: Reading, selection: Selection) -> list[FindingRow]:
    """By kind, and worst first within each. `name` picks a kind, and `limit` applies to each.

    Those of `diff` describe one change and are no backlog, so they are listed only by name.
    """
    if selection.status not in (None, *STATUSES):
        raise InvalidInputError(
            f"A finding cannot be {selection.status!r}.", f"Try: {', '.join(STATUSES)}."
        )
    return reading.fetch(
        FindingRow,
        """
        SELECT *, row_number() OVER (
                   PARTITION BY kind
                   ORDER BY list_position(['high', 'medium', 'low'], severity), score DESC,
                            seconds DESC, tokens DESC, path, line, id
               ) AS rank
        FROM findings
        WHERE if($only_global, repo IS NULL, repo IS NOT DISTINCT FROM coalesce($repo, repo))
          AND coalesce($status, 'open') IN (status, 'all')
          AND coalesce(kind = $name, kind <> 'diff')
          AND coalesce(resolved >= $since, true) AND first_seen <= coalesce($until, first_seen)
        QUALIFY rank <= coalesce($limit, rank)
        ORDER BY kind, rank
        """,
        **structs.asdict(selection),
    )


def render(findings: list[FindingRow]) -> str:
    if not findings:
        return "No findings. `ledger analyze` looks for them."
    return _as_text(_by_kind(findings), len(findings), _in_full)


def highlights(findings: list[FindingRow], *, in_full: bool) -> tuple[str, bool]:
    """As many of each kind's worst as fit a screen, and whether nothing had to be left out.

    Unless `in_full`, evidence and next steps are the first to make room.
    """
    kinds = sorted(_by_kind(findings), key=lambda kind: _SEVERITIES.index(kind[1][0].severity))
    whole = _as_text(kinds, SCREEN_LINES, _in_full)
    if len(findings) == 1 or whole.count("\n") < SCREEN_LINES:
        return whole, True
    form = _in_full if in_full else _in_brief
    each = 1
    while each < len(findings) and _as_text(kinds, each + 1, form).count("\n") < SCREEN_LINES:
        each += 1
    return _as_text(kinds, each, form), False


def markdown(findings: list[FindingRow]) -> str:
    lines = ["# Findings", *([] if findings else ["", "None."])]
    for kind, group in _by_kind(findings):
        lines += ["", f"## {kind}", ""]
        for finding in group:
            about = [_code(finding.place), *_labels(finding), _code(short(finding.id))]
            lines.append(f"- **{escaped(finding.title)}** ({', '.join(filter(None, about))})")
            lines += [f"  - {_code(quote)}" for quote in _quotes(finding)]
            lines.append(f"  - Next: {escaped(finding.action)}")
            if finding.draft:
                fence = _ticks(finding.draft, at_least=3)
                block = [fence, *finding.draft.splitlines(), fence]
                lines += ["", *(f"  {line}" for line in block), ""]
    return "\n".join(lines)


def sarif(findings: list[FindingRow]) -> str:
    """SARIF 2.1.0. A scanner takes a finding that is absent as fixed, so resolved ones are."""
    present = [finding for finding in findings if finding.status != "resolved"]
    rules = [{"id": id} for id in sorted({f"{f.kind}/{f.rule}" for f in present})]
    run = {
        "tool": {"driver": {"name": "ledger", "rules": rules}},
        "results": [_as_result(finding) for finding in present],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2)


def _as_result(finding: FindingRow) -> dict[str, object]:
    text = "\n".join([finding.title, *_quotes(finding), finding.action])
    result: dict[str, object] = {
        "ruleId": f"{finding.kind}/{finding.rule}",
        "level": _SARIF_LEVELS[finding.severity],
        # Square brackets would make a link.
        "message": {"text": re.sub(r"([\[\]])", r"\\\1", text)},
        "partialFingerprints": {"ledgerFinding/v1": finding.id},
    }
    if finding.path:
        location = {
            "artifactLocation": {"uri": quote(finding.path), "uriBaseId": "%SRCROOT%"},
            "region": {"startLine": finding.line or 1},
        }
        result["locations"] = [{"physicalLocation": location}]
    if finding.status == "dismissed":
        result["suppressions"] = [{"kind": "external"}]
    return result


def _by_kind(findings: list[FindingRow]) -> _Kinds:
    return [(kind, list(group)) for kind, group in groupby(findings, lambda f: f.kind)]


def _labels(finding: FindingRow) -> list[str]:
    status = "" if finding.status == "open" else finding.status
    return list(filter(None, [finding.severity, status, finding.cost]))


def _quotes(finding: FindingRow) -> list[str]:
    observed = [each.quote for each in finding.evidence if each.ref is None]
    cited = dict.fromkeys(each.quote for each in finding.evidence if each.ref and each.quote)
    if more := observed[OBSERVATIONS_SHOWN:]:
        observed[OBSERVATIONS_SHOWN:] = [f"and {len(more):,} more"]
    return [one_line(quote, QUOTE_CHARS) for quote in observed + list(cited)[:CITATIONS_SHOWN]]


def _as_text(kinds: _Kinds, each: int, form: Callable[[FindingRow], str]) -> str:
    sections = []
    for kind, group in kinds:
        cut = f"the first {each} of " if group[each:] else ""
        heading = f"{kind}: {cut}{counted(len(group), 'finding')}"
        sections.append("\n".join([heading, *map(form, group[:each])]))
    return "\n\n".join(sections)


def _in_brief(finding: FindingRow) -> str:
    about = " · ".join(filter(None, [one_line(finding.place), *_labels(finding)]))
    return f"  {short(finding.id)}  {one_line(finding.title)}\n{'':12}{about}"


def _in_full(finding: FindingRow) -> str:
    quotes = (f"| {quote}" for quote in _quotes(finding))
    draft = (f"    {line}" for line in finding.draft.splitlines())
    body = [*quotes, f"Next: {one_line(finding.action)}", *draft]
    return "\n".join(["", _in_brief(finding), *(f"{'':12}{line}" for line in body)])


def _ticks(text: str, at_least: int = 1) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    ticks, pad = _ticks(text), " " if "`" in text else ""
    return f"{ticks}{pad}{one_line(text)}{pad}{ticks}" if text else ""


FORMATS: dict[str, Callable[[list[FindingRow]], str]] = {"markdown": markdown, "sarif": sarif}

VIEW = View(
    "What the analyzers found, by kind and worst first",
    load,
    render,
    items=lambda findings: (Item(f.id, f.title, f.severity) for f in findings),
    formats=FORMATS,
    takes=("name", "since", "until", "status", "limit"),
)
