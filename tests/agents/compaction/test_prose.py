import pytest

from ledger.models.protocol import ModelUnavailableError
from tests.agents.compaction.chats import Chat, assert_valid
from tests.models.real import BACK_ENDS, real_model
from tests.models.scripted import Scripted

REPLY = {"progress": "Read the shop.", "decisions": ["Use Decimal."], "next_step": "Round."}


def talk(turns):
    chat = Chat()
    for turn in range(turns):
        chat.say("assistant", f"Step {turn}: " + "the refund is rounded twice, " * 20)
        chat.say("user", "Go on.")
    return chat


def test_notes_come_in_pieces_that_fit_and_earlier_pieces_are_not_asked_again(ledger):
    model = Scripted(REPLY, context_tokens=1500)
    (ledger.home.ensure(ledger.home.root / "prompts") / "compaction.md").write_text("Be brief.")
    result = ledger.compact(talk(20), budget=2000, model=model)
    assert all(text in result.messages[1]["content"] for text in ("Read the shop.", "Use Decimal."))
    asked = len(model.requests)
    assert asked > 2 and not result.problems
    openings = {(r.messages[0].content, r.messages[1].content[:9]) for r in model.requests}
    assert openings == {("You are a careful engineer.", "Be brief.")}
    ledger.compact(talk(22), budget=2000, model=model)
    assert len(model.requests) <= asked + 2


def test_rules_stand_in_for_a_model_that_fails(ledger):
    model = Scripted(ModelUnavailableError("It is down."))
    result = ledger.compact(talk(20), budget=2000, model=model)
    assert result.problems == ["Rules stood in for the model: It is down."]
    assert "Fix the rounding" in result.messages[1]["content"]


@pytest.mark.parametrize("back_end", BACK_ENDS)
def test_a_real_model_writes_notes_and_reuses_its_prefix(ledger, back_end):
    with real_model(ledger, back_end, context_tokens=1200) as model:
        result = ledger.compact(talk(9), budget=1200, keep=1, model=model)
    assert_valid(result.messages)
    assert "## Progress" in result.messages[1]["content"] and result.tokens <= 1200
    cached = ledger.sql("SELECT cache_read_tokens FROM live.model_called ORDER BY seq")
    assert len(cached) > 1 and cached[-1]["cache_read_tokens"] > 100
