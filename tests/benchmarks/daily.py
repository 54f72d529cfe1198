"""What a user waits for most often, on one history, by CPU time: the table of the manual."""

import json
import os
import random
import subprocess
import sys
from collections import Counter
from datetime import UTC, datetime
from functools import partial
from itertools import count
from uuid import uuid4

from ledger.memory.facts.words import subject_of
from ledger.projectors.engine.cache import Cache
from ledger.schemas.facts import FactStated
from ledger.store.backlog import BacklogTask, enqueue
from tests.benchmarks import histories, ingest
from tests.benchmarks.catalogue import MARK
from tests.benchmarks.measuring import FailedError, compare, floor, process, table, typical
from tests.long_session import LongSession

RUNS = 3
MANY_FACTS = 20_000
TURNS_PER_EXCHANGE = 4.5
_CATCH_UP = """
import gc, sys, ledger
from ledger.agents.hooks.worker import OBJECTS_BETWEEN_COLLECTIONS
gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
sys.exit(bool(ledger.Ledger(sys.argv[1]).catch_up().failures))
"""


def report(bench):
    subject = bench.subject("daily", bench.options.history)
    bare, first = compare([partial(ingest.parse, subject.history), subject.ingest_to_brief], 0)
    costs, floors = {"first import, through to a brief": first}, []
    for name, runs, measure in _operations(bench, subject):
        try:
            costs[name], base = compare([measure, floor], most_runs=runs)
        except FailedError as error:
            bench.fail(f"{name}: {error}")
        else:
            floors.append(base)
    base = typical(floors)
    rows = [_row(name, cost, base) for name, cost in costs.items()]
    note = (
        f"The floor took {base.cpu * 1000:.0f} ms. The import made"
        f" {subject.ledger.status().events:,} events, and took {first.cpu / bare.cpu:.1f} passes"
        f" of `json.loads` by CPU time and {first.wall / bare.wall:.1f} by the clock."
    )
    table("Daily use", ["Work", "CPU ms", "Floors", "MB"], rows, note)


def long_sessions(bench):
    """The first turn that a session gains has all of it read, so that is timed apart."""
    rows = []
    for turns in (bench.options.events // share for share in (1000, 100, 10)):
        subject = bench.subject(f"session-{turns}")
        session = LongSession(0, bench.checkout, is_tidy=True)
        grow = _growing_session(bench, subject, session.grown(int(turns / TURNS_PER_EXCHANGE)))

        def one_more(subject=subject, grow=grow):
            return subject.ingest_to_brief(grow())

        first, (later, base) = one_more(), compare([one_more, floor], most_runs=RUNS)
        rows += [_row(f"{turns:,}, the first", first, base), _row(f"{turns:,}", later, base)]
    table("One more turn, through to the brief", ["Turns", "CPU ms", "Floors", "MB"], rows)


def _row(name, cost, base):
    return [name, f"{cost.cpu * 1000:,.0f}", f"{cost.cpu / base.cpu:.1f}", f"{cost.peak_mb:.0f}"]


def _operations(bench, subject):
    ledger, numbers = subject.ledger, count()

    def command(*words, runs=RUNS, on=subject, note="", **options):
        def run():
            return on.run(*(word() if callable(word) else word for word in words), **options)

        return f"`{words[0]}`{note}", runs, run

    def text():
        return f"The service on port {next(numbers)} needs a restart after a change of schema."

    def draft(on=subject):
        return on.ledger.remember(text(), repo=on.checkout, origin="agent")

    yield command("search", subject.keywords, runs=1, note=", the first")
    yield command("check", runs=1, note=", the first")
    yield command("ingest", subject.history, "--repo", ".", note=", with nothing new")
    largest = max(subject.history.rglob("*.jsonl"), key=lambda path: path.stat().st_size)
    grow = _growing_session(bench, subject, histories.with_new_ids(largest.read_bytes(), 0))
    yield "one more turn, through to the brief", RUNS, lambda: subject.ingest_to_brief(grow())
    yield "all that follows a reply, in the background", RUNS, lambda: _catch_up(subject, grow())
    ledger.mark(MARK)
    for on, note in ((subject, ""), (_many_facts(bench), f", among {MANY_FACTS:,} facts")):
        yield command("remember", text, on=on, note=note)
        yield command("approve", partial(draft, on), on=on, note=note)
        yield command("reject", partial(draft, on), on=on, note=note)
    yield command("append", "A note.")
    ledger.refresh()
    fact = ledger.project("facts", repo=subject.checkout, limit=1).data[0].id
    yield command("--help")
    yield command("project", "bootstrap", note=" of the brief")
    yield command("search", subject.keywords)
    yield command("status")
    yield command("resume")
    yield command("blame", _busiest_file(subject.checkout))
    yield command("review", "--list")
    for words in (("why", fact), ("diff", "facts", "--from", MARK)):
        yield command(*words)
        yield command(*words, note=", by an agent", env=os.environ | {"CLAUDECODE": "1"})
    yield command("rebuild", runs=1)
    yield command("erase", lambda: ledger.append("A note.")[0], "--yes", runs=1, note=" of a note")


def _growing_session(bench, subject, transcript):
    """It gains a request and a reply each time."""
    path = bench.folder / "growing.jsonl"
    path.write_bytes(transcript.rstrip() + b"\n")
    entries = map(json.loads, reversed(path.read_bytes().splitlines()))
    last = next(entry for entry in entries if entry.get("type") in ("user", "assistant"))
    session = {name: last.get(name) for name in ("sessionId", "cwd", "gitBranch", "uuid")}
    subject.run("ingest", path, "--repo", ".")

    def grow():
        with path.open("a") as file:
            for role, said in (("user", "Now rename the helper."), ("assistant", "It is renamed.")):
                session.update(parentUuid=session["uuid"], uuid=str(uuid4()), type=role)
                message = {"role": role, "content": [{"type": "text", "text": said}]}
                now = datetime.now(UTC).isoformat()
                print(json.dumps(session | {"message": message, "timestamp": now}), file=file)
        return path

    return grow


def _catch_up(subject, transcript):
    home = subject.ledger.home
    enqueue(home, BacklogTask(history=str(transcript), folder=str(subject.checkout)))
    return process([sys.executable, "-c", _CATCH_UP, home.root])


def _many_facts(bench):
    """Invented and alike, in one scope. They count as already compared with each other."""
    subject, chance = bench.subject("many-facts"), random.Random(0)
    ledger, words = subject.ledger, ["cache", "queue", "schema", "restart", "token", "build"]
    texts = [
        "The {} of `app{number}` needs a {} before each {}.".format(
            *chance.sample(words, 3), number=number
        )
        for number in range(MANY_FACTS)
    ]
    ledger.log.append([FactStated(subject_of(text), text, "fact", "person") for text in texts])
    Cache(ledger.home, ledger.home.views, version="").put("reconciled.json", ledger.log.frontier())
    subject.run("remember", "This one prepares the views.")
    return subject


def _busiest_file(checkout):
    log = ["git", "-C", checkout, "log", "-200", "--format=", "--name-only"]
    changed = Counter(subprocess.check_output(log, text=True).split())
    return next(path for path, _ in changed.most_common() if (checkout / path).is_file())
