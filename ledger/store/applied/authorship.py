"""Which lines and skills in a checkout are this ledger's, and which a colleague's.

Each is written under the name of one of the log's writers. Machines that sync know the same
writers, and no erasure removes one. Release 0.1.0 wrote no names, so its lines are known by their
words, or once those are erased by a digest that the erasure keeps.
"""

import re
from collections.abc import Collection, Iterator
from functools import cached_property

from ledger.projectors.engine.reader import Reading
from ledger.schemas.history import key_digest
from ledger.store.applied.blocks import inline

_UNNAMED = "FROM with_known_repo('history.memory_applied') WHERE author = ''"
_WORDINGS = """
    SELECT text FROM with_known_repo('history.fact_stated')
    WHERE repo = $repo AND fact_id(repo, agent, subject) NOT IN (
        SELECT unnest(aliases) FROM facts WHERE status = 'draft' EXCEPT SELECT unnest($applied)
    )
    UNION SELECT text FROM history.item_decided WHERE verdict = 'approved'
"""


class Author:
    """It asks the views, so it lasts as long as its reading."""

    def __init__(self, reading: Reading, repo: str | None) -> None:
        self._reading = reading
        self._repo = repo

    def is_named(self, name: str) -> bool:
        return name in self._reading.head

    @cached_property
    def name(self) -> str:
        """The oldest writer, whom the other machines are likeliest to know."""
        first = "SELECT arg_min(writer, (clock, writer)) FROM history.outlines WHERE seq = 1"
        return str(self._reading.column(first)[0] or "")

    def wrote_unnamed_skill(self, id: str) -> bool:
        approved = "FROM history.item_decided WHERE item = $id AND verdict = 'approved'"
        return any(id in row["skills"] for row in self._unnamed) or bool(
            self._unnamed and self._reading.execute(approved, id=id)
        )

    def own_unnamed(self, texts: Collection[str]) -> set[str]:
        """Those of the facts in a block of release 0.1.0 that this ledger put there."""
        if not texts:
            return set()
        applied = sorted({id for row in self._unnamed for id in row["facts"]})
        keys = {text: _line_key(text) for text in texts}
        known = self._erased([*keys.values(), *map(_fact_key, applied)])
        if self._unnamed:
            wordings = self._reading.column(_WORDINGS, repo=self._repo, applied=applied or [""])
            known |= {_line_key(inline(text)) for text in wordings}
        own = {text for text, key in keys.items() if key in known}
        # That release kept no digests, and could leave a line behind after erasing its fact.
        stated = set(self._reading.column("SELECT alias FROM fact_aliases"))
        lost = [id for id in applied if id not in stated and _fact_key(id) not in known]
        return set(texts) if len(keys) - len(own) <= len(lost) else own

    @cached_property
    def _unnamed(self) -> list[dict[str, list[str]]]:
        query = f"SELECT facts, skills {_UNNAMED} AND repo = $repo"
        return self._reading.rows(query, repo=self._repo)

    def _erased(self, keys: list[str]) -> set[str]:
        digests = {key_digest(key): key for key in keys}
        query = "FROM erased_keys WHERE digest IN (SELECT unnest($digests))"
        return {digests[found] for found in self._reading.column(query, digests=[*digests])}


def unnamed_line_keys(reading: Reading, table: str) -> Iterator[str]:
    """What an erasure of a table's events must remember, if release 0.1.0 published their repo."""
    for id, text in reading.execute(
        f"""WITH stated AS (
                SELECT fact_id(own.repo, agent, subject) AS item, text, writer, seq
                FROM history.fact_stated AS own JOIN repo_names AS known ON alias = own.repo
                WHERE known.repo IN (SELECT repo {_UNNAMED})
            )
            SELECT DISTINCT item, text FROM (
                FROM stated UNION ALL
                SELECT item, text, writer, seq FROM history.item_decided
                WHERE item IN (SELECT item FROM stated)
            ) SEMI JOIN {table} USING (writer, seq)"""
    ):
        yield from (_fact_key(id), _line_key(inline(text)))


def _fact_key(id: str) -> str:
    return f"published fact:{id}"


def _line_key(text: str) -> str:
    """Without folders, since each machine shortens paths by its own checkout."""
    return "published line:" + re.sub(r"[^\s`]*/", "", text)
