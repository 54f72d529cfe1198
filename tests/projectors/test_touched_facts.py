"""Saving only the facts that new events touch gives the rows that a rebuild would."""

from datetime import UTC, datetime
from random import Random

import duckdb
import pytest
from msgspec.structs import replace

from ledger.projectors import briefing, recall_lessons, recall_triggers
from ledger.projectors.engine import catalog, materialized, touched_facts
from ledger.projectors.engine.database import Database
from ledger.projectors.engine.lookups import Lookups
from ledger.projectors.engine.materialized import BASIS, FACTS
from ledger.schemas.base import Evidence
from ledger.schemas.conversations import SessionRecorded
from ledger.schemas.decisions import ItemDecided
from ledger.schemas.facts import ConflictFound, FactsMerged, FactStated, Lesson, fact_id
from ledger.schemas.history import EventsSwitched, Span
from ledger.schemas.repos import RepoLinked
from ledger.schemas.runs import EventRetracted
from ledger.schemas.staleness import FreshnessChecked, wording_of
from tests.projectors.test_materialized import contents

SUBJECTS = [f"subject {number}" for number in range(30)]
SESSIONS = ("s1", "s2", "s3", "s4")
STEPS = 25


class History:
    """Events about few enough facts that they meet, and enough that most stay apart."""

    def __init__(self, ledger, seed):
        self.ledger, self.random = ledger, Random(seed)
        self.facts, self.decisions, self.keys = [], [], []

    def steps(self, count):
        usual = [self.statement, self.decision, self.merge, self.conflict, self.check]
        usual += [self.session, self.retraction]
        for make in [self.statement] * 60 + usual * 3:
            self.write(make)
        rare = {10: [self.link], 20: [self.switch]}
        for step in range(count):
            for make in rare.get(step) or self.random.sample(usual, 3):
                self.write(make)
                if self.random.random() < 0.2:
                    with self.ledger.read(materialize=self.pick((), FACTS)):
                        pass
            yield

    def write(self, make):
        event = make()
        if event.key is None:  # It may take an earlier one's key, and so hide it.
            taken = [key for key in self.keys if key.startswith(make.__name__)]
            is_twin = taken and self.random.random() < 0.25
            key = self.pick(*taken) if is_twin else f"{make.__name__} {len(self.keys)}"
            event = replace(event, key=key, revision=len(self.keys))
        self.keys.append(event.key)
        [id] = self.ledger.log.append([event])
        if make == self.decision:
            self.decisions.append(self.pick(id, event.key))

    def pick(self, *choices):
        return self.random.choice(choices)

    def statement(self):
        subject, repo = self.pick(*SUBJECTS), self.pick("one", "one", "two", None)
        lesson = Lesson("decision", "agent", successor=self.pick(*SUBJECTS))
        stated = FactStated(
            subject,
            f"Run `make {subject}` in case {self.random.randrange(3)}.",
            "fact",
            self.pick("person", "rule", "instruction", "model"),
            self.pick("shell-quirk", "user-statement"),
            repo,
            session=self.pick(None, *SESSIONS),
            evidence=(Evidence(f"turn {len(self.keys)}", "Said."),),
            lesson=self.pick(None, None, lesson),
            time=datetime(2026, 3, self.random.randint(1, 28), tzinfo=UTC),
        )
        self.facts.append((fact_id(repo, None, subject), stated.text))
        return stated

    def decision(self):
        (id, text), verdict = (
            self.pick(*self.facts),
            self.pick("approved", "rejected", "superseded"),
        )
        successor = self.pick(*self.facts)[0] if verdict == "superseded" else None
        earlier = tuple(self.random.sample(self.decisions, min(len(self.decisions), 1)))
        return ItemDecided(id, "fact", verdict, text, "me", successor=successor, supersedes=earlier)

    def merge(self):
        (id, _), (into, _) = self.random.sample(self.facts, 2)
        return FactsMerged(id, into, "alike")

    def conflict(self):
        (id, text), (rival, other) = self.random.sample(self.facts, 2)
        quotes = (Evidence(id, text), Evidence(rival, other))
        return ConflictFound(id, rival, self.pick((), (id, rival)), "at odds", quotes)

    def check(self):
        id, text = self.pick(*self.facts)
        return FreshnessChecked(id, "fact", wording_of(text), self.pick("stale", "drifting"))

    def session(self):
        id, parent = self.pick(*SESSIONS), self.pick(None, *SESSIONS)
        source, revision = self.pick("codex", "chatgpt"), len(self.keys)
        return SessionRecorded(id, source, parent=parent, key=id, revision=revision)

    def retraction(self):
        cited = (Evidence(self.pick(*self.keys), ""),)
        return EventRetracted("s1", cited, key=f"-{len(self.keys)}", revision=len(self.keys))

    def switch(self):
        [(writer, last)] = self.ledger.log.frontier().items()
        first = self.random.randint(1, last - 5)
        return EventsSwitched(off=(Span(writer, first, first + 5),), key=f"-{len(self.keys)}")

    def link(self):
        return RepoLinked("two", "one", "the same checkout")


@pytest.fixture
def saved_by_name(monkeypatch):
    """For each time that only some facts were saved, their names."""
    calls, save = [], materialized._save_named

    def spy(connection, views, names):
        calls.append(names)
        save(connection, views, names)

    monkeypatch.setattr(materialized, "_save_named", spy)
    return calls


def lookups(ledger):
    tables = ("recall_filed", "recall_triggers", "recall_notes", "lesson_filed")
    rows = Lookups.open(ledger.home).rows
    return {table: sorted(rows(f"SELECT * FROM {table}"), key=repr) for table in tables}


@pytest.mark.parametrize("seed", range(2))
def test_facts_saved_a_few_at_a_time_equal_all_worked_out_at_once(ledger, saved_by_name, seed):
    for _ in History(ledger, seed).steps(STEPS):
        with ledger.read(materialize=FACTS) as reading:
            saved = contents(reading, FACTS)
            reading.suppose(reverted="FROM reverted")  # The head again, with nothing saved in use.
            assert saved == contents(reading, FACTS)
    assert len(saved_by_name) > STEPS / 2


def test_snapshots_that_follow_the_touched_facts_equal_new_ones(ledger):
    for _ in History(ledger, seed=2).steps(12):
        with ledger.publishing() as reading:
            followed = lookups(ledger)
            assert briefing.SNAPSHOT.load(ledger.home, None) == briefing.gather(reading)
            for snapshot in (recall_triggers.SNAPSHOT, recall_lessons.SNAPSHOT):
                snapshot.discard(ledger.home)
                snapshot.update(ledger.home, reading)
        assert all(followed.values()) and followed == lookups(ledger)


def test_a_new_fact_leaves_the_saved_rows_of_unrelated_ones_alone(ledger, saved_by_name):
    ledger.remember("Deploy on Fridays.")
    id = ledger.remember("The logo is green.")
    assert set(saved_by_name[-1]) == {id, "said:the logo is green"}


def test_a_decision_that_supersedes_one_on_an_unrelated_fact_frees_that_fact(ledger):
    one, other = map(ledger.remember, ("Deploy on Fridays.", "The logo is green."))
    rejection = ledger.reject(one).id
    ledger.log.append([ItemDecided(other, "fact", "rejected", "Any.", supersedes=(rejection,))])
    with ledger.read(materialize=FACTS) as reading:
        statuses = dict(reading.execute("SELECT id, status FROM facts"))
    assert statuses == {one: "active", other: "rejected"}


def test_a_replay_after_a_failure_to_save_some_facts_has_them_all(ledger, monkeypatch):
    monkeypatch.setattr(touched_facts, "MAX_NAMES", 2)  # Those of one fact.
    ledger.remember("Deploy on Fridays.")
    with duckdb.connect(Database(ledger.log).path) as connection:
        connection.execute("DROP TABLE materialized.machine_facts")
    ledger.log.append([FactStated("logo", "The logo is green.", "fact", "person")])
    with ledger.read(materialize=FACTS) as reading:
        assert len(reading.execute("FROM facts")) == 2


def test_every_table_that_facts_are_made_from_is_followed():
    def tables(views):
        return {name for view in views for name in catalog.sources(view) if "history." in name}

    by_key = {"history.event_retracted", "history.events_switched"}
    assert tables(FACTS) <= {*touched_facts.NAMED_BY, *by_key, *tables(BASIS)}
