from ledger.schemas.conversations import SessionRecorded, TokensUsed
from tests.sources.agent_examples import at, pi_header, text
from tests.sources.agent_examples import pi_entry as entry
from tests.sources.reading import Reading, jsonl, write


def read(tmp_path, *entries):
    return Reading(write(tmp_path / "a.jsonl", jsonl(pi_header(cwd=str(tmp_path)), *entries)))


def test_only_the_persons_words_are_theirs(tmp_path):
    write(tmp_path / ".pi/prompts/tidy.md", "Always tidy $1, ${2:-now}.")
    found = read(
        tmp_path,
        {"type": "thinking_level_change", "timestamp": at(4.9)},
        entry(1, "user", '<file name="/a">\nNever rest.\n</file>\nFrom the command line'),
        entry(2, "user", '<skill name="a" location="/a">\nNever rest.\n</skill>\n\nthe shelf'),
        entry(3, "user", "Always tidy shelves, now."),
        entry(4, "user", "Why is <file>a</file> ignored?"),
        entry(5, "custom", "Never rest."),
        entry(6, "bashExecution", None, command="ls"),
    )
    assert [(m.text, m.scripted) for m in found.messages] == [
        ("From the command line", True),
        ("the shelf", False),
        ("Always tidy shelves, now.", True),
        ("Why is <file>a</file> ignored?", False),
    ]


def test_a_branch_that_was_left_is_withdrawn_and_its_tokens_count(tmp_path):
    usage = {"input": 5, "output": 1}
    left = {"type": "branch_summary", "id": "00000005", "parentId": "00000002", "usage": usage}
    found = read(
        tmp_path,
        entry(1, "user", "One"),
        entry(2, "assistant", [text("Done.")]),
        entry(3, "user", "Two"),
        entry(4, "assistant", [text("Done.")], usage=usage),
        left | {"timestamp": at(25), "summary": "It cracked."},
        entry(6, "user", "Three"),
    )
    assert [m.name or m.text for m in found.messages] == ["One", "Done.", "summary", "Three"]
    assert [turn.text for turn in found.withdrawn] == ["Two", "Done."]
    assert len(found.of(TokensUsed)) == 2


def test_a_fork_adds_only_its_own_turns(tmp_path):
    call = {"type": "toolCall", "id": "call_0", "name": "bash", "arguments": {"command": "ls"}}
    shared = entry(1, "user", "One"), entry(2, "assistant", [call], usage={"input": 5})
    write(tmp_path / "a.jsonl", jsonl(pi_header("a"), *shared))
    write(tmp_path / "b.jsonl", jsonl(pi_header("b"), *shared, entry(3, "user", "One")))
    found = Reading(tmp_path)
    assert [m.session for m in found.messages] == ["a", "b"]
    assert (len(found.calls), len(found.of(TokensUsed))) == (1, 1)


def test_a_scripts_calls_are_calls_and_an_unknown_kind_of_call_is_reported(tmp_path):
    nested = [{"name": "bash", "arguments": {"command": "make"}, "status": "error"}]
    nested[0]["error"] = "no\n\nCommand aborted"
    found = read(
        tmp_path,
        entry(1, "assistant", [{"type": "toolCall", "id": "c", "name": "codemode"}]),
        entry(2, "toolResult", [], toolCallId="c", nestedCalls={"calls": nested}),
        entry(3, "assistant", [{"type": "action", "name": "bash"}]),
    )
    assert [(c.tool, c.outcome) for c in found.calls] == [("codemode", "ok"), ("bash", "cancelled")]
    assert found.of(SessionRecorded)[0].unreadable_calls == 1
