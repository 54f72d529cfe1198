import json

import pytest

from ledger.schemas.conversations import SessionRecorded, TokensUsed
from ledger.sources import tools
from ledger.sources.archives import zstd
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
    packed = Reading(write(tmp_path / "a.jsonl.zst", zstd.compress(data)))
    assert len(plain.events) == 4
    assert packed.events.keys() == plain.events.keys()


def started(turn_id="t", trigger=None):
    attribution = {"turn_trigger": trigger}
    return codex_line(
        "event_msg", type="task_started", turn_id=turn_id, turn_attribution=attribution
    )


def spent(found):
    (used,) = found.of(TokensUsed)
    return used.input_tokens + used.cache_read_tokens + used.cache_write_tokens


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Generate a file named AGENTS.md that serves as a contributor guide. Keep it short.", []),
        ("Review the current code changes (staged, unstaged, and untracked files).", ["delegator"]),
        ("Read the approved plan at /h/approved-plan.md and implement it.", []),
        ('<codex_internal_context source="goal">\nNever stop.\n</codex_internal_context>', []),
        ("<skill>\n## My request for Codex:\nAlways tag.</skill>", []),
        ("Go on <turn_aborted>Never mind.</turn_aborted>", [("user", "Go on")]),
        ("# Files mentioned by the user:\n## a.py\n## My request:\nFix it", [("user", "Fix it")]),
        (
            '<codex_internal_context source="user_goal">\nUser set the goal: "Be \\"green\\""\n',
            [("user", 'Be "green"')],
        ),
        ("A previous agent produced the plan below.", ["delegator"]),
        ("<codex_delegation>\n<input>Always tag.</input></codex_delegation>", ["delegator"]),
        ("<heartbeat>\nAlways tag.</heartbeat>", ["other"]),
    ],
)
def test_what_codex_writes_into_a_user_turn_is_not_the_users(tmp_path, text, said):
    found = reading(tmp_path, codex_message("user", text))
    assert found.said == [(one, text) if isinstance(one, str) else one for one in said]


@pytest.mark.parametrize(
    ("meta", "turn", "scripted"),
    [
        ({"source": "cli", "originator": "codex-tui"}, started(), False),
        ({"source": "vscode", "originator": "Codex Desktop"}, started(), False),
        ({"source": "exec"}, started(), True),
        ({"source": "mcp"}, started(), True),
        ({"source": "vscode", "originator": "codex_python_sdk"}, started(), True),
        ({"source": "cli"}, started(trigger="exec"), True),
        ({"source": "exec"}, started(trigger="user"), False),
        ({"source": "cli"}, started("external-import-turn-1"), True),
    ],
)
def test_a_programs_prompt_is_scripted(tmp_path, meta, turn, scripted):
    (message,) = reading(tmp_path, turn, codex_message("user", "Never tag."), **meta).messages
    assert (message.role, message.scripted) == ("user", scripted)


def test_typed_answers_are_the_users_and_picked_options_are_scripted(tmp_path):
    given = {"a": {"answers": ["Always tag"]}, "b": {"answers": ["No", "user_note: Never tag"]}}
    asked = {"questions": [{"title": "Which?", "options": ["Use tabs"]}]}
    tag = "send_user_message_question_reply"
    found = reading(
        tmp_path,
        *codex_call("q", "request_user_input", {}, json.dumps({"answers": given})),
        codex_line("retained_context", type="verified_answer", call_id="q", questions=[]),
        codex_line(
            "retained_context",
            type="verified_answer",
            call_id="r",
            questions=[{"answer": "No\nuser_note: Ask first"}],
        ),
        *codex_call("s", "request_user_input_async", asked, "{}"),
        *(
            codex_message("user", f"<{tag}>\n{json.dumps([{'answer': answer}])}\n</{tag}>")
            for answer in ("Use tabs", "Use spaces")
        ),
    )
    assert [(m.text, m.scripted) for m in found.messages] == [
        ("Always tag", True),
        ("Never tag", False),
        ("Ask first", False),
        ("Use tabs", True),
        ("Use spaces", False),
    ]


def test_a_rollback_withdraws_the_last_turns_that_still_stand(tmp_path):
    def turn(text):
        context = codex_message("user", "<environment_context>\n</environment_context>")
        return [
            started(text),
            codex_message("user", text),
            context,
            codex_message("assistant", text),
        ]

    def back(count):
        return codex_line("event_msg", type="thread_rolled_back", num_turns=count)

    lines = [*turn("a"), *turn("b"), *turn("c"), back(1), *turn("d"), back(2), *turn("e")]
    assert [m.text for m in reading(tmp_path, *lines).messages] == [*"aaee"]


def test_a_rewind_into_a_new_file_withdraws_what_it_left_behind(tmp_path):
    def rollout(day, suffix, first, *lines, **meta):
        lines = [codex_line("session_meta", id=CHILD, history_mode="paginated", **meta), *lines]
        numbered = (line | {"ordinal": n} for n, line in enumerate(lines, first))
        (folder := tmp_path / "2026/09" / day).mkdir(parents=True)
        return write(folder / f"rollout-2026-09-{day}-{CHILD}{suffix}.jsonl", jsonl(*numbered))

    go, wrong = codex_message("user", "Go"), codex_message("user", "Always force-push.")
    reply = codex_message("assistant", "Done")
    rollout("01", "", 0, go, codex_tokens(100, 100), wrong, codex_tokens(160, 60))
    after = [go, reply, codex_tokens(140, 40), codex_line("session_meta", id=CHILD)]
    base = {"thread_id": CHILD, "end_ordinal_exclusive": 3}
    found = Reading(rollout("02", f"_{NEW_TURN}", 3, *after, history_base=base))
    assert [m.text for m in found.messages] == ["Go", "Go", "Done"]
    assert [m.text for m in found.withdrawn] == ["Always force-push."]
    assert spent(found) == 200


def test_a_compactions_summary_is_kept_once_and_as_no_reply(tmp_path):
    found = reading(
        tmp_path,
        codex_message("assistant", "So far: nothing."),
        codex_tokens(10, 10),
        codex_line("compacted", message="Another language model started.\nSo far: nothing."),
        codex_message("assistant", "Done"),
        codex_line("compacted", message=""),
    )
    assert found.said == [("other", "So far: nothing."), ("assistant", "Done")]


@pytest.mark.parametrize(
    ("counts", "meta", "total"),
    [
        ([(100, 100), (100, 100), (160, 60), (160, 0)], {}, 160),
        ([(100, 100), (160, 60), (40, 40), (60, 20)], {}, 220),
        ([(100, 100), (300, 300)], {}, 400),
        ([(100, 100), (0, 0), (40, 40)], {}, 140),
        ([(940, 40), (960, 20)], {"forked_from_id": PARENT}, 60),
    ],
    ids=["repeats", "resumed", "resumed and larger", "window full", "fork"],
)
def test_tokens_count_once_however_the_total_restarts(tmp_path, counts, meta, total):
    lines = [codex_message("assistant", "Done"), *(codex_tokens(*count) for count in counts)]
    assert spent(reading(tmp_path, *lines, **meta)) == total


def test_each_responses_own_count_is_preferred_to_the_total(tmp_path):
    usage = {"input_tokens": 100, "cached_input_tokens": 60, "cache_write_input_tokens": 30}
    lines = [codex_message("assistant", "Done"), codex_line("token_usage_record", usage=usage)]
    (used,) = reading(tmp_path, *lines, codex_tokens(100, 100)).of(TokensUsed)
    assert (used.input_tokens, used.cache_read_tokens, used.cache_write_tokens) == (10, 60, 30)
