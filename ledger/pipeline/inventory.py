"""What there is to build from, and what is built already, as of one point in the log."""

from collections.abc import Container, Iterable

import msgspec
from msgspec import Struct, structs

from ledger.models.protocol import is_agent
from ledger.pipeline.conversations import StepInput, StepTurn, list_conversations, read_turns
from ledger.pipeline.ignored import ignored_conversations
from ledger.pipeline.keys import digest
from ledger.pipeline.setups import Proposal, Setup, adopted_proposals
from ledger.schemas.base import Frontier
from ledger.schemas.history import key_digest
from ledger.schemas.pipeline import ArtifactBuilt
from ledger.store import Store

TURNS_IN_MEMORY = 30_000
MAX_FAILED_RUNS = 2
"""After so many runs in which a model could not make a version, it is asked only on request."""

_GIVEN_UP = """
    SELECT version FROM live.artifact_failed WHERE version IS NOT NULL
    GROUP BY version HAVING count(*) >= $most
"""
_VERSIONS = """
    SELECT to_json(version)
    FROM (
        SELECT * EXCLUDE (evidence) REPLACE (started || 'Z' AS started, ended || 'Z' AS ended)
        FROM live.artifact_built
    ) AS version
"""


class Inventory(Struct):
    """`versions` are by key, without their evidence. `in_use` maps artifacts to their keys.

    `withheld` counts the personal chats that were left out, and `ignored` are the conversations
    that were left out because they touch an ignored folder.
    """

    frontier: Frontier
    conversations: list[StepInput]
    versions: dict[str, ArtifactBuilt]
    in_use: dict[str, str]
    proposals: list[Proposal]
    erased: set[str]
    given_up: set[str]
    withheld: int = 0
    ignored: frozenset[str] = frozenset()

    def current(self, artifact: str) -> ArtifactBuilt | None:
        return self.versions.get(self.in_use.get(artifact, ""))

    def was_erased(self, key: str) -> bool:
        return key_digest(key) in self.erased

    def of_repos(self, repos: Container[str | None]) -> "Inventory":
        """The part that belongs to these repos. A build from it leaves the others as they are."""
        return structs.replace(
            self,
            conversations=[one for one in self.conversations if one.repo in repos],
            in_use={id: key for id, key in self.in_use.items() if self.versions[key].repo in repos},
        )

    def without(self, ignored: set[str]) -> "Inventory":
        """Less these conversations. A build leaves what was made of them alone as it is."""
        kept = [one for one in self.conversations if one.group_key not in ignored]
        emptied = {one.repo for one in self.conversations} - {one.repo for one in kept}
        in_use = {
            id: key
            for id, key in self.in_use.items()
            if self.versions[key].session not in ignored and self.versions[key].repo not in emptied
        }
        return structs.replace(self, conversations=kept, in_use=in_use, ignored=frozenset(ignored))

    def shown_to(self, setups: Iterable[Setup], *, personal: bool) -> "Inventory":
        """What is in no repo goes to the user's agent only if they ask for `personal` chats."""
        if personal or not any(is_agent(setup.model) for setup in setups):
            return self
        repos = {one.repo for one in self.conversations}
        repos |= {version.repo for version in self.versions.values()}
        shown = self.of_repos(repos - {None})
        return structs.replace(shown, withheld=len(self.conversations) - len(shown.conversations))


def read_inventory(store: Store, *, retry: bool = False) -> Inventory:
    decode = msgspec.json.Decoder(ArtifactBuilt).decode
    with store.read() as reading:
        versions = (decode(row) for (row,) in reading.execute(_VERSIONS))
        inventory = Inventory(
            reading.head,
            list_conversations(reading),
            {version.key or "": version for version in versions},
            dict(reading.execute("SELECT id, key FROM artifacts")),
            adopted_proposals(reading),
            set(reading.column("FROM erased_keys")),
            set() if retry else set(reading.column(_GIVEN_UP, most=MAX_FAILED_RUNS)),
        )
        ignored = ignored_conversations(store.home, reading, inventory.conversations)
    return inventory.without(ignored)


def as_input(version: ArtifactBuilt, had_failures: bool) -> StepInput:
    return StepInput(
        ref=version.key or "",
        fingerprint=digest(version.title, version.text),
        group_key=version.grouped_as,
        repo=version.repo,
        session=version.session,
        branch=version.branch,
        started=version.started,
        ended=version.ended,
        had_failures=had_failures,
        conversations=version.conversations,
        turn_count=version.turns,
        title=version.title,
        text=version.text or "",
        files=version.files,
    )


class TurnReader:
    """Reads conversations ahead, many at a time, as they were when the inventory was read."""

    def __init__(self, store: Store, frontier: Frontier) -> None:
        self._store = store
        self._frontier = frontier
        self._held: dict[str, tuple[StepTurn, ...]] = {}

    def filled(
        self, conversations: list[StepInput], upcoming: Iterable[StepInput]
    ) -> list[StepInput]:
        wanted = {one.group_key: one.turn_count for one in conversations}
        if not wanted.keys() <= self._held.keys():
            count = sum(wanted.values())
            for one in upcoming:
                if one.group_key not in wanted:
                    if (count := count + one.turn_count) > TURNS_IN_MEMORY:
                        break
                    wanted[one.group_key] = one.turn_count
            self._held = {}  # Or two loads would be in memory at once.
            with self._store.read(self._frontier) as reading:
                self._held = read_turns(reading, list(wanted))
        return [structs.replace(one, turns=self._held[one.group_key]) for one in conversations]
