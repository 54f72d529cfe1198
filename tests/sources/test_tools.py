import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.log.format import seal
from ledger.log.redaction import redact
from ledger.sources.text import excerpt, start_of
from ledger.sources.tools import MAX_OUTPUT_CHARS, Call, Result, describe, tool_called

SECRET = "Zk8qLw3Rt7Yp2Xv9Nb4Mc6Hd1Fg5Js0AeUoI"


@pytest.mark.parametrize(
    ("tool", "arguments", "action", "target"),
    [
        ("Bash", {"command": "ls -l"}, "run", "ls -l"),
        ("shell", '{"command": ["rg", "a b"]}', "run", "rg 'a b'"),
        ("run_shell_command", {"command": "ls"}, "run", "ls"),
        ("read_file", {"absolute_path": "/a.py"}, "read", "/a.py"),
        ("apply_patch", "*** Begin Patch\n*** Update File: a.py\n", "edit", "a.py"),
        ("Grep", {"path": "src", "pattern": "TODO"}, "search", "TODO"),
        ("delegate_task", {"goal": "Review"}, "delegate", "Review"),
        ("mcp__tracker__get", {"command": "x"}, "other", ""),
    ],
)
def test_hosts_share_one_vocabulary(tool, arguments, action, target):
    assert describe(tool, arguments)[:2] == (action, target)


def test_bulky_output_keeps_its_ends_and_its_errors():
    passing = "case passed\n" * 9000
    output = f"first\n{passing}\x1b[31mE TypeError: no len\x1b[0m\n{passing}last"
    call = tool_called("s", Call("k", "Bash", {"command": "t"}), Result(output, "failed"))
    assert len(call.output) <= MAX_OUTPUT_CHARS < call.output_chars
    assert {"first", "E TypeError: no len", "last"} <= set(call.output.split("\n"))


BODY = "    indented line\n" * 3000


@pytest.mark.parametrize("outcome", ["ok", "failed"])
@pytest.mark.parametrize(
    ("tool", "edit"),
    [
        ("Edit", {"old_string": BODY, "new_string": BODY.upper()}),
        ("MultiEdit", {"edits": [{"old_string": "a", "new_string": BODY}] * 2}),
        ("Write", {"content": BODY}),
        ("NotebookEdit", {"new_source": BODY}),
        ("mcp__files__write", {"content": BODY}),
    ],
)
def test_an_edit_is_kept_whole(tool, edit, outcome):
    call = tool_called("s", Call("k", tool, {"file_path": "a.py", **edit}), Result("", outcome))
    assert json.loads(call.input).items() >= edit.items()


@pytest.mark.parametrize(
    ("tool", "text"),
    [
        ("apply_patch", f"*** Add File: a.py\n{BODY}*** Update File: b.py\n{BODY}"),
        ("Bash", f"cat > a.py <<'EOF'\n{BODY}EOF"),
    ],
    ids=["patch", "here-document"],
)
def test_a_patch_or_a_command_that_writes_a_file_is_kept_whole(tool, text):
    call = tool_called("s", Call("k", tool, text), Result(""))
    assert list(json.loads(call.input).values()) == [text]


def test_a_file_that_was_read_stays_cut():
    call = tool_called("s", Call("k", "Read", {"file_path": "a.py"}), Result(BODY))
    assert len(call.output) <= 300


@pytest.mark.parametrize("piece", ["語 ", '\x01 "'])
def test_a_call_of_any_size_can_be_stored(piece):
    text = piece * 600_000
    [call], _ = seal([tool_called("s", Call("k", "Bash", text), Result(text))])
    assert json.loads(call.input)["command"].endswith("…")


def test_a_secret_in_an_edit_goes_and_the_rest_stays_json():
    edit = {"path": "a", "content": f'a = 1\npassword = "{SECRET}"\n<private>x', "mode": "w"}
    [call], _ = seal([tool_called("s", Call("k", "Write", edit), Result(""))])
    assert SECRET not in call.input
    assert json.loads(call.input)["mode"] == "w"


@pytest.mark.parametrize("gap", [" ", "\n"])
@pytest.mark.parametrize("secret", [f"ghp_{SECRET}", f"Authorization: Bearer {SECRET}"])
def test_no_cut_hides_a_secret_from_the_redactor(gap, secret):
    for before in range(0, 200, 2):
        text = f"ab{gap}" * before + secret + f"{gap}ab" * (200 - before)
        for cut in (excerpt, start_of):
            kept = redact(cut(text, 300))
            assert SECRET[:6] not in kept
            assert SECRET[-6:] not in kept


def test_a_private_span_is_gone_before_the_cut():
    assert "diary" not in excerpt("a\n" * 200 + "<private>" + "diary\n" * 200 + "</private>", 300)


@given(st.lists(st.sampled_from(["error", "x" * 70, "İ", "語", " ", "\n"]), min_size=20))
def test_a_cut_keeps_to_its_bound(pieces):
    text = "".join(pieces) * 3
    assert len(excerpt(text, 120)) <= 120
    assert len(start_of(text, 120)) <= 120
