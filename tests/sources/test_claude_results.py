import pytest

from ledger.schemas.conversations import TokensUsed
from tests.sources.examples import claude_call, claude_line
from tests.sources.reading import Reading, jsonl, write

PREVIEW = (
    "<persisted-output>\nOutput too large (40KB). Full output saved to: {}\n\nPreview:\nrow 1\n"
    "</persisted-output>"
)


def reading(folder, *lines, name="first.jsonl"):
    return Reading(write(folder / name, jsonl(*lines)))


def notification(status, summary):
    return (
        f"<task-notification>\n<task-id>b1</task-id>\n<status>{status}</status>\n"
        f"<summary>Background command {summary}</summary>\n</task-notification>"
    )


FAILED = notification("failed", '"build" failed with exit code 3')
POLL = "<task_id>b1</task_id>\n<status>completed</status>\n<exit_code>3</exit_code>"


@pytest.mark.parametrize(
    ("later", "outcome", "exit_code"),
    [
        ([], "ok", None),
        ([claude_line(5, "user", FAILED)], "failed", 3),
        ([{"type": "queue-operation", "content": FAILED}], "failed", 3),
        (
            [{"type": "attachment", "attachment": {"type": "queued_command", "prompt": FAILED}}],
            "failed",
            3,
        ),
        ([claude_line(5, "user", notification("completed", "ended (exit code 0)"))], "ok", 0),
        ([claude_line(5, "user", notification("killed", "was stopped"))], "cancelled", None),
        (
            [
                claude_line(
                    5, "assistant", [{"type": "tool_use", "id": "p", "name": "TaskOutput"}]
                ),
                claude_line(
                    6, "user", [{"type": "tool_result", "tool_use_id": "p", "content": POLL}]
                ),
            ],
            "failed",
            3,
        ),
    ],
)
def test_a_background_command_gets_the_outcome_reported_later(tmp_path, later, outcome, exit_code):
    found = reading(tmp_path, *claude_call("Command running in background with ID: b1."), *later)
    assert (found.calls[0].outcome, found.calls[0].exit_code) == (outcome, exit_code)
    assert found.said == []


@pytest.mark.parametrize("name", ["first.jsonl", "first/subagents/agent-a.jsonl"])
def test_output_that_was_saved_aside_is_read_from_the_sessions_folder(tmp_path, name):
    write(tmp_path / "first/tool-results/b1.txt", "row 1\nrow 2")
    lines = claude_call(PREVIEW.format("/moved since/first/tool-results/b1.txt"))
    assert reading(tmp_path, *lines, name=name).calls[0].output == "row 1\nrow 2"


def test_a_preview_cannot_name_a_file_elsewhere(tmp_path):
    path = write(tmp_path / "other/tool-results/b1.txt", "not ours")
    use, result = claude_call(PREVIEW.format(path))
    found = reading(tmp_path, use, result | {"toolUseResult": {"stdout": "row 1\nrow 2"}})
    assert found.calls[0].output == "row 1\nrow 2"


def test_an_advisors_and_a_compactions_tokens_are_counted(tmp_path):
    steps = [{"type": "message", "input_tokens": 4}]
    steps += [{"type": "advisor_message", "model": "large", "input_tokens": 900}]
    replies = [
        claude_line(n, "assistant", "Hi", {"id": "r", "model": "small", "usage": usage})
        for n, usage in enumerate([{"input_tokens": 4}, {"input_tokens": 4, "iterations": steps}])
    ]
    side = {"type": "model_call", "came": {"usage": {"input_tokens": 70}}}
    log = tmp_path / "first/subagents/model-calls/calls.jsonl.record"
    write(log, jsonl({"type": "attachment", "uuid": "u", "sessionId": "first", "attachment": side}))
    write(tmp_path / "first.jsonl", jsonl(*replies))
    used = [(each.model, each.input_tokens) for each in Reading(tmp_path).of(TokensUsed)]
    assert used == [("small", 4), ("large", 900), (None, 70)]


def test_ordinary_records_are_known(tmp_path):
    kinds = ("api-request", "call-started", "cost-state", "tools-used", "next-years-setting")
    blocks = [
        {"type": "server_tool_use", "id": "s", "name": "advisor"},
        {"type": "advisor_tool_result", "tool_use_id": "s", "content": {"text": "Split it."}},
    ]
    notes = [{"type": kind, "sessionId": "first"} for kind in kinds]
    found = reading(tmp_path, claude_line(1, "assistant", blocks), *notes)
    assert (found.ignored, found.problems) == ({}, [])
    assert [(call.tool, call.output) for call in found.calls] == [("advisor", "Split it.")]


def test_saved_output_stays_when_its_file_is_deleted(ledger, tmp_path):
    saved = write(tmp_path / "first/tool-results/b1.txt", "row\n" * 9000 + "end")
    lines = claude_call(PREVIEW.format(saved))
    ledger.ingest(write(tmp_path / "first.jsonl", jsonl(*lines)))
    saved.unlink()
    ledger.ingest(write(tmp_path / "first.jsonl", jsonl(*lines, claude_line(5, "user", "Go on"))))
    assert [row["output"][-3:] for row in ledger.sql("FROM tool_calls")] == ["end"]
