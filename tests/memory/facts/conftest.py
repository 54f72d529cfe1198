import shutil
from datetime import UTC, datetime
from itertools import count

import pytest

from ledger.memory.facts.reconcile import reconcile
from ledger.memory.facts.words import subject_of
from ledger.schemas.base import Evidence
from ledger.schemas.facts import FactStated, fact_id


@pytest.fixture
def derive(ledger):
    """Records a sighting with evidence, in a conversation of its own, and returns its fact's id."""
    numbers = count(1)

    def call(text, origin="rule", *, subject=None, day=None, repo=None, **fields):
        number, subject = next(numbers), subject or subject_of(text)
        (source,) = ledger.append(f"source {number}")
        stated = FactStated(
            subject,
            text,
            "fact",
            origin,
            repo=repo,
            session=f"session {number}",
            evidence=(Evidence(source, f"source {number}"),),
            time=datetime(2026, 1, day or number, tzinfo=UTC),
            **fields,
        )
        ledger.append(stated)
        reconcile(ledger)
        return fact_id(repo, None, subject)

    return call


@pytest.fixture
def statuses(ledger):
    return lambda: {row["text"]: row["status"] for row in ledger.sql("FROM facts")}


@pytest.fixture
def served(ledger):
    return lambda repo=None: sorted(line.text for line in ledger.brief(repo=repo).lines)


@pytest.fixture
def share():
    """Copies one ledger's events into another, as a sync would."""
    return lambda source, to: shutil.copytree(source.home.log, to.home.log, dirs_exist_ok=True)
