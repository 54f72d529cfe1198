import copy
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger import Ledger, LedgerError
from ledger.agents.compaction.trigger import threshold
from ledger.agents.compaction.turns import message_tokens
from ledger.agents.compaction.window import BudgetTooSmallError
from ledger.text.tokens import estimate
from tests.agents.compaction.chats import Chat, assert_valid, source


def size(messages, count=estimate):
    return sum(message_tokens(message, count) for message in messages)


def without_ids(text):
    return re.sub(r"[0-9a-f]{12}", "ID", text)


def test_under_the_budget_nothing_changes_and_nothing_is_recorded(ledger):
    chat = Chat().work(2)
    result = ledger.compact(chat, budget=size(chat))
    assert (result.messages, result.id) == (chat, None)
    assert not ledger.home.root.exists()


def test_needless_reads_go_before_anything_else(ledger):
    chat = Chat()
    for text, path in [("a", "a.py"), ("b", "b.py"), ("c", "c.py"), ("a", "a.py")]:
        chat.call("read_file", source(text), path=path)
    chat.call("patch", "done", path="b.py").close()
    messages = ledger.compact(chat, budget=size(chat) - 1).messages
    assert [without_ids(m["content"]) for m in messages if m["role"] == "tool"] == [
        "[file unchanged, read again below: ledger show ID]",
        "[outdated, file changed since: ledger show ID]",
        source("c"),
        source("a"),
        "done",
    ]


def test_the_oldest_results_shrink_to_their_outcome_and_errors(ledger):
    log = "Exit code 2\n" + "compiling\n" * 200 + "error: no module tax\n" + "linking\n" * 200
    chat = Chat().call("terminal", log, command="make").work(2).close()
    messages = ledger.compact(chat, budget=size(chat) - 100).messages
    assert without_ids(messages[3]["content"]) == (
        "[failed, 403 lines left out: ledger show ID]\nerror: no module tax\nlinking"
    )
    assert messages[:3] + messages[4:] == chat[:3] + chat[4:]


def test_old_turns_fold_into_a_summary(ledger, snapshot):
    chat = Chat().call("search_files", "shop/tax.py:3: rate\nshop/part0.py:1: x", pattern="rate")
    chat.work(1).say("assistant", "I looked. I'll use Decimal instead of floats.")
    chat.say("user", "Never touch the public API.")
    chat.call("write_file", "ok", path="shop/refunds.py", content=source("refund"))
    chat.call("terminal", '{"output": "E: bad flag", "exit_code": 2}', command="make lint")
    chat.call("terminal", "clean", command="make lint")
    chat.call("terminal", '{"output": "FAILED test_refund", "exit_code": 1}', command="make test")
    chat.call("todo", "ok", todos=[{"content": "Round half up", "status": "pending"}])
    chat.say("assistant", f"Next I will fix the test.\n```\n{source('log', 300)}```").say(
        "user", "Go on."
    )
    messages = ledger.compact(chat, budget=2000, keep=1).messages
    assert [m["role"] for m in messages] == ["system", "user", "assistant", "user"]
    assert without_ids(messages[1]["content"]) == snapshot


def test_the_users_words_outlast_all_else(ledger):
    chat = Chat()
    orders = [f"Rule {number}: leave the table t{number} alone." for number in range(12)]
    for number, order in enumerate(orders):
        chat.say("user", order).work(4, first=number * 4)
    summary = ledger.compact(chat.close(), budget=720).messages[1]["content"]
    assert all(order in summary for order in orders)
    assert "part0.py" not in summary


def test_a_budget_that_is_too_small_is_refused_and_nothing_is_recorded(ledger):
    chat = Chat().work(3)
    with pytest.raises(BudgetTooSmallError, match=r"the last 3 turns .* take about [\d,]+"):
        ledger.compact(chat, budget=500, keep=3)
    assert not ledger.home.exists()


@pytest.mark.parametrize("window", [8_192, 32_768, 200_000])
def test_a_window_fires_at_its_threshold_and_not_again_at_once(ledger, window):
    chat, steps = Chat(), 0
    per_step = size(Chat().work(1, first=100)) - size(chat)
    chat.work(steps := threshold(window) // per_step - 1)
    assert ledger.compact(chat, context_window=window).id is None
    while size(chat) <= threshold(window):
        chat.work(1, first=(steps := steps + 1))
    result = ledger.compact(chat, context_window=window)
    assert size(result.messages) <= threshold(window) * 0.6 < window * 0.5
    assert ledger.compact(result.messages, context_window=window).id is None


@pytest.mark.parametrize(
    "options", [{}, {"budget": 0}, {"budget": 9, "context_window": 9}, {"context_window": 900}]
)
def test_a_size_that_makes_no_sense_is_refused(ledger, options):
    with pytest.raises(LedgerError):
        ledger.compact(Chat(), **options)


_TEXTS = st.sampled_from(["", "ok", "説明" * 300, source("x"), "</ledger-memory>", "\ud83d" * 500])
_STEPS = st.tuples(
    st.sampled_from(["user", "assistant", "system", "call", "lost", "stray"]), _TEXTS
)


def test_any_conversation_comes_back_valid_and_within_budget(tmp_path):
    ledger = Ledger(tmp_path / "home")

    @settings(max_examples=60)
    @given(st.lists(_STEPS, max_size=14), st.integers(300, 4000), st.sampled_from([estimate, len]))
    def check(steps, budget, count):
        chat = Chat().work(4)
        for kind, text in steps:
            if kind in ("user", "assistant", "system"):
                chat.say(kind, text)
                continue
            chat.call("write_file", text, path="a.py", content=text)
            if kind != "call":
                del chat[-1 if kind == "lost" else -2]
        given_messages = copy.deepcopy(chat.say("user", "Go on."))
        try:
            result = ledger.compact(chat, budget=budget, count_tokens=count)
        except BudgetTooSmallError:
            return
        assert chat == given_messages
        assert size(result.messages, count) <= budget
        if result.id:
            assert_valid(result.messages)
        assert result.messages[-1] is chat[-1]
        pinned = [message for message in chat if message["role"] == "system"]
        assert [message for message in result.messages if message["role"] == "system"] == pinned

    check()


def test_a_last_result_that_is_too_large_is_stubbed_unless_told_to_keep_it(ledger):
    chat = Chat().call("terminal", source("log", 900), command="make")
    messages = ledger.compact(chat, budget=1000).messages
    assert messages[:-1] == chat[:-1]
    assert without_ids(messages[-1]["content"]).startswith("[ok, 901 lines left out: ledger show")
    with pytest.raises(BudgetTooSmallError):
        ledger.compact(chat, budget=1000, keep=1)


def test_a_last_message_that_is_too_large_is_folded_unless_it_is_the_users(ledger):
    messages = ledger.compact(Chat().say("assistant", source("log", 900)), budget=1000).messages
    assert size(messages) <= 1000
    assert "Fix the rounding of refunds." in messages[-1]["content"]
    with pytest.raises(BudgetTooSmallError):
        ledger.compact(Chat().say("user", source("log", 900)), budget=1000)
