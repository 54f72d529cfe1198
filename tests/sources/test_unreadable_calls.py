import pytest

from ledger.schemas.conversations import SessionRecorded
from tests.sources.examples import claude_call, claude_line
from tests.sources.reading import Reading, jsonl, write

PROMPT = claude_line(1, "user", "Build it")
RENAMED = claude_call("done", tool="Shell2")


@pytest.mark.parametrize(
    "lines",
    [
        RENAMED,
        claude_call("done", arguments={"script": "make"}),
        claude_call("done")[1:],
        [{"type": "step", "uuid": "u", "detail": [{"name": "Bash", "input": {}}]}],
        [{"type": "tool-started", "sessionId": "first"}],
        [claude_line(2, "assistant", [{"type": "action", "name": "Bash", "input": "make"}])],
    ],
    ids=["tool", "target", "result", "record", "record name", "block"],
)
def test_a_call_that_cannot_be_read_is_counted_and_named(tmp_path, lines):
    found = Reading(write(tmp_path / "first.jsonl", jsonl(PROMPT, *lines)))
    assert found.of(SessionRecorded)[0].unreadable_calls == 1
    assert ["a call cannot be read" in problem.reason for problem in found.problems] == [True]


@pytest.mark.parametrize(
    "lines",
    [
        claude_call("done", tool="mcp__box__run"),
        claude_call("done", tool="NewPlanner", arguments={"steps": []}),
        claude_call("InputValidationError", is_error=True, arguments={"script": "make"}),
        [{"type": "weather", "uuid": "u"}],
    ],
)
def test_what_says_nothing_of_the_format_is_no_warning(tmp_path, lines):
    assert Reading(write(tmp_path / "first.jsonl", jsonl(PROMPT, *lines))).problems == []


def test_the_import_status_and_doctor_warn_until_a_month_has_gone_well(cli, ledger, tmp_path):
    imported = cli("ingest", write(tmp_path / "first.jsonl", jsonl(PROMPT, *RENAMED)))
    assert "first.jsonl:2: a call cannot be read: Shell2" in imported.err
    warning = "1 call in 1 claude-code session cannot be read, most recently in first."
    assert warning in cli("status").out
    assert [found.ok for found in ledger.doctor() if found.finding == warning] == [False]

    later = claude_line(9, "user", "Hi", sessionId="later", timestamp="2026-05-01T12:00:00Z")
    cli("ingest", write(tmp_path / "later.jsonl", jsonl(later)))
    assert warning not in cli("status").out
