"""The pipeline's speed and its choice of passages: `python -m tests.benchmarks.pipeline PART`.

`builds` sets it against `synix`, both with an instant model on the same conversations.
`harvest` sets the chosen passages against whole transcripts, as far as the ledger stores them.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import tomllib
from hashlib import sha256
from pathlib import Path

from msgspec import structs

from ledger import Ledger
from ledger.models.calling import Caller
from ledger.pipeline import builtin, passages
from ledger.pipeline.conversations import list_conversations, read_turns
from ledger.pipeline.jobs import Job
from ledger.pipeline.loader import load
from ledger.pipeline.model_harvest import harvest_from
from ledger.pipeline.sample import sample
from ledger.pipeline.testimony import Testimony
from tests.benchmarks.measuring import Cost, ms, ratio, table, timed, total
from tests.pipeline.history import model as instant_model

TURNS = 12
WORDS = ["cache", "build", "test", "deploy", "schema", "queue", "login", "retry", "index", "lock"]
CHOICES = {
    "chosen": lambda one: Testimony(one).passages,
    "whole": lambda one: passages.whole(one.turns),
}

# Episodes, monthly rollups and a core: bare, and with a full-text index, which ledger always keeps.
SYNIX = """
import sys, time
from synix import Pipeline, SearchSurface, Source
from synix.build import llm_client, runner
from synix.ext import CoreSynthesis, EpisodeSummary, MonthlyRollup

llm_client.LLMClient._create_client = lambda self: None
llm_client.LLMClient.complete = lambda self, messages, **_: llm_client.LLMResponse(
    f"Summary {hash(str(messages))}.", "instant", 1, 1, 2
)
pipeline = Pipeline("benchmark")
pipeline.source_dir, pipeline.build_dir = "sources", sys.argv[1] + "/build"
pipeline.llm_config = {"provider": "openai-compatible", "model": "instant", "api_key": "none"}
transcripts = Source("transcripts")
episodes = EpisodeSummary("episodes", depends_on=[transcripts])
monthly = MonthlyRollup("monthly", depends_on=[episodes])
core = CoreSynthesis("core", depends_on=[monthly])
pipeline.add(transcripts, episodes, monthly, core)
if sys.argv[1] == "indexed":
    pipeline.add(SearchSurface("search", sources=[episodes, monthly, core], modes=["fulltext"]))
wall, cpu = time.perf_counter(), time.process_time()
result = runner.run(pipeline)
print(time.perf_counter() - wall, time.process_time() - cpu, result.built)
"""


def export(count):
    """Conversations over a year, in the form of a Claude.ai export, which both can read."""
    rng = random.Random(0)
    for number in range(count):
        when = f"2025-{number % 12 + 1:02}-{number % 28 + 1:02}T09:00:00Z"
        messages = [
            {
                "uuid": f"{number:016}-{turn:016}",
                "sender": ("human", "assistant")[turn % 2],
                "text": " ".join(rng.choices(WORDS, k=50)),
                "created_at": when,
            }
            for turn in range(TURNS)
        ]
        name = f"Talk {number}"
        yield {"uuid": f"{number:032}", "name": name, "created_at": when, "chat_messages": messages}


def synix(python, variant, folder):
    """What its build cost, without its start-up, and how much it built. None if it did not run."""
    done = subprocess.run(
        [python, "-c", SYNIX, variant], capture_output=True, text=True, cwd=folder
    )
    if done.returncode:
        print(f"synix did not run: {done.stderr.splitlines()[-1]}", file=sys.stderr)
        return None
    wall, cpu, built = done.stdout.split()[-3:]
    return Cost(float(wall), float(cpu)), built


def builds(folder, arguments):
    conversations = list(export(arguments.conversations))
    (folder / "conversations.json").write_text(json.dumps(conversations))
    (sources := folder / "sources" / "transcripts").mkdir(parents=True)
    (sources / "export.json").write_text(json.dumps({"conversations": conversations}))
    ledger = Ledger(folder / "home")
    ingest = timed(ledger.ingest, folder / "conversations.json")
    rows, results = [], []
    for name in ("first", "with no change"):
        ours = timed(lambda: results.append(ledger.derive("core", model=instant_model())))
        rows.append([f"{name}: `ledger`", results[-1].built, ms(ours), ""])
        for variant in ("bare", "indexed"):
            if rival := synix(arguments.synix_python, variant, folder):
                theirs, built = rival
                rows.append([f"{name}: synix, {variant}", built, ms(theirs), ratio(ours, theirs)])
    header = [
        f"Build of {arguments.conversations:,} conversations",
        "Built",
        "ms",
        "Ours over theirs",
    ]
    table("Against synix", header, rows, f"Our ingest, which comes first, took {ms(ingest)} ms.")


def harvest(folder, arguments):
    ledger = Ledger(folder / "home")
    ledger.ingest(arguments.history)
    with ledger.read() as reading:
        listed = list_conversations(reading)
        turns = read_turns(reading, [one.group_key for one in listed])
    conversations = [structs.replace(one, turns=turns[one.group_key]) for one in listed]
    report_recall(conversations)
    settings = {"threads": arguments.threads, "context_tokens": arguments.context_tokens}
    model = ledger.model(arguments.model, **settings) if arguments.model else instant_model()
    for name, choose in CHOICES.items():
        shown = [passage.text for one in conversations for passage in choose(one)]
        print(f"{name}: {len(shown):,} passages, {model.count_tokens(' '.join(shown)):,} tokens")
    if arguments.model:
        small = [one for one in conversations if one.turn_count <= arguments.max_turns]
        report_times(ledger, model, [small[n] for n in sample(small, arguments.sample, seed=0)])


def report_recall(conversations):
    shown = {
        sha256(passage.ref.encode()).hexdigest()[:10]
        for one in conversations
        for passage in Testimony(one).passages
    }
    labels = tomllib.loads(Path(__file__).with_name("lessons.toml").read_text())
    for name, digests in labels.items():
        marked = set(digests.split())
        print(f"lessons shown, {name}: {len(marked & shown)} of {len(marked)}")


def report_times(ledger, model, conversations):
    """The two take turns, so that a busy machine slows both alike."""
    step = builtin.HARVEST
    callers = {name: Caller(ledger, model) for name in CHOICES}
    costs = {name: [] for name in CHOICES}
    for one in conversations:
        for name, choose in CHOICES.items():
            job = Job(
                step=step.name,
                repo=one.repo,
                group_key=one.group_key,
                inputs=[one],
                prompt=load(ledger.home).prompt(step),
                max_tokens=step.max_tokens,
                caller=callers[name],
            )
            testimony = Testimony(one)
            testimony.passages = list(choose(one))
            costs[name].append(timed(harvest_from, job, testimony))
            print(f"{name}, {one.turn_count} turns: {ms(costs[name][-1])} ms", file=sys.stderr)
    rows = [
        [name, ms(total(each)), ratio(total(each), total(costs["whole"])), callers[name].usage]
        for name, each in costs.items()
    ]
    table("Harvesting with a model", ["Passages", "ms", "Ratio", "Usage"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(required=True)
    part = parts.add_parser("builds")
    part.add_argument("--conversations", type=int, default=1_000)
    part.add_argument("--synix-python", default=sys.executable, help="a Python that has synix")
    part.set_defaults(run=builds)
    part = parts.add_parser("harvest")
    part.add_argument("history", help="a folder of transcripts")
    part.add_argument("--model", help="without one, tokens are estimated and nothing is timed")
    part.add_argument("--sample", type=int, default=3, help="how many conversations to time")
    part.add_argument("--max-turns", type=int, default=sys.maxsize, help="time none longer")
    part.add_argument("--threads", type=int)
    part.add_argument("--context-tokens", type=int)
    part.set_defaults(run=harvest)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        arguments.run(Path(folder), arguments)


if __name__ == "__main__":
    main()
