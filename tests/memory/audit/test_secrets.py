import json
from unicodedata import normalize

import pytest

from ledger.log import redaction
from ledger.memory.audit.erase import erase_returned_copies
from ledger.schemas.base import Evidence
from ledger.schemas.facts import FactStated
from ledger.schemas.observations import ObservationRecorded

PASSWORD = "Tr0ub" + "4dor!x"
COMMAND = f"mongosh -u ann -p {PASSWORD} app"
REDACTED = "mongosh -u ann -p [redacted:password] app"


@pytest.fixture
def without_rules(monkeypatch):
    """Until `undo()`, as a release whose rules did not know the shape."""
    with monkeypatch.context() as patch:
        patch.setattr(redaction, "find_secrets", lambda text, rules: [])
        yield patch


@pytest.fixture
def chat(tmp_path):
    path = tmp_path / "chat.jsonl"
    turns = [("user", f"Connect with {COMMAND}"), ("assistant", f"I tried {PASSWORD} twice.")]
    path.write_text("".join(json.dumps({"role": r, "content": c}) + "\n" for r, c in turns))
    return path


def holds_password(ledger):
    files = (path for path in ledger.home.root.rglob("*") if path.is_file())
    return any(PASSWORD.lower().encode() in path.read_bytes().lower() for path in files)


def texts(ledger):
    return sorted(hit.text for hit in ledger.search("mongosh tried"))


def test_turns_come_back_redacted_and_once(ledger, chat, without_rules):
    ledger.ingest(chat)
    without_rules.undo()
    plan = ledger.erase_secrets(dry_run=True)
    assert {kind for leak in plan.leaks for kind in leak.kinds} == {"password"}
    assert PASSWORD not in repr(plan) and holds_password(ledger)

    ledger.erase_secrets()
    chat.touch()
    ledger.ingest(chat)
    assert texts(ledger) == [f"Connect with {REDACTED}", "I tried [redacted:password] twice."]
    assert not holds_password(ledger)
    assert ledger.erase_secrets().leaks == []


def test_doctor_points_to_it_while_a_secret_is_left(ledger, without_rules, tmp_path):
    ledger.append(COMMAND)
    without_rules.undo()
    assert "secrets" in [found.subject for found in ledger.doctor(project=tmp_path)]
    ledger.erase_secrets()
    assert "secrets" not in [found.subject for found in ledger.doctor(project=tmp_path)]


def test_what_was_rolled_back_does_not_return(ledger, chat, without_rules):
    ledger.mark("before")
    ledger.ingest(chat)
    ledger.rollback("before")
    without_rules.undo()
    assert ledger.erase_secrets().dropped
    assert texts(ledger) == [] and not holds_password(ledger)


def test_the_last_decision_on_a_fact_stands(ledger, without_rules):
    fact = ledger.remember(f"Open the database with {COMMAND}")
    ledger.deprecate(fact, reason="moved")
    ledger.approve(fact)
    ledger.reject(fact)
    without_rules.undo()
    ledger.erase_secrets()
    with ledger.read() as reading:
        facts = reading.execute("SELECT text, status FROM facts")
    assert facts == [(f"Open the database with {REDACTED}", "rejected")]
    assert not holds_password(ledger)


def test_what_cites_an_event_by_its_id_survives_a_sync(ledger, without_rules):
    [id] = ledger.append(COMMAND)
    cited = (Evidence(id, "mongosh"),)
    ledger.log.append([FactStated("db", "We use MongoDB.", "fact", "person", evidence=cited)])
    without_rules.undo()
    ledger.erase_secrets()
    assert erase_returned_copies(ledger) == 0
    assert [hit.text for hit in ledger.search("MongoDB")] == ["We use MongoDB."]


@pytest.mark.parametrize(
    ("stored", "asked"),
    [(normalize("NFD", "Frau Müller"), "MÜLLER"), ("هو كَتَبَ", "كتب"), ("我的病历在这", "病历")],
)
def test_matching_finds_a_word_however_it_was_encoded(ledger, stored, asked):
    ledger.append(stored)
    assert ledger.erase(matching=asked).erased == {"observation.recorded": 1}


def test_keys_that_differ_only_in_a_password_stay_apart_and_cited(ledger, without_rules):
    keys = [f"password=hunter{n}" for n in range(100)]
    ledger.log.append([ObservationRecorded(f"note {n}", key=key) for n, key in enumerate(keys)])
    cited = tuple(map(Evidence, keys))
    ledger.log.append([FactStated("db", "We use MongoDB.", "fact", "person", evidence=cited)])
    without_rules.undo()
    ledger.erase_secrets()
    lines = [line for batch in ledger.log.batches() for line in batch if line.salt]
    bodies = [json.loads(bytes(line.body)) for line in lines]
    stored = [body["key"] for body in bodies if body["type"] == "observation.recorded"]
    [fact] = [body for body in bodies if body["type"] == "fact.stated"]
    assert len(set(stored)) == len(keys) and "hunter" not in repr(bodies)
    assert [each["ref"] for each in fact["evidence"]] == stored
    assert ledger.erase_secrets().leaks == []
