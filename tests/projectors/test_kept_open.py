"""A write that keeps the views open through all its readings."""

import subprocess
import sys

import pytest

from ledger.errors import NotFoundError
from ledger.projectors.engine import database
from ledger.schemas.history import EventsErased, Span

_DIES_BEFORE_ITS_CHECKPOINT = """
import os, sys
from ledger import Ledger
ledger = Ledger(sys.argv[1])
with ledger.alone():
    ledger.remember("The logo is green.")
    os._exit(0)
"""


def briefed(ledger):
    return {line.text for line in ledger.brief().lines}


def is_free(ledger):
    for name in ("reconcile", "refresh", "update", "views"):
        with ledger.home.lock(name, wait=False):
            pass
    return True


def test_a_statement_or_a_decision_opens_the_views_once(ledger, monkeypatch):
    ledger.remember("Use npm.")
    opened, attach = [], database.attach
    monkeypatch.setattr(database, "attach", lambda *given: (opened.append(given), attach(*given)))
    id = ledger.remember("Never use npm.", origin="agent")
    ledger.approve(id)
    ledger.reject(id)
    assert len(opened) == 3


def test_what_a_dead_process_published_is_not_mistaken_for_what_came_later(ledger):
    ledger.remember("Deploy on Fridays.")
    subprocess.run(
        [sys.executable, "-c", _DIES_BEFORE_ITS_CHECKPOINT, ledger.home.root], check=True
    )
    assert briefed(ledger) == {"Deploy on Fridays.", "The logo is green."}
    [rejected] = ledger.sql("SELECT id FROM facts WHERE text ^@ 'Deploy'")
    ledger.reject(rejected["id"])
    assert briefed(ledger) == {"The logo is green."}


def test_damaged_views_are_made_again_by_a_write(ledger):
    ledger.remember("Deploy on Fridays.")
    database.Database(ledger.log).path.write_bytes(b"not a database")
    ledger.remember("The logo is green.")
    assert briefed(ledger) == {"Deploy on Fridays.", "The logo is green."}


def test_a_write_finishes_an_erasure_that_was_cut_short(ledger):
    ledger.remember("The bird is a canary.")
    [(writer, seq)] = ledger.log.frontier().items()
    ledger.log.append([EventsErased((Span(writer, seq, seq),))])
    ledger.remember("The logo is green.")
    assert briefed(ledger) == {"The logo is green."}
    files = (path for path in ledger.home.root.rglob("*") if path.is_file())
    assert not any(b"canary" in path.read_bytes() for path in files)


def test_nobody_waits_while_a_person_confirms_or_after_a_refusal(ledger):
    ledger.remember("Use npm.")
    newer = ledger.remember("Never use npm.")
    asked = []
    ledger.reject(newer, confirm=lambda effects: asked.append(is_free(ledger)))
    assert asked == [True]
    with pytest.raises(NotFoundError):
        ledger.reject("ffffffff")
    assert is_free(ledger)
