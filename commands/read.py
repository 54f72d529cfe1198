"""Commands that read. Each takes `--json` and `--at`."""

from typing import Annotated

from ledger.api import Ledger
from ledger.commands import options, read_text
from ledger.commands.output import note, present
from ledger.commands.parameters import Argument, Option

Id = Annotated[
    str, Argument(help="An event, fact, session or other id, or its start; a commit; a file.")
]


def show(
    id: Id,
    context: Annotated[
        int, Option("--context", "-C", min=0, metavar="N", help="Turns on each side.")
    ] = 2,
    at: options.At = None,
    as_json: options.AsJson = False,
) -> None:
    """Print one event, fact or whole conversation.

    Example: `ledger show 3fa9c2d1`
    """
    present(Ledger().show(id, context=context, at=at), as_json, read_text.shown)


def why(
    id: Id,
    limit: options.Limit = 5,
    at: options.At = None,
    as_json: options.AsJson = False,
) -> None:
    """Trace a statement to its evidence, down to the source lines.

    Example: `ledger why 3fa9c2d1`
    """
    present(Ledger().why(id, limit=limit, at=at), as_json, read_text.explanation)


def log(
    id: Annotated[str | None, Argument(help="List only this item's events.")] = None,
    type: Annotated[
        str | None, Option("--type", metavar="TYPE", help="Only event types that start with this.")
    ] = None,
    limit: options.Limit = 50,
    since: options.Since = None,
    until: options.Until = None,
    at: options.At = None,
    as_json: options.AsJson = False,
) -> None:
    """List the latest events, or all that happened to one item.

    Example: `ledger log --type fact --limit 10`
    """
    one_more = limit and limit + 1
    entries = Ledger().events(id, type=type, limit=one_more, at=at, since=since, until=until)
    latest = entries[-limit:] if limit else entries
    present(latest, as_json, read_text.log)
    if id and len(latest) < len(entries):
        note(f"These are its latest {len(latest):,}; raise --limit to see the earlier ones.")


def sql(
    query: Annotated[str, Argument(help="One DuckDB query. SHOW TABLES lists the views.")],
    at: options.At = None,
    as_json: options.AsJson = False,
) -> None:
    """Query the views. It can change nothing, and read no file.

    Example: `ledger sql "SELECT tool, count(*) FROM tool_calls WHERE failed GROUP BY tool"`
    """
    present(Ledger().sql(query, at=at), as_json, read_text.rows)


def status(at: options.At = None, as_json: options.AsJson = False) -> None:
    """Say what the ledger holds, and whether anything needs attention.

    Example: `ledger status`
    """
    present(Ledger().status(at=at), as_json, read_text.status)
