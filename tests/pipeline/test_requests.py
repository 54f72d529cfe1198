import json

import pytest

from ledger import Ledger
from ledger.callers import Actor, NotAllowedError
from ledger.errors import ConflictError, InvalidInputError
from tests.commands.test_mcp import converse
from tests.pipeline import history
from tests.pipeline.history import built, facts, in_use, lesson
from tests.transcripts import Transcript

WARM = "Warm the cache first."


def answer(request, *lessons):
    reply = {"title": "Read", "lines": [f"Summary {request.request}."]}
    if request.step == "harvest":
        reply = {"lessons": list(lessons)}
    return {"request": request.request, "reply": reply}


def read_all(ledger, *steps, **options):
    asked = []
    while not (request := ledger.derive_next(*steps, **options)).done:
        ledger.derive_submit(answer(request, lesson(WARM)), reader="ada")
        asked.append(request)
    return asked


def test_an_agent_builds_every_step_newest_first_and_derive_keeps_its_work(ledger, chats):
    ledger.derive()
    assert ledger.derive_next() == ledger.derive_next()
    asked = read_all(ledger)
    pair = ["harvest", "episodes"]
    assert [each.step for each in asked] == [*pair, "monthly", *pair, *pair, "monthly", "core"]
    harvests = [each.input.split(" page")[0] for each in asked if each.step == "harvest"]
    assert [text.split()[-1] for text in harvests] == ["login", "search", "basket"]
    assert facts(ledger) == {WARM: "draft"}
    calls = ledger.sql(
        "SELECT model, min(input_tokens) > 0 AS paid FROM live.model_called GROUP BY 1"
    )
    assert calls == [{"model": "ada", "paid": True}]

    before = in_use(ledger)
    assert ledger.derive().run is None
    history.add(ledger, "coupon", "2026-04-20")
    later = ledger.derive()
    assert built(later) == {"episodes": 1}
    assert [step.outdated for step in later.steps] == [0, 1, 0]
    assert all(row in in_use(ledger) for row in before)
    assert [each.step for each in read_all(ledger)] == [*pair, "monthly", "core"]


def test_a_model_and_an_agent_do_not_repeat_each_others_work(ledger, chats, monkeypatch):
    ledger.derive_submit(answer(ledger.derive_next("harvest")))
    model = history.model()
    monkeypatch.setattr("ledger.models.selection.model", lambda *_, **__: model)
    assert built(ledger.derive("harvest")) == {"harvest": 2}
    assert ledger.derive_next("harvest").done
    assert built(ledger.derive("harvest", model=model)) == {"harvest": 1}


def test_a_bad_reply_is_refused_with_its_reasons_and_the_request_stays_open(ledger, chats, cli):
    request = ledger.derive_next("harvest")
    assert json.loads(cli("derive", "next", "harvest", "--json").out)["schema"] == request.schema
    stamp = ledger.log.stamp()
    invented = answer(
        request, lesson(WARM), lesson("No.", "words nobody said"), lesson("No.", turn=9)
    )
    said = cli("derive", "submit", stdin=json.dumps(invented), status=1).err
    assert "Lesson 2 is refused: its quote is not in passage 1" in said
    assert "Lesson 3 is refused: there is no passage 9" in said
    with pytest.raises(InvalidInputError, match="lessons"):
        ledger.derive_submit({"request": request.request, "reply": {"lesson": []}})
    assert ledger.log.stamp() == stamp

    good = answer(request, lesson(WARM))
    assert "is built" in cli("derive", "submit", stdin=json.dumps(good)).out
    with pytest.raises(ConflictError, match="not open"):
        ledger.derive_submit(good)


def test_an_agent_reads_only_its_repos_and_never_a_personal_chat(ledger, chats):
    history.add(ledger, "payroll", "2026-05-01", repo="office")
    history.add(ledger, "diary", "2026-05-02", repo=None)
    personal, foreign = ledger.derive_next("harvest"), ledger.derive_next("harvest", repo="office")
    assert "diary" in personal.input
    ledger.derive()
    agent = Ledger(ledger.home.root, caller=Actor("codex", "shop"))
    for request in (personal, foreign):
        with pytest.raises(ConflictError):
            agent.derive_submit(answer(request))
    with pytest.raises(NotAllowedError):
        agent.derive_next(repo="office")
    assert {each.repo for each in read_all(agent, "episodes")} == {"shop"}
    assert len(ledger.sql("FROM artifacts WHERE step = 'episodes'")) == 5
    trusted = Ledger(ledger.home.root, caller=Actor("codex", "shop", ("everything",)))
    assert [each.repo for each in read_all(trusted, "episodes")] == ["office"]


def test_a_long_conversation_is_read_in_parts_and_reaches_an_mcp_client_whole(ledger, tmp_path):
    texts = [f"Point {n}. " + "word " * 250 for n in range(80)]
    ledger.ingest(history.chat(tmp_path, "long", *texts), repo="shop")
    ledger.home.config.write_text('[agents]\nallow = ["shop"]\n')

    async def talk(call, client):
        shown = ""
        for outcome in ("needs another reply", "is built"):
            shown += await call("derive_next", step="harvest")
            request = ledger.derive_next("harvest").request
            assert outcome in await call("derive_submit", request_id=request, reply={"lessons": []})
        assert all(f"Point {n}." in shown for n in range(80))
        assert "nothing left" in await call("derive_next", step="harvest")

    converse(talk)
    assert ledger.sql("SELECT model FROM artifacts") == [{"model": "codex-mcp-client"}]


def test_a_reader_is_not_handed_the_turns_in_which_it_reads(ledger, tmp_path):
    session = Transcript("5e55-0001").user("Work through the open requests, please.")
    ledger.ingest(session.save(tmp_path))
    request = ledger.derive_next("harvest")
    session.run("ledger derive next --json", "{}").assistant("That passage holds no lesson at all.")
    ledger.ingest(session.save(tmp_path))
    assert ledger.derive_next("harvest") == request
    ledger.ingest(session.user("Now mend the basket page.").save(tmp_path))
    shown = ledger.derive_next("harvest").input
    assert "basket" in shown
    assert "no lesson" not in shown
