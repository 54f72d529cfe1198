"""The ledgers of one run. Each is built when a part first asks for it, and then shared."""

import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ledger import Ledger
from ledger.memory.intake.example import EXAMPLE_HISTORY
from tests.benchmarks import histories
from tests.benchmarks.measuring import LEDGER, run_ledger, total

QUESTION_WORDS = 12


@dataclass
class Subject:
    """A ledger, and the checkout in which commands are run on it."""

    name: str
    ledger: Ledger
    checkout: Path
    history: Path | None = None

    def command(self, *words):
        return [str(LEDGER), *map(str, words), "--home", str(self.ledger.home.root)]

    def run(self, *words, **options):
        return run_ledger(self.ledger.home.root, *words, cwd=self.checkout, **options)

    def ingest_to_brief(self, path=None):
        ingest = self.run("ingest", path or self.history, "--repo", ".", whole_tree=True)
        return total([ingest, self.run("project", "bootstrap")])

    @cached_property
    def question(self):
        """The start of the user's message of middle length: nobody chose it."""
        said = self.ledger.sql(
            "SELECT DISTINCT text FROM messages WHERE role = 'user' ORDER BY length(text), text"
        )
        words = ([word for word in row["text"].split() if word.isalnum()] for row in said)
        sentences = [each for each in words if len(each) > 1]
        return " ".join(sentences[len(sentences) // 2][:QUESTION_WORDS])

    @cached_property
    def keywords(self):
        return " ".join(sorted(self.question.split(), key=len)[-2:])


class Workbench:
    def __init__(self, folder, options, stack):
        self.folder, self.options, self.stack = folder, options, stack
        self.failures = 0

    def fail(self, message):
        self.failures += 1
        print(f"Failed: {message}", file=sys.stderr)

    def empty_checkout(self, name):
        checkout = self.folder / name
        subprocess.run(["git", "init", "-q", checkout], check=True)
        return checkout

    @cached_property
    def checkout(self):
        return self.options.checkout or self.empty_checkout("checkout")

    def subject(self, name, history=None):
        return Subject(name, Ledger(self.folder / "homes" / name), self.checkout, history)

    @cached_property
    def histories(self):
        history, times = self.options.history, self.options.times
        larger = histories.multiply(history, self.folder / "larger", times)
        return {"tiny": EXAMPLE_HISTORY, "history": history, f"{times}x": larger}

    @cached_property
    def sizes(self):
        """Tiny, the history, and its multiple. The part that times ingest leaves them filled."""
        return [self.filled(name, history) for name, history in self.histories.items()]

    def filled(self, name, history):
        subject = self.subject(name, history)
        if not subject.ledger.home.exists():
            subject.ingest_to_brief()
        return subject

    @cached_property
    def extremes(self):
        """Ten events and a million, of invented conversations. Neither has views yet."""
        checkout = self.empty_checkout("invented")
        origin = ["remote", "add", "origin", f"https://{histories.REPO}"]
        subprocess.run(["git", "-C", checkout, *origin], check=True)
        subjects = []
        for events in (10, self.options.events):
            ledger = Ledger(self.folder / "homes" / f"events-{events}")
            histories.invent(ledger, events)
            subjects.append(Subject(f"{events:,} events", ledger, checkout))
        return subjects
