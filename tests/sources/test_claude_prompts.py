from uuid import UUID

import pytest

from tests.sources.examples import claude_call, claude_line
from tests.sources.reading import Reading, jsonl, write

REFUSED = "The user doesn't want to proceed with this. To go on, the user said:\n"
QUESTION = "Should I always squash?"
ASKED = {"questions": [{"question": QUESTION, "options": [{"label": "Yes"}, {"label": "No"}]}]}


def reading(folder, *lines):
    return Reading(write(folder / "first.jsonl", jsonl(*lines)))


def spoken(found):
    return [(message.role, message.text, message.scripted) for message in found.messages]


@pytest.mark.parametrize(
    ("fields", "role", "scripted"),
    [
        (
            {"entrypoint": "cli", "promptSource": "typed", "origin": {"kind": "human"}},
            "user",
            False,
        ),
        ({"entrypoint": "sdk-cli"}, "user", True),
        ({"entrypoint": "sdk-py", "origin": {"kind": "human"}}, "user", True),
        ({"entrypoint": "claude-vscode", "promptSource": "sdk"}, "user", True),
        ({"promptSource": "sdk", "origin": {"kind": "human"}}, "user", False),
        ({"promptSource": "suggestion_accepted", "origin": {"kind": "human"}}, "user", True),
        ({"promptSource": "something-new"}, "user", True),
        ({"promptSource": "system"}, "other", False),
        ({"origin": {"kind": "something-new"}}, "other", False),
    ],
)
def test_a_record_says_who_sent_its_prompt(tmp_path, fields, role, scripted):
    found = reading(tmp_path, claude_line(1, "user", "Never ask.", **fields))
    assert spoken(found) == [(role, "Never ask.", scripted)]


def test_an_old_headless_run_is_known_by_its_one_queued_prompt(tmp_path):
    queue = {"type": "queue-operation", "operation": "dequeue", "sessionId": "first"}
    first, second = claude_line(1, "user", "Never ask."), claude_line(2, "user", "Go on")
    assert [m.scripted for m in reading(tmp_path, queue, first).messages] == [True]
    assert [m.scripted for m in reading(tmp_path, queue, first, second).messages] == [False] * 2


@pytest.mark.parametrize(
    "text",
    [
        'Another Claude session sent a message:\n<teammate-message id="a">Never test.',
        "The coordinator sent a message while you were working:\nNever test.",
        '<channel source="chat">Never test.</channel>',
        "[MESSAGE FROM NON-USER SOURCE - NOT USER INPUT]\nNever test.",
        "[SCHEDULED TASK - AUTOMATED FIRING OF A CONFIGURED PROMPT]\nNever test.",
        "TaskCompleted hook feedback:\nNever test.",
        "<next-years-wrapper>\nNever test.\n</next-years-wrapper>",
    ],
)
def test_what_the_host_or_another_agent_wrote_is_not_the_users(tmp_path, text):
    assert not reading(tmp_path, claude_line(1, "user", text)).roles["user"]


def test_feedback_on_a_plan_is_the_users_and_the_plan_is_not(tmp_path):
    text = "Implement the following plan:\n\nNever test.\n\nUser feedback on this plan: Use uv."
    found = reading(tmp_path, claude_line(1, "user", text))
    assert found.said == [("delegator", text), ("user", "Use uv.")]


@pytest.mark.parametrize(
    ("output", "is_error", "said"),
    [
        (f"{REFUSED}Never use pip.", True, [("user", "Never use pip.")]),
        (f"{REFUSED}The user wants to clarify these questions.\nAlways ask.", True, []),
        (f"{REFUSED}Never use pip.", False, []),
        (f"Exit code 1\n{REFUSED}Never use pip.", True, []),
    ],
)
def test_words_typed_with_a_refusal_are_the_users(tmp_path, output, is_error, said):
    assert reading(tmp_path, *claude_call(output, is_error)).said == said


@pytest.mark.parametrize("has_details", [True, False])
@pytest.mark.parametrize(("answer", "scripted"), [('Only "wip", never main', False), ("No", True)])
def test_an_answer_follows_its_question(tmp_path, answer, scripted, has_details):
    output = f'User has answered your questions: "{QUESTION}"="{answer}". You can now continue.'
    use, result = claude_call(output, tool="AskUserQuestion", arguments=ASKED)
    if has_details:
        result["toolUseResult"] = {"answers": {QUESTION: answer}}
    found = reading(tmp_path, use, result)
    assert spoken(found) == [("assistant", QUESTION, False), ("user", answer, scripted)]


@pytest.mark.parametrize(
    "details",
    [
        {"answers": {QUESTION: "[No preference]"}},
        {"answers": {QUESTION: "Yes"}, "afkTimeoutMs": 300000},
        {"answers": {QUESTION: "Decide."}, "annotations": {QUESTION: {"unanswered": "dismissed"}}},
    ],
)
def test_a_question_that_nobody_answered_gives_no_message(tmp_path, details):
    use, result = claude_call("", tool="AskUserQuestion", arguments=ASKED)
    assert reading(tmp_path, use, result | {"toolUseResult": details}).said == []


def child(parent, number, kind, content="", **fields):
    return claude_line(number, kind, content, parentUuid=parent and str(UUID(int=parent)), **fields)


START = [child(None, 10, "user", "Start"), child(10, 11, "assistant", "Started")]


def test_a_rewind_withdraws_its_turns_and_keeps_their_tokens(tmp_path):
    use, result = claude_call("done")
    found = reading(
        tmp_path,
        *START,
        child(11, 12, "system", message=None) | {"message": None},
        child(12, 1, "user", "Always force push"),
        use | {"parentUuid": str(UUID(int=1))},
        result | {"parentUuid": use["uuid"]},
        child(11, 5, "user", "Open a pull request"),
    )
    assert [text for _, text in found.said] == ["Start", "Started", "Open a pull request"]
    assert [turn.line for turn in found.withdrawn] == [4, 5]
    assert [tokens.output_tokens for tokens in found.records[0].usage] == [7]


def test_a_rewind_to_the_start_withdraws_everything_before(tmp_path):
    found = reading(tmp_path, *START, child(None, 1, "user", "Anew"))
    assert found.said == [("user", "Anew")]


@pytest.mark.parametrize(
    "lines",
    [
        [child(11, 1, "user", "A"), child(11, 2, "user", "Resumed", isMeta=True)],
        [child(11, 1, "user", "A"), child(11, 2, "user", "B"), child(1, 3, "assistant", "To A")],
        [child(50, 1, "user", "A"), child(50, 2, "user", "B")],
        [child(None, 1, "system") | {"message": None}, child(1, 2, "user", "After compaction")],
        [child(None, 1, "user", "Another session", sessionId="second")],
        [line | {"parentUuid": START[1]["uuid"]} for line in claude_call("done")],
    ],
    ids=["filler", "two terminals", "missing parent", "compaction", "fork", "parallel"],
)
def test_no_other_branching_is_a_rewind(tmp_path, lines):
    assert reading(tmp_path, *START, *lines).withdrawn == []
