"""`related` for the edit hook, which waits for it: one prepared file, and few imports."""

import os
from pathlib import Path
from zlib import crc32

from ledger.home import Home
from ledger.projectors.hints import hints_named
from ledger.text.formats import first_few

NAMED_COMPANIONS = 3


def after_edit(home: Home, session: str, path: str, cwd: str | None = None) -> list[str]:
    """A line on the files that nearly always change with this one, or none.

    A conversation hears of a file once, and not at all if it has edited that file already.
    """
    folder, name = os.path.split(os.path.join(cwd or "", path))
    if not (path.isprintable() and (hints := hints_named(home, name))):
        return []
    from ledger.memory.recall.served import claim
    from ledger.sources.repos.checkouts import find_checkout

    checkout = find_checkout(Path(folder))
    if checkout is None:
        return []
    own = os.path.relpath(os.path.join(os.path.realpath(folder), name), checkout.root)
    commits, companions = hints.get((checkout.repo, own), (0, []))
    by_token = {_token(checkout.repo, p): (p, count) for p, count in [(own, 0), *companions]}
    unheard = [by_token[token] for token in claim(home, session, list(by_token), len(by_token))]
    new = [f"`{p}` ({count} of {commits})" for p, count in unheard if count and p.isprintable()]
    if not new:
        return []
    return [f"Commits that change `{own}` usually also change {first_few(new, NAMED_COMPANIONS)}."]


def _token(repo: str, path: str) -> str:
    return f"file:{crc32(os.fsencode(f'{repo}/{path}')):x}"
