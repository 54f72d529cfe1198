import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.schemas.conversations import SessionRecorded
from ledger.sources.codex.scripts import script_calls
from tests.sources.examples import codex_call, codex_item, codex_line, codex_script
from tests.sources.test_codex import CHILD, reading

PATCH = "*** Begin Patch\n*** Update File: kiln.py\n@@\n-a\n+b\n*** End Patch"
APPLY = f"await tools.apply_patch({json.dumps(PATCH)});"
MAKE = 'text((await tools.exec_command({cmd: "make"})).output);'
CURRENT = {"history_mode": "paginated", "cwd": "/srv"}


def command(name, cmd, **fields):
    return codex_item("CommandExecution", name, command=["/bin/zsh", "-lc", cmd], **fields)


def summary(found):
    return [(call.action, call.target, call.outcome) for call in found.calls]


def test_a_script_is_recorded_as_the_calls_that_codex_reported(tmp_path):
    changes = {
        "/srv/new.py": {"type": "add", "content": "x = 1\n" * 900},
        "/srv/kiln.py": {"type": "update", "unified_diff": "-a\n+b\n", "move_path": "/srv/oven.py"},
        "/srv/old.py": {"type": "delete", "content": "gone"},
    }
    refused = {"content": [{"type": "text", "text": "No such page"}], "isError": True}
    reports = [
        command("a", "make", exit_code=2, aggregated_output="no rule", cwd="file:///srv/my%20web"),
        command("b", "rm -r out", status="declined"),
        codex_item("FileChange", "c", changes=changes, status="completed"),
        codex_item("McpToolCall", "d", server="team-wiki", tool="get", result=refused),
        command("e", "ls", source="user_shell", exit_code=0),
    ]
    source = MAKE + APPLY + "for (const cmd of more) await tools.exec_command({cmd})"
    found = reading(tmp_path, *codex_script(source, reports=reports), **CURRENT)
    assert summary(found) == [
        ("run", "make", "failed"),
        ("run", "rm -r out", "declined"),
        ("edit", "/srv/kiln.py", "ok"),
        ("other", "", "failed"),
    ]
    made, _, edit, asked = found.calls
    assert (made.exit_code, made.output, made.cwd) == (2, "no rule", "/srv/my web")
    assert edit.input.count("+x = 1") == 900
    assert all(name in edit.input for name in ("oven.py", "old.py", "+b"))
    assert (asked.tool, asked.output) == ("mcp__team_wiki__get", "No such page")


def test_a_patch_that_did_not_apply_is_found_in_its_script(tmp_path):
    error = "Script error:\napply_patch verification failed: no such line"
    lines = codex_script(
        f"{MAKE}{APPLY} await tools.exec_command({{cmd: 'never'}})",
        error,
        state="failed",
        reports=[command("a", "make", exit_code=0)],
    )
    assert summary(reading(tmp_path, *lines, **CURRENT)) == [
        ("run", "make", "ok"),
        ("edit", "kiln.py", "failed"),
    ]


def test_calls_that_a_script_never_reached_are_not_invented(tmp_path):
    skipped = codex_script(f"if (dirty) {{ {MAKE} {APPLY} }}")
    assert not reading(tmp_path, *skipped, **CURRENT).calls
    broken = codex_script(f"{MAKE} }}", "Script error:\nSyntaxError: a brace", state="failed")
    assert summary(reading(tmp_path, *broken)) == [("other", "", "failed")]


@pytest.mark.parametrize(("exit_code", "outcome"), [(2, "failed"), (-1, "cancelled")])
def test_a_command_that_outlives_its_script_keeps_its_key(tmp_path, exit_code, outcome):
    lines = codex_script(MAKE, "building")
    (early,) = reading(tmp_path, *lines, **CURRENT).calls
    (late,) = reading(tmp_path, *lines, command("a", "make", exit_code=exit_code), **CURRENT).calls
    assert (early.outcome, late.outcome, late.key) == ("pending", outcome, early.key)


def test_a_direct_call_and_its_report_are_one_call(tmp_path):
    request, output = codex_call("exec-" + "a" * 32, "exec_command", {"cmd": "make"}, "cut")
    report = command("a", "make", exit_code=2, aggregated_output="whole")
    (call,) = reading(tmp_path, request, report, output, **CURRENT).calls
    assert (call.outcome, call.output) == ("failed", "whole")


def test_a_reviewers_calls_stay_in_its_own_rollout(tmp_path):
    forwarded = command("a", "git diff", exit_code=0)
    forwarded["payload"]["thread_id"] = "the reviewer"
    assert not reading(tmp_path, forwarded, **CURRENT).calls


def test_without_reports_the_script_gives_the_calls(tmp_path):
    both = "await tools.exec_command({cmd: 'lint', workdir: 'web'}); " + MAKE
    printed = [json.dumps({"exit_code": code, "output": "out"}) for code in (1, 0)]
    found = reading(tmp_path, *codex_script(both, *printed), cwd="/srv")
    assert summary(found) == [("run", "lint", "failed"), ("run", "make", "ok")]
    assert [call.cwd for call in found.calls] == ["/srv/web", "/srv"]
    (shown,) = reading(tmp_path, *codex_script(MAKE, "Better error messages")).calls
    assert (shown.outcome, shown.exit_code) == ("ok", None)
    mixed = reading(tmp_path, *codex_script(both, "one text for both"))
    assert [call.outcome for call in mixed.calls] == ["pending", "pending"]


def test_an_older_report_of_a_scripts_patch_counts_once(tmp_path):
    changes = {"/srv/kiln.py": {"type": "update", "unified_diff": "-a\n+b\n"}}
    ended = codex_line("event_msg", type="patch_apply_end", call_id="exec-1", changes=changes)
    found = reading(tmp_path, *codex_script(APPLY + MAKE, "{}", "built", reports=[ended]))
    assert summary(found) == [("edit", "/srv/kiln.py", "ok"), ("run", "make", "ok")]


def test_a_script_that_yields_is_finished_by_the_wait_for_it(tmp_path):
    lines = codex_script(MAKE, state="running with cell ID 7")
    done = "Script completed\nWall time 9 seconds\nOutput:\n" + '{"exit_code":2,"output":"no"}'
    lines += codex_call("w", "wait", {"cell_id": "7"}, done)
    assert ("run", "make", "failed") in summary(reading(tmp_path, *lines))


def test_a_script_whose_calls_cannot_be_read_is_kept_and_warned_of(ledger, tmp_path):
    lines = codex_script("for (const cmd of load('all')) await tools.exec_command({cmd})", "out")
    (call,) = reading(tmp_path, *lines).calls
    assert (call.tool, "load('all')" in call.input) == ("exec", True)
    assert "computes its calls" in repr(ledger.ingest(tmp_path / "rollout.jsonl"))


@pytest.mark.parametrize(
    ("source", "arguments"),
    [
        (r"""tools.t({cmd: 'a\'b', "n": 5, x: f(1, {y: 2}), ok: true})""", {"cmd": "a'b", "n": 5}),
        ("const d = 'web'; const cmd = `cd ${d}`; tools.t({cmd})", {"cmd": "cd web"}),
        (r"tools.t({cmd: String.raw`grep '\d'`})", {"cmd": r"grep '\d'"}),
        (r'tools.t({cmd: ["a", "b" + "c"].join("\n")})', {"cmd": "a\nbc"}),
        (r'tools.t({cmd: "\ud83d\ude00 \u{e9} ${HOME}"})', {"cmd": "😀 é ${HOME}"}),
        ('// tools.no()\ns.split(/"/); "tools.no()"; tools.t({cmd: "x"})', {"cmd": "x"}),
        ("let cmd = 'a'; cmd += b; tools.t({cmd})", {}),
        ("tools.t({cmd: `rm ${files[0]}`, ...rest})", {}),
        ("tools.t({cmd: 'a'.repeat(2)})", {}),
    ],
)
def test_only_what_a_script_spells_out_is_read(source, arguments):
    (call,) = script_calls(source)
    call.arguments.pop("ok", None)
    assert (call.tool, call.arguments) == ("t", arguments)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"{}[]():,+\"'`\\ /", "a", "${", ".join(", "const a ="])))
def test_any_script_can_be_read(pieces):
    assert script_calls("tools.t(); tools.u(" + "".join(pieces))[0].tool == "t"


@pytest.mark.parametrize("reported", [True, False])
def test_a_scripts_call_counts_once_with_the_hook_that_saw_it(ledger, tmp_path, reported):
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_response": "built"}
    event = {"hook_event_name": "PostToolUse", "session_id": CHILD, **call}
    lines = []
    for letter in "ab":
        ledger.answer_hook(
            "codex", json.dumps(event | {"tool_use_id": f"exec-{letter * 32}"}).encode()
        )
        reports = [command(letter, "make", exit_code=0)] * reported
        lines += codex_script(MAKE, "built", reports=reports, letter=letter)
    reading(tmp_path, *lines)
    ledger.ingest(tmp_path / "rollout.jsonl")
    assert ledger.sql("SELECT outcome FROM tool_calls") == [{"outcome": "ok"}] * 2


def test_an_unknown_kind_of_call_is_a_warning(tmp_path):
    item = codex_item("SandboxCall", "a", arguments={"cmd": "make"})
    (session,) = reading(tmp_path, *codex_script(MAKE, reports=[item])).of(SessionRecorded)
    assert session.unreadable_calls == 1


@pytest.mark.parametrize(("printed", "learned"), [("12 passed", True), ("2 failed", False)])
def test_a_command_with_no_exit_code_is_judged_by_its_output(ledger, tmp_path, printed, learned):
    source = "text((await tools.exec_command({cmd: 'cargo test'})).output)"
    reading(tmp_path, *codex_script(source, printed), cwd="/srv/kiln")
    ledger.ingest(tmp_path / "rollout.jsonl")
    assert bool(ledger.sql("FROM facts WHERE text LIKE 'Run the tests%'")) == learned
