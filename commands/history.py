"""Commands that compare history, undo it and erase from it."""

from collections.abc import Callable, Iterator
from difflib import unified_diff
from typing import TYPE_CHECKING, Annotated

from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.output import confirm, note, present
from ledger.commands.parameters import Argument, Option
from ledger.commands.read_text import reason_lines
from ledger.errors import InvalidInputError
from ledger.projectors.engine.points import BeforeFirstEventError
from ledger.projectors.engine.view import all_views
from ledger.text.formats import counted, minute, one_line, short, table

if TYPE_CHECKING:
    from ledger.memory.audit.diff import ViewChange
    from ledger.memory.audit.erase import Erasure
    from ledger.memory.audit.marks import Mark
    from ledger.memory.audit.revert import Switch
    from ledger.memory.audit.secrets import SecretsErasure
    from ledger.pipeline.comparison import RunComparison
    from ledger.pipeline.outcomes import RunOutput, Side

CHANGES_IN_PREVIEW = 15
FILES_IN_PREVIEW = 5
LEAKS_IN_PREVIEW = 20
_SIGNS = {"added": "+", "changed": "~", "retired": "-"}
_ERASURE_REASONS = {
    "named": "What you asked for. Each event goes whole:",
    "source": "The turns that the fact quotes, and those that say it word for word:",
    "copy": "Copies of what goes:",
    "derived": "Derived from an event that goes, so they may repeat any part of it:",
    "about": "Decisions and other records about items that go:",
    "title": "Titles that may repeat what goes. The rest of each conversation or note stays:",
    "leftover": "Records of repos, files, runs and studies of which nothing else is left:",
}
_OUT_OF_REACH = (
    "Out of reach: backups, exports, freed disk blocks, agents that have already read it, and "
    "peers until they sync. A key that leaked still needs rotating."
)


def mark(
    name: Annotated[str | None, Argument(help="Without a name, the marks are listed.")] = None,
    move: Annotated[bool, Option("--move", help="Move a mark that exists.")] = False,
    at: options.At = None,
    as_json: options.AsJson = False,
) -> None:
    """Name this point in history, for `--at`, `diff` and `rollback`.

    Example: `ledger mark before-import`
    """
    if name is None:
        present(Ledger().marks(at=at), as_json, _marks)
    else:
        id = Ledger().mark(name, at=at, move=move)
        present({"name": name, "id": id}, as_json, lambda _: f"Marked {name} ({id}).")


def diff(
    view: Annotated[str, Argument(help="Any view that `ledger project` lists, or a run.")],
    name: Annotated[
        str | None, Argument(help="Which document, if the view has several; or a second run.")
    ] = None,
    start: Annotated[
        str | None,
        Option("--from", metavar="POINT", help="The earlier point: a mark, event id, run or time."),
    ] = None,
    end: Annotated[
        str | None,
        Option("--to", "--at", metavar="POINT", help="The later point. By default, now."),
    ] = None,
    repo: options.Repo = None,
    agent: options.Agent = None,
    only_global: options.Global = False,
    all_repos: options.AllRepos = False,
    since: options.Since = None,
    until: options.Until = None,
    as_json: options.AsJson = False,
) -> None:
    """Show what a view gained, changed and lost between two points, and why.

    Given two runs, it compares what they built; given one, that run with what it replaced, or
    with what adopting it would replace now.

    Example: `ledger diff bootstrap --from "2 days ago"`
    """
    if start is None:
        if view.lower() in all_views():
            raise InvalidInputError(f"Say since when to compare {view}.", "Add --from POINT.")
        options.refuse(
            "A comparison of runs",
            {"--to": end, "--agent": agent, "--global": only_global}
            | {"--since": since, "--until": until},
            "To compare a view, name it and add --from POINT.",
        )
        present(Ledger().compare_runs(view, name, repo=repo), as_json, _render_comparison)
        return
    changes = Ledger().diff(
        view,
        start,
        end,
        repo=options.scope(repo, only_global, all_repos),
        agent=agent and options.agent_name(agent),
        only_global=only_global,
        name=name,
        since=since,
        until=until,
    )
    present(changes, as_json, render_changes)


def revert(
    id: Annotated[str, Argument(help="An event, run, fact or session; or an earlier revert.")],
    reason: options.Reason = "",
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    as_json: options.AsJson = False,
) -> None:
    """Undo an event or a whole run, with all that was derived from it.

    Nothing is deleted, and the revert can itself be reverted.

    Example: `ledger revert rb1zztq4 --reason "imported the wrong folder"`
    """
    result = Ledger().revert(id, reason=reason, dry_run=dry_run, confirm=_asking(yes))
    present(result, as_json, _switched)


def rollback(
    point: Annotated[str, Argument(help="A mark, event id, run or time.")],
    reason: options.Reason = "",
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    as_json: options.AsJson = False,
) -> None:
    """Return every view to how it was at a point.

    Nothing is deleted, and the rollback can be reverted. What was erased stays erased.

    Example: `ledger rollback before-import`
    """
    try:
        result = Ledger().rollback(point, reason=reason, dry_run=dry_run, confirm=_asking(yes))
    except BeforeFirstEventError as error:
        hint = "Name a later point; `ledger project milestones` lists some."
        raise BeforeFirstEventError(error.message, hint) from None
    present(result, as_json, _switched)


def erase(
    target: Annotated[
        str | None,
        Argument(help="An event, fact, session or run; an ingested path; or a source's name."),
    ] = None,
    matching: Annotated[
        str | None, Option(metavar="TEXT", help="Every event that holds this text, in any case.")
    ] = None,
    repo: Annotated[
        str | None,
        Option("--repo", metavar="REPO", help="All of one repo: a checkout, or a repo's name."),
    ] = None,
    until: Annotated[
        str | None, Option(metavar="TIME", help="All that happened by then, that day included.")
    ] = None,
    secrets: Annotated[
        bool, Option("--secrets", help="Only the secrets that today's rules find. The rest stays.")
    ] = False,
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    as_json: options.AsJson = False,
) -> None:
    """Remove content for good: from the log, all that was derived from it, and every view.

    Given several selectors, it erases what meets them all.

    Example: `ledger erase --matching "the secret text"`
    """

    def ask(plan: "Erasure") -> None:
        note(_erasure_preview(plan))
        confirm("This cannot be undone. Erase?", yes)

    def ask_about_secrets(plan: "SecretsErasure") -> None:
        note(_secrets_preview(plan))
        confirm("This cannot be undone. Erase them?", yes)

    if secrets:
        if any(given is not None for given in (target, matching, repo, until)):
            raise InvalidInputError("--secrets covers the whole log.", "Give it on its own.")
        found = Ledger().erase_secrets(dry_run=dry_run, confirm=ask_about_secrets)
        present(found, as_json, _secrets_erased)
        return
    result = Ledger().erase(
        target, matching=matching, repo=repo, until=until, dry_run=dry_run, confirm=ask
    )
    present(result, as_json, _erased)


def render_changes(changes: list["ViewChange"]) -> str:
    return "\n".join(line for change in changes for line in _change(change)) or "No changes."


def _change(change: "ViewChange") -> Iterator[str]:
    before, after = change.before, change.after
    item = after or before
    assert item
    state = "".join(f" ({' -> '.join(steps)})" for steps in change.moves)
    yield f"{_SIGNS[change.change]} [{short(change.id)}]{state} {one_line(item.text)}"
    if before and after and before.text != after.text:
        yield f"    was: {one_line(before.text)}"
    for cause in change.causes:
        yield from (f"    {line}" for line in reason_lines(cause, one_line(item.text)))


def _marks(marks: list["Mark"]) -> str:
    rows = ([m.name, minute(m.recorded), f"{sum(m.frontier.values()):,}", m.by] for m in marks)
    return table(["MARK", "MADE (UTC)", "EVENTS", "BY"], rows) if marks else "No marks."


def _asking(yes: bool) -> Callable[["Switch"], None]:
    def ask(effect: "Switch") -> None:
        note(_switch_preview(effect))
        confirm("Go ahead?", yes)

    return ask


def _switch_preview(effect: "Switch") -> str:
    sides = {"reverts": effect.reverted, "restores": effect.restored}
    lines = [f"This {verb} {_events(counts)}." for verb, counts in sides.items() if counts]
    if effect.facts:
        lines += ["Facts:", render_changes(effect.facts[:CHANGES_IN_PREVIEW])]
    if len(effect.facts) > CHANGES_IN_PREVIEW:
        lines.append(f"and {len(effect.facts) - CHANGES_IN_PREVIEW:,} more")
    return "\n".join(lines)


def _switched(effect: "Switch") -> str:
    if effect.id:
        return f"Done. `ledger revert {effect.id}` undoes it."
    return _switch_preview(effect) or "Nothing has changed since then."


def _erasure_preview(plan: "Erasure") -> str:
    lines = [f"This erases {_events(plan.erased)}."]
    for group in plan.groups:
        lines += [_ERASURE_REASONS[group.reason], *(f"  {sample}" for sample in group.samples)]
        if group.count > len(group.samples):
            lines.append(f"  and {group.count - len(group.samples):,} more")
    if plan.quarantined:
        lines.append(f"It also deletes {counted(plan.quarantined, 'quarantined file')}.")
    if plan.source_files:
        lines.append("The original files are not changed:")
        lines += [f"  {path}" for path in plan.source_files[:FILES_IN_PREVIEW]]
    if len(plan.source_files) > FILES_IN_PREVIEW:
        lines.append(f"  and {len(plan.source_files) - FILES_IN_PREVIEW:,} more")
    return "\n".join([*lines, _OUT_OF_REACH])


def _erased(plan: "Erasure") -> str:
    if plan.id:
        return f"Erased {counted(sum(plan.erased.values()), 'event')} ({plan.id})."
    return _erasure_preview(plan) if plan.erased else "Nothing matches, so nothing was erased."


def _secrets_preview(plan: "SecretsErasure") -> str:
    rows = ([leak.id, leak.type, ", ".join(leak.kinds)] for leak in plan.leaks[:LEAKS_IN_PREVIEW])
    lines = [
        f"This replaces the secrets in {counted(len(plan.leaks), 'event')} with markers:",
        table(["EVENT", "TYPE", "KIND"], rows),
    ]
    if len(plan.leaks) > LEAKS_IN_PREVIEW:
        lines.append(f"and {len(plan.leaks) - LEAKS_IN_PREVIEW:,} more, which --json lists")
    if plan.dropped:
        lines.append(f"Reverted events are erased whole: {plan.dropped:,} of these.")
    return "\n".join([*lines, "The original transcripts are not changed.", _OUT_OF_REACH])


def _secrets_erased(plan: "SecretsErasure") -> str:
    if plan.id:
        return f"Erased the secrets in {counted(len(plan.leaks), 'event')} ({plan.id})."
    return _secrets_preview(plan) if plan.leaks else "The rules find no secret in the log."


def _events(counts: dict[str, int]) -> str:
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.items())
    return f"{counted(sum(counts.values()), 'event')} ({kinds})"


CHANGES_SHOWN = 20
LINE_CHARS = 200

_MEASURES: dict[str, Callable[["Side"], object]] = {
    "made by": lambda side: ", ".join(side.models) or "-",
    "items": lambda side: f"{side.entries:,}",
    "tokens in": lambda side: f"{side.input_tokens:,}",
    "tokens out": lambda side: f"{side.output_tokens:,}",
    "model time": lambda side: f"{side.duration_ms / 1000:,.1f} s",
    "failed": lambda side: side.failed,
    "facts without evidence": lambda side: side.dropped,
    "like facts you approved": lambda side: side.approved,
    "like facts you rejected": lambda side: side.rejected,
}


def _render_comparison(comparison: "RunComparison") -> str:
    sides = comparison.before, comparison.after
    measures = table(
        ["", *(side.run or "before" for side in sides)],
        ([name, *map(measure, sides)] for name, measure in _MEASURES.items()),
    )
    totals = (
        f"{len(comparison.gained):,} gained, {len(comparison.lost):,} lost, "
        f"{len(comparison.reworded):,} reworded, {comparison.unchanged:,} unchanged."
    )
    return "\n".join([*_changes(comparison), measures, "", totals])


def _changes(comparison: "RunComparison") -> Iterator[str]:
    def head(sign: str, entry: "RunOutput") -> str:
        verdict = comparison.verdicts.get(entry.id)
        return f"{sign} [{short(entry.id)}] {entry.kind}{f' (you {verdict} it)' * bool(verdict)}:"

    def foremost(entry: "RunOutput") -> tuple[bool, bool]:
        return entry.id not in comparison.verdicts, entry.kind not in ("fact", "lesson")

    for sign, entries in (("+", comparison.gained), ("-", comparison.lost)):
        for entry in sorted(entries, key=foremost)[:CHANGES_SHOWN]:
            yield f"{head(sign, entry)} {one_line(entry.text, LINE_CHARS)}"
        yield from _rest(len(entries))
    for pair in sorted(comparison.reworded, key=lambda pair: foremost(pair.before))[:CHANGES_SHOWN]:
        yield head("~", pair.after)
        _, _, *lines = unified_diff(pair.before.text.split("\n"), pair.after.text.split("\n"), n=0)
        for line in (line for line in lines if line[0] != "@" and line[1:].strip()):
            text = one_line(line[1:].removeprefix("- "), LINE_CHARS)
            yield f"    {'was' if line[0] == '-' else 'now'}: {text}"
    yield from _rest(len(comparison.reworded))


def _rest(count: int) -> Iterator[str]:
    if count > CHANGES_SHOWN:
        yield f"  and {count - CHANGES_SHOWN:,} more; --json lists all."
    if count:
        yield ""
