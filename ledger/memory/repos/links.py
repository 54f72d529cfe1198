"""The links that an import or a hook's follow-up records, from the disk and from transcripts."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from ledger.memory.repos.evidence import stored_clues
from ledger.memory.repos.moves import moved
from ledger.projectors.briefing import repo_names
from ledger.projectors.engine.materialized import FOR_NAMES
from ledger.projectors.engine.reader import Reading
from ledger.schemas.base import Event
from ledger.schemas.repos import RepoLinked
from ledger.sources.repos.checkouts import (
    FOLDER_PREFIX,
    GitCheckout,
    find_checkout,
    folder_repo,
    locate,
)
from ledger.sources.repos.clues import Clues, link_folders
from ledger.sources.repos.ignored import IgnoreList, read_ignored
from ledger.sources.repos.lineage import identity, is_of, is_shared_commit
from ledger.sources.repos.names import JOINED, SPLIT, Names, visits
from ledger.store import Store, scopes

# Version 0.1 wrote a link just before the first statement that was made in a folder, and before
# the first that was made in a checkout which had gained a remote.
_PLACES = """
    WITH links AS (
        SELECT if(repo = $name, alias[5:], NULL) AS folder, if(alias = $name, repo, NULL) AS remote,
               writer, seq
        FROM live.repo_linked
        WHERE repo = $name AND alias LIKE 'dir:%' OR alias = $name AND NOT observed
    ), statements AS (
        SELECT key, writer, seq FROM live.fact_stated WHERE repo = $name AND session IS NULL
    )
    SELECT folder, NULL, key, remote
    FROM statements
    ASOF JOIN links ON links.writer = statements.writer AND links.seq < statements.seq
    UNION ALL
    SELECT cwd, session, NULL, NULL FROM live.session_recorded WHERE repo = $name
"""


def new_links(
    store: Store, checkouts: Iterable[GitCheckout], clues: Collection[Clues] = ()
) -> list[Event]:
    """What is not on record yet about `checkouts`, and about the folders that gave `clues`."""
    with store.read(materialize=FOR_NAMES) as reading:
        names = repo_names(reading)
        events = _from_transcripts(reading, clues, names)
        copies = _copies(names, IgnoreList(read_ignored(store.home)))
        for name, holders in copies.items():
            events += _shared_out(reading, name, holders, names)
        for checkout in sorted({*checkouts, *(c for found in copies.values() for c in found)}):
            links = scopes.links_for(checkout, names)
            events += (e for e in links if not (isinstance(e, RepoLinked) and e.alias in copies))
        used = reading.execute("FROM used_keys($keys)", keys=[e.key for e in events if e.key])
    taken = {key: 2**63 if withdrawn else revision for key, revision, withdrawn in used}
    return [e for e in dict.fromkeys(events) if e.revision > taken.get(e.key, -1)]


def is_news(link: RepoLinked, names: Names) -> bool:
    """A name that already leads to a remote keeps it, so linking it again would change nothing."""
    known = names.get(link.alias, link.alias)
    settled = known != link.alias and not known.startswith(FOLDER_PREFIX)
    decided = SPLIT + link.alias in names or JOINED + link.alias in names
    return not (settled or decided) and known != names.get(link.repo, link.repo)


def _from_transcripts(reading: Reading, clues: Collection[Clues], names: Names) -> list[Event]:
    """Earlier sessions are read again only if some folder is gone and has no remote yet."""
    folders = {clue.folder for clue in clues if clue.folder}
    loose = [n for n in names if n.startswith(FOLDER_PREFIX) and names[n].startswith(FOLDER_PREFIX)]
    is_open = any(not Path(name.removeprefix(FOLDER_PREFIX)).exists() for name in loose)
    has_others = (
        any(folder_repo(v.folder) not in folders for v in visits(names)) or set(loose) - folders
    )
    if is_open and has_others and any(c.origins or c.commits or c.folder in loose for c in clues):
        clues = [*clues, *stored_clues(reading)]
    # A checkout on this machine speaks for itself, and its folder may hold another one later.
    return [
        link
        for link in link_folders(clues)
        if is_news(link, names)
        and (link.alias in names or not locate(Path(link.alias.removeprefix(FOLDER_PREFIX))))
    ]


def _copies(names: Names, ignored: IgnoreList) -> dict[str, list[GitCheckout]]:
    """Each bare first commit, with the checkouts on this machine that were recorded under it."""
    found: dict[str, dict[Path, GitCheckout]] = defaultdict(dict)
    for visit in sorted(visits(names), key=lambda visit: visit.seen):
        decided = SPLIT + visit.name in names or JOINED + visit.name in names
        if is_shared_commit(visit.name) and not (decided or ignored.covers(visit.folder)):
            checkout = find_checkout(Path(visit.folder))
            if (
                checkout
                and is_of(visit, checkout)
                and visit.name == f"git:{checkout.first_commit()}"
            ):
                found[visit.name].setdefault(checkout.git_dir, checkout)
    return {name: list(checkouts.values()) for name, checkouts in found.items()}


def _shared_out(
    reading: Reading, name: str, holders: list[GitCheckout], names: Names
) -> list[Event]:
    """Give the name to its first checkout, and to each other one what was recorded there."""
    first, *others = holders
    heir = identity(first, names)
    events: list[Event] = []
    if names[name] != names.get(heir, heir):
        key = f"checkout-link:{name}>{heir}"
        events.append(RepoLinked(name, heir, "the same checkout", observed=True, key=key))
    if not (events or others):
        return []
    places = reading.execute(_PLACES, name=name)
    for _, _, statement, remote in places:
        if remote and names.get(remote) != names.get(heir, heir):
            events += moved(reading, remote, (), [statement])
    places = [row for row in places if row[0]]
    for checkout in others:
        own = [row for row in places if (at := locate(Path(row[0]))) and at[1] == checkout.git_dir]
        sessions, statements = ([row[n] for row in own if row[n]] for n in (1, 2))
        events += moved(reading, identity(checkout, names), sessions, statements) if own else []
    return events
