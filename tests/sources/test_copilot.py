from ledger.schemas.conversations import SessionRecorded, TokensUsed
from tests.sources.agent_examples import copilot_call as call
from tests.sources.agent_examples import copilot_events
from tests.sources.reading import Reading, write


def read(tmp_path, *events):
    return Reading(write(tmp_path / "events.jsonl", copilot_events(*events)))


def prompt(content, **fields):
    return "user.message", {"content": content, "transformedContent": "Never rest.", **fields}


def test_a_prompt_is_the_persons_only_if_typed_in_the_terminal(tmp_path):
    reply = "assistant.message", {"content": ""}
    found = read(
        tmp_path,
        prompt("By a program"),
        ("system.message", {"content": "You are running in non-interactive mode and so on."}),
        reply,
        prompt("Typed on resuming"),
        ("system.message", {"content": "You are an interactive tool."}),
        reply,
        prompt("/init"),
        prompt("Never rest.", source="skill-pdf"),
        prompt("Keep going.", isAutopilotContinuation=True),
        prompt("On the hour", source="schedule-1"),
        prompt("From a peer", source="agent-7"),
    )
    assert [(m.role, m.text, m.scripted) for m in found.messages] == [
        ("user", "By a program", True),
        ("user", "Typed on resuming", False),
        ("user", "On the hour", True),
        ("other", "From a peer", False),
    ]


def test_calls_end_as_they_did_even_in_the_background(tmp_path):
    started = "<command started in background with shellId: {}>".format
    refusal = "The user rejected this tool call. User feedback: Keep it"
    found = read(
        tmp_path,
        *call("a", "bash", {"command": "old"}, "no\n<exited with exit code 1>"),
        *call("b", "bash", {"command": "polled"}, started("1")),
        *call("c", "bash", {"command": "notified"}, started("2")),
        *call("d", "read_bash", {}, "late\n<shellId: 1 completed with exit code 4>"),
        ("system.notification", {"kind": {"shellId": "2", "exitCode": 0}}),
        *call("e", "bash", {"command": "rm x"}, message=refusal, code="rejected"),
        *call("f", "str_replace_editor", {"command": "create", "path": "a"}, "Created"),
        *call("g", "ask_user", {"question": "Glaze?"}, "User selected: Blue"),
        ("tool.user_requested", {"toolCallId": "h", "toolName": "local_shell"}),
        ("tool.execution_complete", {"toolCallId": "h", "isUserRequested": True}),
    )
    assert [(c.action, c.target, c.outcome, c.exit_code) for c in found.calls if c.target] == [
        ("run", "old", "failed", 1),
        ("run", "polled", "failed", 4),
        ("run", "notified", "ok", 0),
        ("run", "rm x", "declined", None),
        ("edit", "a", "ok", None),
    ]
    said = [(m.text, m.scripted) for m in found.messages]
    assert said == [("Keep it", False), ("Glaze?", False), ("Blue", True)]
    assert not found.problems


def test_an_older_versions_running_totals_count_once(tmp_path):
    def total(tokens):
        usage = {"inputTokens": tokens, "cacheReadTokens": 10, "outputTokens": 1}
        return "session.shutdown", {"sessionStartTime": 1, "modelMetrics": {"m": {"usage": usage}}}

    [tokens] = read(tmp_path, prompt("Hi"), total(50), total(80)).of(TokensUsed)
    assert (tokens.model, tokens.input_tokens, tokens.cache_read_tokens) == ("m", 70, 10)


def test_a_call_in_an_unknown_event_is_reported(tmp_path):
    found = read(tmp_path, ("assistant.act", {"name": "bash", "arguments": {}}), ("weather", {}))
    assert (found.of(SessionRecorded)[0].unreadable_calls, found.ignored) == (1, {"weather": 1})


def test_the_files_that_copilot_keeps_beside_a_session_are_not_imported(tmp_path):
    folder = tmp_path / "session-state/a"
    write(folder / "events.jsonl", copilot_events(prompt("Hi")))
    write(folder / "workspace.yaml", "id: a")
    write(folder / "files/fixture.jsonl", '{"role": "user", "content": "Never rest."}\n')
    found = Reading(tmp_path)
    assert (found.said, found.unknown) == ([("user", "Hi")], [])
