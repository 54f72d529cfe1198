"""How items under review, and decisions on them, read."""

from typing import TYPE_CHECKING

from ledger.text.formats import counted, day, one_line, short

if TYPE_CHECKING:
    from ledger.memory.facts.decisions import DecisionResult
    from ledger.memory.facts.items import ReviewItem
    from ledger.memory.facts.review import Case, Queue
    from ledger.memory.facts.side_effects import SideEffect

QUOTE_CHARS = 150
SUMMARY_CHARS = 100
EFFECTS_SHOWN = 15
_SOURCES = {
    "person": "remembered",
    "instruction": "typed by the user",
    "model": "written by a model",
    "agent": "stated by an agent",
    "import": "imported",
}


def listing(queue: "Queue") -> str:
    rest = f"\n`--drafts` adds {counted(queue.minor, 'minor draft')}." if queue.minor else ""
    if not queue.cases:
        return f"Nothing is waiting for review.{rest}"
    count = f"{queue.waiting:,} waiting"
    if len(queue.cases) < queue.waiting:
        count = f"{len(queue.cases):,} of {count}; raise --limit to see more"
    footer = f"{count}. Decide with `ledger approve`, `reject`, `deprecate` or `edit`, and an id."
    return "\n\n".join([*map(card, queue.cases), footer + rest])


def card(case: "Case") -> str:
    """The text is never cut, since an approval binds to all of it."""
    scope = " for ".join(filter(None, [case.repo_name or "global", case.agent]))
    about = [case.concern or case.status, case.category or case.kind, scope, *_provenance(case)]
    lines = [f"{short(case.id)}  {' · '.join(about)}", _indented(case.text, "  ")]
    if case.kind == "run":
        lines.append(f"  `ledger diff {case.id}` shows what approving it would change.")
    if case.concern in ("instruction", "repeated"):
        lines.append("  Approve it if it is a rule for every session, and not for one task.")
    if case.rewording:
        lines.append(_indented(f"Now worded: {case.rewording}", "  "))
    if case.freshness in ("stale", "drifting"):
        lines.append(f"  {case.freshness.capitalize()}: {one_line(case.freshness_reason or '')}")
    if case.against:
        lines.append(f"  Conflicts ({case.conflict}) with:")
        lines += (f"    {summary(rival)} ({day(rival.last_seen)})" for rival in case.against)
    for decided in case.decisions if case.concern == "contested" else ():
        words = "" if decided.text == case.text else f' "{one_line(decided.text)}"'
        reason = f": {one_line(decided.reason)}" if decided.reason else ""
        lines.append(f"  {decided.by} {decided.verdict}{words} on {day(decided.time)}{reason}")
    lines += (f"    > {one_line(cited.quote, QUOTE_CHARS)} [{cited.id}]" for cited in case.evidence)
    return "\n".join(lines)


def outcome_text(outcome: "DecisionResult") -> str:
    return "\n".join(map(summary, outcome.items))


def side_effects_text(effects: "list[SideEffect]") -> str:
    lines = [
        f"  {short(each.id)}  {each.before or 'new'} -> {each.after or 'gone'}  "
        + one_line(each.text, SUMMARY_CHARS)
        for each in effects[:EFFECTS_SHOWN]
    ]
    rest = [f"  and {len(effects) - EFFECTS_SHOWN:,} more"] if len(effects) > EFFECTS_SHOWN else []
    return "\n".join([f"This also changes {counted(len(effects), 'other fact')}:", *lines, *rest])


def summary(item: "ReviewItem") -> str:
    """An item that is active and stale is not served, which its reader must not miss."""
    stale = ", but stale" if item.status == "active" and item.freshness == "stale" else ""
    title = item.text[2:].partition("\n")[0] if item.text.startswith("# ") else item.text
    return f"{short(item.id)}  {item.status}{stale}  {one_line(title, SUMMARY_CHARS)}"


def _provenance(case: "Case") -> list[str]:
    seen = f"seen in {counted(case.conversations, 'conversation')}" if case.conversations else ""
    source = _SOURCES.get(case.origin or "", seen)
    return list(filter(None, [source, day(case.last_seen) if case.last_seen else ""]))


def _indented(text: str, margin: str) -> str:
    return margin + text.replace("\n", f"\n{margin}| ")
