import json

import pytest
import zstandard

from ledger.schemas.conversations import SessionRecorded, TokensUsed
from ledger.sources import tools
from tests.sources.examples import EXAMPLES, codex_call, codex_line, codex_message, codex_tokens
from tests.sources.reading import Reading, jsonl, write

PARENT, OLD_TURN, CHILD, NEW_TURN = (f"019e1fee-000{n}-7000-8000-000000000000" for n in range(4))


def reading(folder, *lines, **meta):
    first = codex_line("session_meta", id=CHILD, **meta)
    return Reading(write(folder / "rollout.jsonl", jsonl(first, *lines)))


def test_injected_blocks_and_repeating_events_are_not_messages(tmp_path):
    found = reading(
        tmp_path,
        codex_message("developer", "Sandbox rules"),
        codex_message("user", "# AGENTS.md instructions for /srv", "<environment_context>\n"),
        codex_message("user", "Open tabs: a.py\n## My request for Codex:\nFix it"),
        codex_line("event_msg", type="user_message", message="Fix it"),
        codex_message("user", "Fix it"),
    )
    assert found.said == [("user", "Fix it")] * 2


@pytest.mark.parametrize(
    ("output", "outcome", "exit_code"),
    [
        ("Wall time: 1.5 seconds\nProcess exited with code 0\nOutput:\nExit code: 3", "ok", 0),
        ("Exit code: 2\nWall time: 0 seconds\nOutput:\nno rule", "failed", 2),
        (json.dumps({"output": "no rule", "metadata": {"exit_code": 2}}), "failed", 2),
        ("exec command rejected by user", "declined", None),
        ("aborted by user after 2.1s", "cancelled", None),
    ],
)
def test_each_shape_of_output_gives_the_outcome(tmp_path, output, outcome, exit_code):
    lines = codex_call("c", "shell", {"command": ["bash", "-lc", "make"]}, output)
    (call,) = reading(tmp_path, *lines).calls
    assert (call.target, call.outcome, call.exit_code) == ("make", outcome, exit_code)


def test_a_slow_command_gets_the_exit_that_a_later_poll_saw(tmp_path):
    start = codex_call(
        "a", "exec_command", {"cmd": "make"}, "Process running with session ID 5\nOutput:\none\n"
    )
    poll = codex_call(
        "b", "write_stdin", {"session_id": 5}, "Process exited with code 2\nOutput:\ntwo"
    )
    assert [(c.outcome, c.revision) for c in reading(tmp_path, *start).calls] == [("pending", 0)]
    command, polled = reading(tmp_path, *start, *poll).calls
    assert (command.outcome, command.exit_code, command.output) == ("failed", 2, "one\ntwo")
    assert polled.outcome == "ok"


def test_a_command_that_never_ends_keeps_its_output_and_is_cut_only_once(tmp_path, monkeypatch):
    running = "Process running with session ID 5\nOutput:\n"
    lines = codex_call("a", "exec_command", {"cmd": "serve"}, f"{running}up\n")
    for n in range(50):
        lines += codex_call(f"b{n}", "write_stdin", {"session_id": 5}, f"{running}hit\n")
    lines += codex_call("c", "exec_command", {"cmd": "watch"}, f"{running}idle")
    cleaned = []
    monkeypatch.setattr(tools, "clean", lambda text: cleaned.append(text) or text)
    first, *_, last = reading(tmp_path, *lines).calls
    assert (first.outcome, first.output) == ("pending", "up\n" + "hit\n" * 50)
    assert (last.outcome, last.output) == ("pending", "idle")
    assert sum(text.startswith("up") for text in cleaned) == 1


def test_a_subagent_leaves_out_the_turns_and_tokens_of_its_parent(tmp_path):
    found = reading(
        tmp_path,
        codex_line("session_meta", id=PARENT),
        codex_line("event_msg", type="task_started", turn_id=OLD_TURN),
        codex_message("user", "Inherited"),
        codex_tokens(100, 100),
        codex_line("event_msg", type="task_started", turn_id=NEW_TURN),
        codex_message("user", "Review"),
        codex_tokens(140, 40),
        source={"subagent": {"thread_spawn": {"parent_thread_id": PARENT}}},
    )
    assert found.said == [("delegator", "Review")]
    assert [(s.session, s.parent) for s in found.of(SessionRecorded)] == [(CHILD, PARENT)]
    assert [(u.input_tokens, u.cache_read_tokens) for u in found.of(TokensUsed)] == [(20, 20)]


def test_an_early_rollout_has_no_envelope(tmp_path):
    first = {"id": CHILD, "timestamp": "2025-08-01T10:00:00Z", "instructions": None}
    lines = jsonl(first, {"record_type": "state"}, codex_message("user", "Hi")["payload"])
    (message,) = Reading(write(tmp_path / "rollout.jsonl", lines)).messages
    assert (message.session, message.text, message.time.year) == (CHILD, "Hi", 2025)


def test_compressing_a_rollout_changes_no_key(tmp_path):
    data = EXAMPLES["codex.jsonl"].encode()
    plain = Reading(write(tmp_path / "a.jsonl", data))
    packed = Reading(write(tmp_path / "a.jsonl.zst", zstandard.compress(data)))
    assert len(plain.events) == 4
    assert packed.events.keys() == plain.events.keys()
