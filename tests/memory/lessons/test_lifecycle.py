from datetime import UTC, datetime

import pytest

from ledger.schemas.facts import ConflictFound, FactStated, Lesson, fact_id

CLOCK, FOLDER = "The export test fails on the clock.", "The export test shares a temp folder."


@pytest.fixture
def state(ledger):
    def state(text, day=1, session="one", **lesson):
        sighting = FactStated(
            *(text, text, "pitfall", "rule"),
            repo="shop",
            session=session,
            lesson=Lesson("cause", "agent", **lesson),
            time=datetime(2026, 3, day, tzinfo=UTC),
        )
        ledger.append(sighting)
        return fact_id("shop", None, text)

    return state


def standing(ledger, id):
    [row] = ledger.sql(f"SELECT status, superseded_by FROM facts WHERE id = '{id}'")
    return row["status"], row["superseded_by"]


def test_repeating_a_lesson_makes_it_neither_active_nor_work_for_a_person(ledger, state):
    for session in ("one", "two", "three"):
        id = state(CLOCK, session=session)
    assert standing(ledger, id) == ("noted", None)
    assert ledger.review(repo="shop").waiting == 0
    ledger.approve(id)
    assert standing(ledger, id) == ("active", None)


def test_a_lesson_taken_back_in_its_conversation_leads_to_its_successor(ledger, state):
    old = state(CLOCK, reversal="No, it is not the clock.", successor=FOLDER)
    new = state(FOLDER)
    assert standing(ledger, old) == ("superseded", new)


def test_a_later_lesson_supersedes_until_it_is_rejected(ledger, state):
    old, new = state(CLOCK), state(FOLDER, day=2, session="two")
    ledger.append(ConflictFound(old, new, decisive=(new,)))
    assert (standing(ledger, old), standing(ledger, new)) == (("superseded", new), ("noted", None))
    ledger.reject(new)
    assert standing(ledger, old) == ("noted", None)
