"""`ledger blame`, and its text for people."""

from collections import defaultdict
from collections.abc import Iterator
from textwrap import fill
from typing import TYPE_CHECKING, Annotated

from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.output import present
from ledger.commands.parameters import Argument, Option
from ledger.projectors.work import FATES
from ledger.text.formats import counted, day, first_few, one_line, quoted, short

if TYPE_CHECKING:
    from ledger.memory.blame.blame import Blame, BlamedLine, CommitSummary, Stretch
    from ledger.memory.blame.origins import Contribution, Origin
    from ledger.memory.blame.trace import Work

WIDTH_CHARS = 100
MAX_RANGES = 8
MAX_FILES = 6
MAX_REASONS = 3
MAX_UNKNOWN_COMMITS = 5

_BASES = {
    "inferred": "probably: it is this session's commit, but no recorded edit has these lines",
    "trailer": "by the commit's trailer",
    "note": "by the commit's note",
}
_LINKS = _BASES | {"command": "it made the commit", "content": "by its edits"}


def blame(
    file: Annotated[str, Argument(metavar="FILE[:LINE or :FIRST-LAST]", help="In a git checkout.")],
    lines: Annotated[
        bool, Option("--lines", help="List each line with its commit and session.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Say which session wrote each part of a file, at what request, and why.

    Example: `ledger blame src/shop/cart.py:1-2`
    """
    found = Ledger().blame(file)
    if lines:
        present(found.lines, as_json, _render_lines)
    else:
        present(found, as_json, render_blame)


def _render_lines(lines: "list[BlamedLine]") -> str:
    width = len(str(lines[-1].line)) if lines else 0
    return "\n".join(
        f"{(it.commit or '-')[:8]:8} {short(it.session or '-'):8}"
        f"{'?' if it.basis == 'inferred' else ' '} {it.line:{width}}  {it.text}".rstrip()
        for it in lines
    )


def render_blame(found: "Blame") -> str:
    """One paragraph for each piece of work, since its lines often lie all over the file."""
    if not found.lines:
        return f"{one_line(found.path)} is empty."
    known: dict[object, list[Stretch]] = defaultdict(list)
    unknown: dict[object, list[Stretch]] = defaultdict(list)
    for it in found.stretches:
        if it.session:
            known[it.commit, it.session, it.request, it.basis].append(it)
        else:
            unknown[it.commit].append(it)
    traced = sum(line.session is not None for line in found.lines)
    parts = [f"{one_line(found.path)}: {traced:,} of {counted(len(found.lines), 'line')} traced"]
    parts += ("\n".join(_work(group)) for group in known.values())
    if unknown:
        parts.append("\n".join(_untraced(list(unknown.values()))))
    if found.lessons:
        parts.append("\n".join(["Lessons", *(_field("-", it.text, 2) for it in found.lessons)]))
    return "\n\n".join(parts)


def _work(group: "list[Stretch]") -> Iterator[str]:
    first = group[0]
    yield f"{_ranges(group).capitalize()}"
    yield _field("commit", _commit(first))
    who = f"{short(first.session or '')} {first.agent}" + (", a subagent" if first.subagent else "")
    basis = f" ({_BASES[first.basis]})" if first.basis in _BASES else ""
    yield _field("session", who + (f", {day(first.time)}" if first.time else "") + basis)
    if first.request:
        yield _field("request", f"{quoted(first.request.text)} [{first.request.event}]")
    reasons = defaultdict(list)
    for it in group:
        if it.reason:
            reasons[it.reason].append(it)
    for reason, own in sorted(reasons.items(), key=lambda pair: -_size(pair[1]))[:MAX_REASONS]:
        part = f"{_ranges(own)}: " if len(own) < len(group) else ""
        yield _field("reason", f"{part}{quoted(reason.text)} [{reason.event}]")


def _untraced(groups: "list[list[Stretch]]") -> Iterator[str]:
    yield "No recorded session is known to have written:"
    largest = sorted(groups, key=_size, reverse=True)
    for group in sorted(largest[:MAX_UNKNOWN_COMMITS], key=lambda group: group[0].first):
        absent = next(filter(None, (it.absent_session for it in group)), None)
        named = f" (it names session {one_line(absent)}, which is not here)" if absent else ""
        yield _field("-", f"{_ranges(group)}: {_commit(group[0])}{named}", 2)
    if rest := largest[MAX_UNKNOWN_COMMITS:]:
        size = counted(sum(map(_size, rest)), "line")
        yield f"  - {size} of {counted(len(rest), 'other commit')}; --lines lists them"


def render_origin(found: "Origin") -> str:
    if found.kind == "file":
        return render_blame(found)
    parts = [f"commit {_summary(found.commit)}"]
    parts += ("\n".join(_contribution(each)) for each in found.sessions)
    return "\n\n".join(parts if found.sessions else [*parts, "No recorded session is known in it."])


def _contribution(it: "Contribution") -> Iterator[str]:
    yield f"Session {short(it.session)} {it.agent} ({_LINKS[it.basis]})"
    if it.files:
        files = first_few([one_line(path) for path in it.files], MAX_FILES)
        yield _field("wrote", f"{counted(it.lines, 'line')} of {files}")
    for name, quotes in (("request", it.requests), ("reason", it.reasons)):
        yield from (_field(name, f"{quoted(said.text)} [{said.event}]") for said in quotes)


def render_work(work: "Work") -> str:
    """A session's commits, and the files whose edits did not land."""
    outcome = work.outcome
    lines = [f"Work: {FATES[outcome.fate]}" if outcome.fate else "Work"]
    for link in work.commits:
        undone = f" (reverted by {link.reverted_by[:8]})" if link.reverted_by else ""
        lines.append(_field("commit", f"{link.sha[:8]} {one_line(link.subject)}{undone}", 13))
    for fate in sorted({file.fate for file in outcome.files} - {"landed"}):
        paths = [one_line(file.path) for file in outcome.files if file.fate == fate]
        lines.append(_field(fate, first_few(paths, MAX_FILES), 13))
    return "\n".join(lines) if lines[1:] else ""


def _commit(stretch: "Stretch") -> str:
    return _summary(stretch.commit) if stretch.commit else "not committed"


def _summary(it: "CommitSummary") -> str:
    return f"{it.sha[:8]} {one_line(it.subject)} ({one_line(it.author)}, {day(it.time)})"


def _size(group: "list[Stretch]") -> int:
    return sum(it.last - it.first + 1 for it in group)


def _ranges(group: "list[Stretch]") -> str:
    spans: list[tuple[int, int]] = []
    for it in group:
        is_joined = spans and spans[-1][1] + 1 == it.first
        spans.append((spans.pop()[0] if is_joined else it.first, it.last))
    named = [f"{first}-{last}" if last > first else str(first) for first, last in spans]
    return f"{'line' if _size(group) == 1 else 'lines'} {first_few(named, MAX_RANGES)}"


def _field(name: str, text: str, width: int = 9) -> str:
    return fill(
        text,
        WIDTH_CHARS,
        initial_indent=f"  {name:{width}}",
        subsequent_indent=" " * (2 + width),
        break_long_words=False,
        break_on_hyphens=False,
    )
