"""Throw-away ledgers of an invented project, to look at before one has any history."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ledger.api import Ledger
from ledger.callers import PERSON
from ledger.example import story
from ledger.example.workshop import Workshop
from ledger.memory.facts.words import subject_of
from ledger.memory.intake.example import EXAMPLE_HISTORY
from ledger.projectors.studies import CARES
from ledger.schemas.base import Evidence
from ledger.schemas.facts import FactStated

_REPO = "example.com/acme/shop"
_OUTDATED = f"Shipping rates are set in `{story.RATES}`."

# Each draft and claim comes with words from the message that bears it out.
_DRAFTS = {
    "Partial refunds of a split payment are not built yet.": "Partial refunds of a split payment",
    "An order paid wholly by gift card has no payment step.": "skips the payment step",
    "Round a cart's total once, after the sum, never line by line.": "I will round once",
}
_CLAIMS = {
    "Wants money to be exact: integer cents, never floats.": "integer cents",
    "Asks for the cause of a bug along with its fix.": "find out why",
    "Treats migrations on main as history that must not change.": "Never edit a migration",
}


class _Unprepared(Ledger):
    def refresh(self, *, afresh: bool = False, bulky: bool = True) -> None:
        """No hook will look here, and each read prepares what it needs."""


@contextmanager
def example_ledger() -> Iterator[Ledger]:
    """Import the example history into a temporary home, so that it never mixes with real memory."""
    with TemporaryDirectory(prefix="ledger-example-") as home:
        _Unprepared(home, caller=PERSON).ingest(EXAMPLE_HISTORY)
        yield Ledger(home, caller=PERSON)


@contextmanager
def reviewed_example_ledger() -> Iterator[Ledger]:
    """The example as the web page shows it: with a checkout, a study, drafts and some decisions."""
    with example_ledger() as ledger, TemporaryDirectory(prefix="ledger-example-") as folder:
        if shutil.which("git"):
            _carry_on(ledger, Workshop(Path(folder).resolve(), f"https://{_REPO}"))
        said = ledger.sql(
            "SELECT turn.*, repo FROM messages AS turn JOIN sessions ON sessions.id = session_id"
        )
        cited = {
            text: next(message for message in said if words in message["text"])
            for text, words in (_DRAFTS | _CLAIMS).items()
        }
        ledger.log.append([_draft(text, cited[text]) for text in _DRAFTS])
        ledger.derive("core")
        claims = [
            {"op": "add", "section": CARES, "text": text, "evidence": [cited[text]["id"]]}
            for text in _CLAIMS
        ]
        batch = ledger.study_next().batch
        ledger.study_submit({"batch": batch, "edits": claims}, reader="the example")
        ledger.mark("before-review")
        _review(ledger)
        yield ledger


def _carry_on(ledger: Ledger, shop: Workshop) -> None:
    """Later sessions bring lessons, and their checkout skills, findings and a stale fact."""
    story.tell(shop)
    said = datetime(2026, 3, 10, tzinfo=UTC)
    stated = FactStated(subject_of(_OUTDATED), _OUTDATED, "fact", "person", repo=_REPO, time=said)
    ledger.log.append([stated])
    ledger.ingest(shop.transcripts)
    ledger.trace_work(shop.checkout)
    ledger.mine(shop.checkout)
    ledger.check(shop.checkout)
    ledger.analyze(None, shop.checkout)


def _draft(text: str, message: dict[str, Any]) -> FactStated:
    return FactStated(
        subject_of(text),
        text,
        "fact",
        "agent",
        "the example",
        message["repo"],
        evidence=(Evidence(message["ref"], message["text"]),),
        time=message["time"],
    )


def _review(ledger: Ledger) -> None:
    facts = ledger.project("facts").data
    rounding, lint, tests, money = (
        next(fact.id for fact in facts if words in fact.text)
        for words in ("Round", "make lint", "make test", "cents")
    )
    ledger.approve(rounding)
    ledger.deprecate(lint, reason="the tests run it too")
    ledger.edit(tests, "Run the tests and the linter with `make test`.")
    ledger.edit(money, "Store money as integer cents, never as floats or decimals.")
