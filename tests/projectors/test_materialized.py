"""Random histories from writers whose clocks disagree, read as they arrive."""

import shutil
import time
from datetime import UTC, datetime
from hashlib import sha256
from random import Random

import pytest
from msgspec import inspect

from ledger import Ledger
from ledger.projectors.engine import catalog
from ledger.projectors.engine.materialized import EMPTY_WITHOUT, MATERIALIZED_VIEWS
from ledger.schemas.base import Evidence, type_name
from ledger.schemas.conversations import MessageRecorded, SessionRecorded
from ledger.schemas.facts import FactStated
from ledger.schemas.history import EventsSwitched, Span
from ledger.schemas.pipeline import ArtifactBuilt, Choice, Recipe, VersionsChosen
from ledger.schemas.repos import RepoLinked
from ledger.schemas.runs import EventRetracted

SKEWS_SECONDS = (-86_400, 0, 86_400)
SEED = 3
NAMES = ("a", "b", "core")
"""So few that events keep meeting: as twins, as one fact, as a decision and its item."""
FACT_IDS = tuple(sha256(f"\n\n{subject}".encode()).hexdigest()[:16] for subject in NAMES)
POOLS = dict.fromkeys(("item", "into", "rival"), NAMES + FACT_IDS) | {"step": ("core",)}
SOURCES = [
    table.kind
    for name, table in catalog.tables().items()
    if any(catalog.history(name) in catalog.sources(view) for view in MATERIALIZED_VIEWS)
    and not table.kind.structural
]


class Writers:
    """Each writes in a home of its own, and its segments are then carried to `ledger`."""

    def __init__(self, ledger, folder, random, monkeypatch):
        self.ledger, self.random, self.monkeypatch = ledger, random, monkeypatch
        self.peers = {skew: Ledger(folder / str(skew)) for skew in SKEWS_SECONDS}
        self.spans = []

    def write(self, events):
        skew, peer = self.random.choice(list(self.peers.items()))
        now = time.time_ns() + skew * 10**9
        with self.monkeypatch.context() as patch:
            patch.setattr(time, "time_ns", lambda: now)
            ids = peer.log.append(events, run=self.random.choice(NAMES))
        self.spans += [Span(w, int(seq), int(seq)) for w, seq in (id.split(":") for id in ids)]
        shutil.copytree(peer.home.log, self.ledger.home.log, dirs_exist_ok=True)

    def state(self, kinds):
        self.write([self.invent(inspect.type_info(kind)) for kind in kinds])

    def switch(self):
        off, on = (tuple(self.random.sample(self.spans, count)) for count in (12, 40))
        self.write([EventsSwitched(off=off, on=tuple(span for span in on if span not in off))])

    def invent(self, shape, name=""):
        choose = self.random.choice
        match shape:
            case inspect.Metadata():
                return self.invent(shape.type, name)
            case inspect.StructType():
                return shape.cls(**{f.name: self.invent(f.type, f.name) for f in shape.fields})
            case inspect.UnionType():
                return self.invent(choose(shape.types), name)
            case inspect.VarTupleType():
                count = max(shape.min_length or 0, self.random.randrange(3))
                return tuple(self.invent(shape.item_type, name) for _ in range(count))
            case inspect.LiteralType():
                return choose(shape.values)
            case inspect.StrType():
                return choose(POOLS.get(name, NAMES))
            case inspect.IntType():
                return choose((1, 2))
            case inspect.FloatType():
                return choose((0.25, 1.0))
            case inspect.BoolType():
                return choose((False, True))
            case inspect.DateTimeType():
                return datetime(2026, 3, choose((1, 2)), tzinfo=UTC)
            case inspect.NoneType():
                return None
        raise NotImplementedError(shape)


def contents(reading, views):
    return {view: sorted(map(repr, reading.execute(f"FROM {view}"))) for view in views}


def check_materialized_views(ledger):
    """Returns the views that had saved rows to compare."""
    with ledger.read() as reading:
        [views] = reading.column("SELECT materialized FROM progress")
        saved = contents(reading, views)
        reading.suppose(reverted="FROM reverted")  # The head again, with nothing saved in use.
        assert saved == contents(reading, views)
    return {view for view in views if saved[view]}


@pytest.mark.parametrize("table", sorted({*EMPTY_WITHOUT.values()}))
def test_no_other_events_fill_a_view_that_is_empty_without_a_table(
    ledger, tmp_path, monkeypatch, table
):
    others = [kind for kind in SOURCES if catalog.history(type_name(kind)) != table]
    assert len(others) == len(SOURCES) - 1
    Writers(ledger, tmp_path, Random(SEED), monkeypatch).state(others * 8)
    with ledger.read() as reading:
        reading.suppose(reverted="FROM reverted")
        views = [view for view, needed in EMPTY_WITHOUT.items() if needed == table]
        assert not any(contents(reading, views).values())


def test_saved_rows_always_equal_their_views_and_a_rebuild(ledger, tmp_path, monkeypatch):
    random = Random(SEED)
    writers = Writers(ledger, tmp_path, random, monkeypatch)
    for _ in range(8):
        writers.state(SOURCES)
    # Chance alone seldom puts a core to use, finds a quirk, or imports a captured turn.
    core = ArtifactBuilt("sure", "core", "reduce", "all", Recipe(), text="Core.", key="sure")
    ledger.log.append([core, VersionsChosen((Choice("sure", "sure"),))])
    ledger.log.append([FactStated("sure", "A quirk.", "pitfall", "rule", "shell-quirk")])
    ledger.log.append([MessageRecorded("sure", "user", "Hi.", key=k) for k in ("hook:1", "read:1")])
    compared = set()
    # One type at a time, or the arrival of one would cover for a view that overlooks another.
    for kind in random.sample([*SOURCES, *[EventsSwitched] * 3], len(SOURCES) + 3):
        if random.random() < 0.9:
            with ledger.read(materialize=MATERIALIZED_VIEWS):
                pass
        if kind is EventsSwitched:
            writers.switch()
        else:
            writers.state([kind] * 8)
        compared |= check_materialized_views(ledger)
    assert compared == set(MATERIALIZED_VIEWS)

    everything = (*MATERIALIZED_VIEWS, "hidden", "history.twins", "history.outlines")
    with ledger.read(materialize=MATERIALIZED_VIEWS) as reading:
        stepwise = contents(reading, everything)
    shutil.rmtree(ledger.home.views)
    with ledger.read() as reading:
        assert contents(reading, everything) == stepwise


def test_a_retraction_outdates_only_the_views_of_what_it_cites(ledger):
    link = RepoLinked("old", "new", "moved", key="link")
    ledger.log.append([link, FactStated("a", "A.", "fact", "rule", key="sighting")])
    for key, kept in (("sighting", {"repo_aliases"}), ("link", set())):
        ledger.refresh()
        ledger.log.append([EventRetracted("s", (Evidence(key),))])
        assert check_materialized_views(ledger) & {"repo_aliases", "facts"} == kept


def test_a_conversation_that_only_grew_leaves_the_saved_facts_in_use(ledger):
    def facts_are_saved_after(**fields):
        ledger.refresh()
        ledger.log.append([SessionRecorded("s", "codex", key="s", **fields)])
        return "facts" in check_materialized_views(ledger)

    ledger.log.append([FactStated("a", "A.", "fact", "rule", session="s")])
    assert not facts_are_saved_after(revision=1)
    assert facts_are_saved_after(revision=2, title="A title")
    assert not facts_are_saved_after(revision=3, parent="another")
