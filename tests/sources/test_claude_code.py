import pytest

from ledger.schemas.conversations import SessionRecorded, TokensUsed
from ledger.sources import keys
from ledger.sources.records import Problem
from tests.sources.examples import CALL_ID, claude_call, claude_line
from tests.sources.reading import Reading, jsonl, write


def reading(folder, *lines, name="first.jsonl"):
    return Reading(write(folder / name, jsonl(*lines)))


def test_only_what_the_person_typed_is_a_user_message(tmp_path):
    queued = {"type": "queued_command", "prompt": "And the docs"}
    found = reading(
        tmp_path,
        claude_line(1, "user", "<ide_selection>x = 1</ide_selection>Rename this"),
        claude_line(21, "user", "<system_instruction>Always be brief.</system_instruction>"),
        claude_line(22, "user", "Operation stopped by hook: another session is active"),
        claude_line(2, "user", "Skill body", isMeta=True),
        claude_line(3, "user", "Summary", isCompactSummary=True),
        claude_line(4, "user", "<local-command-stdout>Bye</local-command-stdout>"),
        claude_line(5, "user", "[Request interrupted by user]"),
        claude_line(6, "user", "<command-name>/exit</command-name><command-args></command-args>"),
        claude_line(7, "user", "<command-name>/fix</command-name><command-args>CI</command-args>"),
        claude_line(8, "attachment", "", attachment={"type": "hook_success", "content": "Brief"}),
        claude_line(9, "attachment", "", attachment=queued),
        claude_line(10, "user", "<ledger-memory>\nUse tabs\n</ledger-memory>\nGo on"),
        claude_line(11, "assistant", [{"type": "thinking", "thinking": "Hm"}]),
    )
    typed = [("user", t) for t in ("Rename this", "/fix CI", "And the docs", "Go on")]
    assert found.said == [typed[0], ("other", "Summary"), *typed[1:]]


@pytest.mark.parametrize(
    ("output", "is_error", "outcome", "exit_code"),
    [
        ("done", False, "ok", 0),
        ("Exit code 2\nmake: no rule", True, "failed", 2),
        ("Exit code 1\nPermission to a/b.git denied to you", True, "failed", 1),
        ("The user doesn't want to proceed with this tool use.", True, "declined", None),
        ("Permission to use Bash with command a\nb has been denied.", True, "declined", None),
        ("<tool_use_error>Sibling tool call errored</tool_use_error>", True, "cancelled", None),
        ("Exit code 137\n[Request interrupted by user for tool use]", True, "cancelled", 137),
    ],
)
def test_a_call_carries_its_outcome(tmp_path, output, is_error, outcome, exit_code):
    (call,) = reading(tmp_path, *claude_call(output, is_error)).calls
    assert (call.outcome, call.exit_code, call.duration_ms) == (outcome, exit_code, 2000)
    assert (call.action, call.target, call.cwd) == ("run", "make test", "/srv/shop")


def test_a_result_outranks_the_pending_call_under_the_key_that_hooks_use(tmp_path):
    use, result = claude_call("done")
    (pending,), (done,) = reading(tmp_path, use).calls, reading(tmp_path, use, result).calls
    assert pending.key == done.key == keys.call_key("claude-code", "any session", CALL_ID)
    assert [(c.outcome, c.revision) for c in (pending, done)] == [("pending", 0), ("ok", 1)]


def test_a_reply_over_several_lines_is_counted_once_at_its_highest(tmp_path):
    lines = [
        claude_line(n, "assistant", "Hi", {"id": "reply", "usage": {"output_tokens": tokens}})
        for n, tokens in enumerate([2, 90, 5])
    ]
    assert [u.output_tokens for u in reading(tmp_path, *lines).of(TokensUsed)] == [90]


def test_a_fork_adds_only_what_is_new(tmp_path):
    first = claude_line(1, "user", "yes")
    write(tmp_path / "first.jsonl", jsonl(first))
    fork = [line | {"sessionId": "fork"} for line in (first, claude_line(2, "user", "yes"))]
    write(tmp_path / "fork.jsonl", jsonl(*fork))
    assert [message.session for message in Reading(tmp_path).messages] == ["first", "fork"]


def test_a_subagent_has_its_own_session_and_no_user(tmp_path):
    found = reading(tmp_path, claude_line(1, "user", "Look", isSidechain=True, agentId="a1"))
    (session,) = found.of(SessionRecorded)
    assert (session.session, session.parent) == ("agent-a1", "first")
    assert found.said == [("delegator", "Look")]


def test_broken_lines_are_named_and_a_line_in_mid_write_is_not(tmp_path):
    one, two = (jsonl(claude_line(n, "user", "a\u2028b \ud83d")) for n in (1, 2))
    text = one.replace("\\u2028", "\u2028") + '{"type": \n' + two + '{"type": "us'
    found = Reading(write(tmp_path / "first.jsonl", text))
    assert found.said == [("user", "a\u2028b \ufffd")] * 2
    assert found.problems == [Problem(2, "not valid JSON")]
