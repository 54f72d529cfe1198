"""Each hook's whole process against the import floor, alone and in a crowd."""

import json
import subprocess
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product

from ledger.agents.hosts.protocol import AGENTS, Sample, find_host
from ledger.store import backlog
from tests.benchmarks.histories import NOTED_COMMAND
from tests.benchmarks.measuring import floor, mb, ms, ratio, table, typical

CONVERSATIONS = 3
AGENTS_AT_ONCE = 8
TURNS_PER_CONVERSATION = 3
MAIN_AGENT = "claude-code"


def payloads(subject, agent, session):
    words = (subject.question, "make test | tail -5", "It is fixed.")
    said = Sample(session, str(subject.checkout), *words)
    for event, payload in find_host(agent).payloads(said).items():
        yield event, payload
        if event == "PreToolUse" and not subject.history:
            yield "PreToolUse, with a note", payload | {"tool_input": {"command": NOTED_COMMAND}}


def talk(subject, agent, name, number):
    """The name and cost of each hook of one conversation."""
    for event, payload in payloads(subject, agent, f"{name}-{number}"):
        yield f"{agent} {event}", subject.run("append", "--hook", agent, stdin=json.dumps(payload))


def settle(bench, subject):
    """Wait for the process that hooks start to catch up."""
    with subject.ledger.home.lock(backlog.LOCK):
        failures = subject.ledger.status().capture.failures
    for failure in failures:
        bench.fail(f"catching up: {failure}")


def report(bench, subjects, title, agents=AGENTS):
    """Catching up runs beside the hooks, as it does in use."""
    rows, floors, costs = [], [], defaultdict(lambda: defaultdict(list))
    for agent, number in product(agents, range(CONVERSATIONS)):
        for turn in zip(*(talk(each, agent, agent, number) for each in subjects), strict=True):
            floors.append(floor())
            for subject, (name, cost) in zip(subjects, turn, strict=True):
                costs[name][subject.name].append(cost)
    for subject in subjects:
        settle(bench, subject)
    for name, by_size in costs.items():
        found = {size: typical(runs) for size, runs in by_size.items()}
        ratios = [ratio(cost, typical(floors)) for cost in found.values()]
        *_, smaller, larger = found.values()
        rows.append([name, *ratios, ratio(larger, smaller), " / ".join(map(mb, found.values()))])
    table(title, ["Hook", *(subject.name for subject in subjects), "Growth", "MB"], rows)


def crowd(bench):
    subject = bench.extremes[-1]
    subject.ledger.refresh()
    assert subject.question  # Read now, since the rebuild will hold the views.
    with (
        subprocess.Popen(subject.command("rebuild"), stdout=subprocess.DEVNULL) as rebuild,
        ThreadPoolExecutor(AGENTS_AT_ONCE) as pool,
    ):
        found = list(pool.map(partial(_one_of_a_crowd, subject), range(AGENTS_AT_ONCE)))
        overlap = "outlasted them" if rebuild.poll() is None else "ended before they did"
    settle(bench, subject)
    pairs = defaultdict(list)
    for name, *pair in (timing for timings in found for timing in timings):
        pairs[name].append(pair)
    rows = []
    for name, runs in pairs.items():
        cost, base = map(typical, zip(*runs, strict=True))
        rows.append([name, ms(cost), ratio(cost, base)])
    [captured] = subject.ledger.sql(
        "SELECT sum(messages + tool_calls) AS turns FROM sessions WHERE id ^@ 'crowd'"
    )
    turns = AGENTS_AT_ONCE * CONVERSATIONS * TURNS_PER_CONVERSATION
    if rebuild.returncode or captured["turns"] != turns:
        bench.fail("In the crowd, the rebuild failed or turns were lost.")
    title = f"{AGENTS_AT_ONCE} agents at once during a rebuild of {subject.name}"
    note = f"The rebuild {overlap}. {captured['turns']} of {turns} turns were captured."
    table(title, ["Hook", "ms", "Floors"], rows, note)


def _one_of_a_crowd(subject, member):
    return [
        (name, cost, floor())
        for number in range(CONVERSATIONS)
        for name, cost in talk(subject, MAIN_AGENT, f"crowd{member}", number)
    ]
