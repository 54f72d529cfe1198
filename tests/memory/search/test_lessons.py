import json
from datetime import UTC, datetime

import pytest

from ledger.schemas.base import Evidence
from ledger.schemas.conversations import MessageRecorded, SessionRecorded
from ledger.schemas.facts import ConflictFound, FactStated, Lesson, fact_id
from ledger.text.formats import short

CLOCK = "The export test is flaky because the clock passes midnight."
FOLDER = "Two workers share one temp folder."
OBJECTION = "No, I froze time and it made no difference."


@pytest.fixture
def say(ledger):
    """Records a turn, in a conversation of that day's own. Its text is its key."""

    def say(text, day=1, role="assistant"):
        time, session = datetime(2026, 3, day, tzinfo=UTC), f"day-{day}"
        turn = MessageRecorded(session, role, text, key=text, time=time, source_id=f"turn-{day}")
        ledger.log.append([SessionRecorded(session, "codex", repo="shop", key=session), turn])

    return say


@pytest.fixture
def learn(ledger, say):
    """Records a turn, and a lesson that quotes it."""

    def learn(text, day=1, **lesson):
        say(turn := f"I looked into it. {text}", day)
        cited = [turn, *filter(None, [lesson.get("reversal")])]
        sighting = FactStated(
            *(text, text, "pitfall", "rule"),
            repo="shop",
            session=f"day-{day}",
            evidence=tuple(map(Evidence, cited)),
            lesson=Lesson("cause", "agent", **lesson),
            time=datetime(2026, 3, day, tzinfo=UTC),
        )
        ledger.append(sighting)
        return fact_id("shop", None, text)

    return learn


def test_a_lesson_and_its_turn_are_one_hit_with_speaker_and_date(ledger, learn, cli):
    id = learn(CLOCK)
    [hit] = ledger.search("midnight")
    assert (hit.id, hit.source_id) == (id, "turn-1")
    assert cli("search", "midnight").out.splitlines() == [
        f"{short(id)}  2026-03-01  lesson (cause), said by the agent · shop",
        f"  {CLOCK}",
    ]
    assert len(ledger.search("why is the export test flaky?")) == 1
    assert [hit.kind for hit in ledger.search("midnight", kind="message")] == ["message"]


def test_a_request_finds_a_lesson_by_its_situation(learn, found):
    learn(FOLDER, situations=("run the suite in parallel",))
    assert found("Make the whole suite run in parallel on the build server") == [FOLDER]
    assert found('"in parallel"') == []


@pytest.mark.parametrize("query", ["midnight", "looked midnight", "Why is the export flaky?"])
def test_a_reversed_conclusion_stands_under_what_replaced_it(ledger, learn, query):
    old, new = learn(CLOCK), learn(FOLDER, day=2)
    ledger.append(ConflictFound(old, new, decisive=(new,)))
    first, second = ledger.search(query)
    assert (first.id, first.supersedes) == (new, second.id)
    assert (second.status, second.superseded_by) == ("superseded", new)
    assert CLOCK in second.text

    ledger.reject(new)
    assert [hit.replacement for hit in ledger.search(query)] == [None] * (1 + ("looked" in query))


@pytest.mark.parametrize("kind", ["message", "fact"])
def test_the_turn_and_the_lesson_both_lead_to_the_last_word(ledger, learn, cli, kind):
    learn(CLOCK, reversal=OBJECTION, successor="The disk is full.")
    middle, last = learn("The disk is full."), learn(FOLDER, day=2)
    ledger.append(ConflictFound(middle, last, decisive=(last,)))
    hits = json.loads(cli("search", "midnight", "--kind", kind, "--json").out)
    assert {hit["kind"] for hit in hits} == {kind}
    assert hits[-1]["replacement"] == {"id": last, "text": FOLDER}
    assert f"Later ({short(last)}): {FOLDER}" in cli("search", "midnight", "--kind", kind).out


def test_a_conclusion_with_no_successor_stands_under_the_turn_that_took_it_back(ledger, learn, say):
    say(OBJECTION, role="user")
    learn(CLOCK, reversal=OBJECTION)
    objection, old = ledger.search("midnight")
    assert (objection.text, old.status) == (OBJECTION, "superseded")
    assert (old.replacement.id, old.replacement.text) == (objection.id, OBJECTION)


def test_near_copies_come_after_other_answers(say, found):
    report = "The invoice job stalls since the tax service refuses more than 200 lines a request"
    for day, opening in enumerate(["Found it.", "To sum up:", "Once more:"], 1):
        say(f"{opening} {report}.", day)
    say(other := "A lock on the invoice table held it up.", day=4)
    assert found("Why does the invoice job stall?")[1] == other


def test_a_sentence_finds_a_synonym_and_keywords_do_not(ledger, say):
    say("The importer is stuck on a full disk.")
    assert ledger.search("why does it hang or freeze?")
    assert not ledger.search("hang freeze")


def test_the_excerpt_of_a_reply_favours_its_opening(ledger, say):
    say(f"The export fails for want of disk. {'And so on. ' * 90} The nightly export fails.")
    [hit] = ledger.search("why does the nightly export fail?")
    assert hit.excerpt.startswith("The export fails for want of disk.")


def test_the_excerpt_for_a_question_goes_on_to_the_answer(ledger, say):
    detail = "I traced each request from the browser to the database and back again. " * 4
    say(f"{detail * 3} Checkout was slow. {detail} The cart has no index. {detail * 3}")
    [hit] = ledger.search("Why was checkout slow?")
    assert "Checkout was slow." in hit.excerpt
    assert "The cart has no index." in hit.excerpt
