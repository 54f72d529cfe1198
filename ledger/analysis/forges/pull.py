"""Records a forge's issues, asking only for what changed since the last time."""

from datetime import timedelta

from msgspec import Struct

from ledger.analysis.forges import addresses, api
from ledger.analysis.forges.addresses import Address
from ledger.analysis.forges.connection import Connection
from ledger.analysis.forges.issue_events import Recorded, sources
from ledger.errors import InvalidInputError
from ledger.projectors.briefing import repo_names
from ledger.schemas.issues import Forge, IssuesPulled
from ledger.store import Run, Store, scopes

OVERLAP = timedelta(minutes=2)
"""The next pull starts this much before this one did, since a forge's lists can lag."""


class PulledProject(Struct):
    """`fetched` counts the issues that the forge sent, and `open` those now open."""

    project: str
    repo: str
    fetched: int = 0
    new: int = 0
    changed: int = 0
    gone: int = 0
    open: int = 0


class Pulled(Struct, frozen=True):
    """`run` is None if there was nothing to record."""

    run: str | None
    projects: list[PulledProject]


def pull_issues(
    store: Store,
    where: scopes.Repo = scopes.HERE,
    *,
    repo: scopes.Repo | None = None,
    forge: Forge | None = None,
    token_env: str | None = None,
    full: bool = False,
) -> Pulled:
    """Record the issues at `where`: the URL of a repo or organisation, a checkout or a repo's name.

    `repo` files them under another repo, as for a mirror. `full` reads every issue again, which
    also notices those that were deleted. The token comes from the environment.
    """
    with store.read() as reading:
        names, known = repo_names(reading), sources(reading)
    address = addresses.locate(where, names, known, forge)
    if repo is not None and address.is_owner:
        raise InvalidInputError(f"--repo is for one repo, and {address} is an organisation.")
    filed_under = scopes.resolve(repo, names, create=True)
    earlier = {source.project: source for source in known}
    run = store.run("issues pull", [str(address)])
    projects = []
    with Connection(address, addresses.token_for(address, where, token_env)) as connection:
        for path in api.repositories(connection):
            one = addresses.parse(f"{address.server}/{path}", address.forge, known)
            last = earlier.get(one.project)
            report = PulledProject(one.project, filed_under or (last.repo if last else one.project))
            _pull(store, run, connection, one, report, None if full else last)
            projects.append(report)
    if run.started:
        store.refresh()
    return Pulled(run.id if run.started else None, projects)


def _pull(
    store: Store,
    run: Run,
    connection: Connection,
    address: Address,
    report: PulledProject,
    last: IssuesPulled | None,
) -> None:
    with store.read() as reading:
        recorded = Recorded(reading, address)
    before, seen = set(recorded.issues), set[int]()
    tracker = api.Tracker(connection, address.path)
    since = last.through if last else None
    for page in tracker.issues(since):
        changes = recorded.changes(page)
        run.append(changes)
        seen.update(issue.number for issue in page)
        report.changed += sum(change.number in before for change in changes)
    if since is None:
        missing = (n for n in before - seen if recorded.issues[n].state != "gone")
        report.gone = len(run.append(recorded.losses(n for n in missing if not tracker.issue(n))))
    report.fetched, report.new = len(seen), len(recorded.issues) - len(before)
    report.open = sum(issue.state == "open" for issue in recorded.issues.values())
    # Last of all: a pull that is cut short keeps what it read, and the next one covers the rest.
    is_same = last and (last.repo, last.server) == (report.repo, address.server)
    if report.new or report.changed or not is_same:
        through = connection.opened and connection.opened - OVERLAP
        place = (address.forge, address.server, address.path)
        run.append([IssuesPulled(address.project, report.repo, *place, through)])
