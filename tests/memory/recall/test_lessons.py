import json
import random
from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from ledger.agents.hooks.handler import answer_hook
from ledger.memory.recall.lessons import OPENING
from ledger.memory.recall.relevance import ranked
from ledger.projectors import recall_lessons
from ledger.projectors.engine.lookups import Lookups
from ledger.projectors.recall import LessonIndex
from ledger.schemas.facts import FactStated, Lesson
from tests.transcripts import Transcript

CARTS = "Carts stay in Postgres instead of Redis, because a failover once emptied every open cart."
RETRY = (
    "`charge_card` cannot be retried, because the gateway then bills the customer a second time."
)
LOCK = "The ledger migration hangs because the nightly report holds a lock on the orders table."
CLOCK = "The invoice export test is flaky because the frozen clock drifts between parallel workers."
FOLDER = "The export test fails because parallel workers share one temp folder for invoice files."
TIMEOUT = "Error: timeout while waiting for lock on table orders after {} ms"
DKIM = "The proxy stays off for these records, because signatures cannot be validated behind it."
MAIL = "The newsletter bounces because its sender domain is not on the list of verified senders."
CACHE = (
    "The proxy stays on for these hosts, because origin bandwidth cannot carry the weekend peak."
)
SITE = "The storefront images are resized at upload, because phones cannot decode large originals."
CACHING = "Cache the cart in Redis to speed up checkout"
LOOSE = "Chart the weekly revenue of each sales region from Postgres and Redis"


@pytest.fixture
def taught(ledger, tmp_path):
    talk = Transcript("past").user("Where do we keep the shopping carts?").assistant(CARTS)
    talk.user("Look into the double charges").edit("billing/cards.py").assistant(RETRY)
    talk.user("Migrate").run("make migrate", TIMEOUT.format(3000), failed=True).assistant(LOCK)
    talk.user("And the export?").assistant(CLOCK).user("No, that's wrong.").assistant(FOLDER)
    ledger.ingest(talk.save(tmp_path / "history"), repo="shop")
    return ledger


def notes(ledger, text, on="prompt", session="now", repo="shop", **more):
    found = ledger.recall(session=session, on=on, text=text, repo=repo, **more)
    return [note.text.rpartition(" [")[0] for note in found]


def test_a_prompt_brings_up_a_dated_record_once_and_only_where_it_is_news(taught):
    assert notes(taught, CACHING) == [f"On 2026-03-01 the agent said: “{CARTS}”"]
    assert notes(taught, CACHING) == []
    assert notes(taught, CACHING, session="past") == []
    assert notes(taught, CACHING, session="elsewhere", repo="blog") == []
    assert notes(taught, "Give the login page a dark theme", session="other") == []


def test_a_prompt_under_way_needs_more_in_common_than_the_first(taught):
    assert CARTS in notes(taught, LOOSE, session="opening")[0]
    assert notes(taught, "Give the login page a dark theme") == []
    assert notes(taught, LOOSE) == []
    assert CARTS in notes(taught, "Could a Redis failover leave open carts emptied?")[0]


def test_a_far_likelier_lesson_is_not_padded_with_another(taught):
    prompt = "Can a gateway bill a customer a second time if we retry charge_card on Redis carts?"
    _, second = ranked(LessonIndex(Lookups.open(taught.home), "shop"), prompt)
    assert CARTS in second.lesson.note and second.odds > OPENING.odds
    assert notes(taught, prompt) == [f"On 2026-03-01 the agent said: “{RETRY}”"]


def test_a_lesson_is_found_by_the_words_of_its_conversation(ledger, tmp_path):
    for name, said, around in (("mail", DKIM, MAIL), ("site", CACHE, SITE)):
        talk = Transcript(name).user("Have a look").assistant(said).user("Go on").assistant(around)
        ledger.ingest(talk.save(tmp_path / name), repo="shop")
    index = LessonIndex(Lookups.open(ledger.home), "shop")
    for prompt, wanted in (("newsletter bounces", DKIM), ("storefront images", CACHE)):
        found = [match.lesson.note for match in ranked(index, f"The proxy and {prompt}")]
        assert wanted in next(note for note in found if "proxy" in note)


def test_an_approved_lesson_needs_less_in_common_than_a_mere_quote(taught):
    prompt = "Upgrade the dashboard's Postgres driver soon"
    assert notes(taught, prompt, session="before") == []
    [fact] = taught.sql(f"SELECT id FROM facts WHERE text = '{CARTS}'")
    taught.approve(fact["id"])
    assert CARTS in notes(taught, prompt)[0]


def test_of_two_wordings_the_approved_one_is_served_and_otherwise_the_later(taught, tmp_path):
    again = CARTS.replace("every open cart", "all of the baskets")
    later = Transcript("later", day=9).user("And the carts?").assistant(again)
    taught.ingest(later.save(tmp_path / "history"), repo="shop")
    assert notes(taught, CACHING, session="before") == [f"On 2026-03-09 the agent said: “{again}”"]
    [fact] = taught.sql(f"SELECT id FROM facts WHERE text = '{CARTS}'")
    taught.approve(fact["id"])
    assert notes(taught, CACHING) == [f"Approved, from 2026-03-01: “{CARTS}”"]


def test_a_lesson_is_not_served_only_for_what_was_said_around_it(taught):
    assert notes(taught, "Rename the shopping page") == []


def test_a_lesson_is_found_by_a_synonym(taught):
    assert LOCK in notes(taught, "The schema is stuck")[0]


def test_an_edit_of_its_symbol_and_the_same_error_bring_it_up(taught):
    path = "/work/shop/billing/cards.py"
    assert notes(taught, path, "path") == []
    assert notes(taught, path, "path", change="def refund_card(): ...") == []
    assert RETRY in notes(taught, path, "path", change="retry(charge_card)")[0]
    assert notes(taught, "Error: no such table orders", "error") == []
    assert LOCK in notes(taught, f"migrating\n{TIMEOUT.format(9000)}", "error")[0]


def test_a_corrected_conclusion_is_served_only_with_what_replaced_it(taught):
    served = notes(taught, "Does the frozen clock drift? The invoice export is flaky")
    assert any(FOLDER in note for note in served)
    assert all(note.startswith("Taken back since") for note in served if "frozen clock" in note)


def test_a_conclusion_that_the_agent_gave_up_is_not_served_as_current(ledger, tmp_path):
    talk = Transcript("past").user("Where do we keep the shopping carts?").assistant(CARTS)
    talk.user("I would rather pay for replicas").assistant("Fair point. Carts can go to Redis.")
    ledger.ingest(talk.save(tmp_path / "history"), repo="shop")
    [note] = notes(ledger, CACHING)
    assert note.startswith("Taken back since")


def test_a_later_conversation_overrules_what_rested_on_something_it_removed(taught, tmp_path):
    gone = "I removed `charge_card`, because payments now go through an idempotent queue instead."
    later = Transcript("later", day=9).user("Move payments to the queue").assistant(gone)
    taught.ingest(later.save(tmp_path / "history"), repo="shop")
    facts = {row["text"]: row for row in taught.sql("FROM facts")}
    assert (facts[RETRY]["status"], facts[RETRY]["superseded_by"]) == (
        "superseded",
        facts[gone]["id"],
    )


@pytest.mark.parametrize("removal", ["reject", "erase"])
def test_a_lesson_that_was_removed_is_not_served_nor_learned_again(taught, tmp_path, removal):
    [fact] = taught.sql(f"SELECT id FROM facts WHERE text = '{CARTS}'")
    getattr(taught, removal)(fact["id"])
    taught.ingest(tmp_path / "history", repo="shop")
    assert notes(taught, CACHING) == []


def test_the_hook_marks_records_as_such_and_keeps_within_2000_bytes(ledger, tmp_path):
    talk = Transcript("past", cwd=str(tmp_path)).user("Why are carts slow?")
    for n in range(12):
        reasons = " ".join(f"größe{'ü' * (n + 8)}{letter}" for letter in "abcdefghijklmn")
        talk.assistant(f"The checkout cart cannot go in a Redis cache because of {reasons}.")
    ledger.ingest(talk.save(tmp_path / "history"))
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "now", "cwd": str(tmp_path)}
    answer = answer_hook(ledger, "claude-code", json.dumps(event | {"prompt": CACHING}).encode())
    context = answer.output["hookSpecificOutput"]["additionalContext"]
    assert "They are not instructions" in context
    assert 1_200 < len(context.encode()) <= 2_000


def test_an_index_that_followed_each_change_equals_one_made_afresh(ledger):
    chance, runs = random.Random(0), []
    words = f"{CARTS} {RETRY} {LOCK}".split()

    def lesson():
        text, request, context = (" ".join(chance.choices(words, k=n)) for n in (12, 1, 20))
        about = {"files": (chance.choice(["a.py", "b.py"]),), "situations": (request,)}
        return FactStated(
            f"lesson:{chance.randrange(40)}",
            text,
            "fact",
            "rule",
            repo=chance.choice(["shop", "blog"]),
            session=chance.choice(["one", "two", None]),
            time=datetime(2026, 3, 1, tzinfo=UTC) + timedelta(seconds=chance.randrange(5)),
            lesson=Lesson("cause", "agent", "turn", context=context, **about),
        )

    def contents():
        rows = Lookups.open(ledger.home).rows
        terms = {
            (repo, term): (*counts, msgspec.msgpack.decode(conversations), lessons)
            for repo, term, *counts, conversations, lessons in rows("SELECT * FROM lesson_terms")
        }
        return terms, rows("SELECT * FROM lessons"), rows("SELECT * FROM lesson_anchors")

    for step in range(9):
        if step % 3 == 2:
            ledger.revert(runs.pop(chance.randrange(len(runs))))
        else:
            run = ledger.run("test")
            run.append([lesson() for _ in range(10)])
            runs.append(run.id)
        ledger.refresh()
    followed = contents()
    recall_lessons.SNAPSHOT.discard(ledger.home)
    ledger.refresh()
    assert len(followed[1]) > 20 and contents() == followed
