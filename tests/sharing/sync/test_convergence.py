"""Three writers with skewed clocks, each with a replica of the remote that is carried badly."""

import shutil
import tempfile
import time
from contextlib import nullcontext, suppress
from pathlib import Path
from random import Random
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.log.erasure import blank
from ledger.schemas.base import Evidence
from ledger.schemas.facts import FactStated
from ledger.schemas.history import EventsErased, Span
from ledger.sharing.storage import RemoteError
from ledger.sharing.sync import chunks, push
from ledger.sharing.sync import run as syncing
from ledger.sharing.sync.inventory import Holdings
from tests.log.faults import Crash, FailingDisk, QuickDisk
from tests.sharing.sync.machines import (
    KEY_FILE,
    connection_lost_after,
    holds,
    lines,
    machine,
    say,
    stay_plain,
    stored,
)

WHO, NUMBER = st.integers(0, 2), st.integers(0, 11)
ACTS = [
    "say",
    "say",
    "cite",
    "erase",
    "sync",
    "sync",
    "drop",
    "crash",
    "carry",
    "carry",
    "spill",
    "rekey",
]
STEPS = st.lists(st.tuples(st.sampled_from(ACTS), WHO, NUMBER), min_size=15, max_size=40)
SKEWS = st.tuples(*[st.sampled_from([-86_400, -5, 0, 5, 86_400])] * 3)


def finish_erasures(store, _exchange=None):
    """What the views do when they catch up, without the cost of building them."""
    blank(store.log, [span for notice in Holdings(store.log).notices for span in notice.erased])


class Fleet:
    def __init__(self, folder, skews, shared, begins_plain):
        self.folder, self.skews, self.begins_plain = folder, skews, begins_plain
        self.machines = [machine(folder / name) for name in "abc"]
        self.remotes = [folder / f"remote{0 if shared else who}" for who in range(3)]
        self.said, self.erased, self.cites = {}, set(), {}

    def run(self, steps):
        for act, who, number in steps:
            now = time.time_ns() + self.skews[who] * 10**9
            with patch.object(time, "time_ns", lambda now=now: now):
                getattr(self, act)(who, number)

    def say(self, who, number):
        texts = [f"note-{len(self.said) + n}-end" for n in range(1 + number % 3)]
        self.said |= zip(say(self.machines[who], *texts), texts, strict=True)

    def cite(self, who, number):
        if cause := self._pick(who, number):
            fact = FactStated(cause, "It follows.", "fact", "person", evidence=(Evidence(cause),))
            self.cites[self.machines[who].log.append([fact])[0]] = cause

    def erase(self, who, number):
        if id := self._pick(who, number):
            writer, seq = id.split(":")
            self.machines[who].log.append([EventsErased((Span(writer, int(seq), int(seq)),))])
            finish_erasures(self.machines[who])
            self.erased.add(id)

    def sync(self, who, _number=0, **options):
        is_sealed = options or (self.folder / KEY_FILE).exists()
        with nullcontext() if is_sealed or not self.begins_plain else stay_plain():
            report = self.machines[who].sync(self.remotes[who], seal=bool(is_sealed), **options)
        # Files from before a change of key stay until their own machine has sent them again.
        assert not [refusal for refusal in report.refused if "not sealed" not in refusal.reason]
        return report

    def drop(self, who, number):
        """The connection fails after some transfers."""
        with connection_lost_after(number % 4), suppress(RemoteError):
            self.sync(who)

    def rekey(self, who, number):
        """Seals or changes the key, and dies in a transfer or a write. The key is then carried."""
        ledger = self.machines[who]
        ledger.log.disk = FailingDisk(number, "crash") if number % 2 else QuickDisk()
        with connection_lost_after(number), suppress(RemoteError, Crash):
            self.sync(who, new_key=True)
        ledger.log.disk = QuickDisk()

    def crash(self, who, number):
        """The process dies at some write to the log, and is started again."""
        log = self.machines[who].log
        log.disk = FailingDisk(number, "crash")
        with suppress(Crash):
            self.sync(who)
        log.disk = QuickDisk()
        self.sync(who)

    def carry(self, who, number, cut=False):
        """Copies files to another replica, old ones too, and deletes none."""
        source, target = self.remotes[who], self.remotes[(who + 1 + number % 2) % 3]
        for index, path in enumerate(stored(source)):
            copy, data = target / path.relative_to(source), path.read_bytes()
            if source != target and not (cut and (index + number) % 3 == 0):
                copy.parent.mkdir(parents=True, exist_ok=True)
                is_cut = cut and (index + number) % 3 == 1
                copy.write_bytes(data[: len(data) * number // 12] if is_cut else data)

    def spill(self, who, number):
        self.carry(who, number, cut=True)

    def settle(self):
        for who in [0, 1, 2] * 2:
            self.sync(who)
            self.carry(who, 0)
        for who in range(3):
            report = self.sync(who)
            assert not (report.waiting or report.refused)

    def _pick(self, who, number):
        known = [id for id in self.said if id in lines(self.machines[who])]
        return known[number % len(known)] if known else None


def history(steps, skews, shared, check, begins_plain=False):
    folder = Path(tempfile.mkdtemp())
    try:
        with (
            patch.object(syncing, "_after_pull", finish_erasures),
            patch.object(chunks, "FULL_BYTES", 1500),
            patch.object(push, "MERGE_AT_CHUNKS", 3),
            patch("os.urandom", Random(0).randbytes),  # Names are random, and decide the order.
        ):
            check(Fleet(folder, skews, shared, begins_plain), steps)
    finally:
        shutil.rmtree(folder)


@settings(max_examples=30)
@given(STEPS, SKEWS, st.booleans(), st.booleans())
def test_logs_converge_and_no_effect_is_seen_before_its_cause(steps, skews, shared, begins_plain):
    def check(fleet, steps):
        for step in steps:
            fleet.run([step])
            held = lines(fleet.machines[step[1]])
            for effect in held.keys() & fleet.cites.keys():
                assert held[fleet.cites[effect]].head.clock < held[effect].head.clock
        fleet.settle()
        first, *others = map(lines, fleet.machines)
        assert others == [first, first]
        assert all(each.verify().whole for each in fleet.machines)
        for id, text in fleet.said.items():
            assert (text.encode() in bytes(first[id].body)) != (id in fleet.erased)
            assert id not in fleet.erased or not any(
                holds(f, text) for f in [fleet.folder, *fleet.remotes]
            )

    history(steps, skews, shared, check, begins_plain)


@settings(max_examples=2)
@given(STEPS, SKEWS)
def test_views_are_identical_whatever_the_order_of_arrival(steps, skews):
    def check(fleet, steps):
        fleet.run([*steps, ("say", 0, 1), ("cite", 0, 0), ("say", 1, 1)])
        fleet.machines[1].sql("FROM events")  # These views grow; the others are built at once.
        fleet.settle()
        for view in "events", "facts":
            first, *others = (m.sql(f"FROM {view} ORDER BY id") for m in fleet.machines)
            assert first and others == [first, first]

    history(steps, skews, False, check)
