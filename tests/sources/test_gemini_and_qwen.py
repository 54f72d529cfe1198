import json
from hashlib import sha256

import pytest

from ledger.schemas.conversations import SessionRecorded, TokensUsed
from ledger.sources.gemini.habits import result_of
from tests.sources.agent_examples import gemini_call, gemini_header, qwen_call, qwen_line, uuid
from tests.sources.agent_examples import gemini_message as message
from tests.sources.reading import Reading, jsonl, write

ASKED = {"questions": [{"question": "Glaze?", "options": [{"label": "Blue"}]}]}


def read(path, *records):
    return Reading(write(path, jsonl(*records)))


def typed(folder, *lines):
    write(folder / "logs.json", json.dumps([{"message": line} for line in lines]))


def test_a_gemini_prompt_is_the_persons_only_if_the_input_history_has_it(tmp_path):
    project = tmp_path / ".gemini/tmp/shop"
    typed(project, "See @notes", "/tidy the shelves", "/tidy the kiln")
    write(tmp_path / ".gemini/commands/tidy.toml", 'prompt = "Always tidy {{args}}."')
    prompts = [
        "<session_context>Today</session_context>",
        "See @docs/notes\n--- Content from referenced files ---\nNever rest.",
        "Always tidy the shelves.",
        "By a program",
    ]
    records = (message(n, "user", [{"text": text}]) for n, text in enumerate(prompts))
    found = read(project / "chats/a.jsonl", gemini_header(), *records)
    assert [(m.text, m.scripted) for m in found.messages] == [
        ("See @notes", False),
        ("the shelves", False),
        ("By a program", True),
    ]


def test_what_gemini_copies_on_compressing_counts_once_and_can_be_rewound(tmp_path):
    found = read(
        tmp_path / "a.jsonl",
        gemini_header(),
        message(1, "user", "One"),
        message(2, "user", "Two"),
        message(3, "gemini", "Done.", model="m"),
        message(4, "user", [{"text": "So far."}]),
        message(5, "gemini", [{"text": "Got it. Thanks for the additional context!"}]),
        message(6, "user", [{"text": "Two"}]),
        message(7, "gemini", [{"text": "Done."}]),
        {"$patch": {"removeIds": [uuid(1), uuid(2), uuid(3)]}},
        {"$rewindTo": uuid(6)},
        message(8, "user", "Three"),
    )
    assert found.said == [("user", "One"), ("user", "Three")]
    assert [turn.name or turn.text for turn in found.withdrawn] == ["Two", "Done.", "summary"]


def test_an_older_gemini_chat_is_read_and_its_folder_found_from_the_hash(tmp_path):
    shell = (
        "Command: make\nDirectory: (root)\nOutput: no\nError: (none)\nExit Code: 2\nSignal: (none)"
    )
    calls = [
        gemini_call("run_shell_command", {"command": "make"}, output=shell),
        gemini_call(
            "write_file",
            {"file_path": "/srv/shop/src/a.py"},
            "cancelled",
            error="[Operation Cancelled] Reason: User denied execution.",
        ),
        gemini_call("ask_user", ASKED, output='{"answers": {"0": "Celadon"}}'),
    ]
    tokens = {"input": 50, "cached": 20, "output": 5, "thoughts": 3}
    messages = [message(1, "gemini", "", toolCalls=calls, tokens=tokens)]
    chat = gemini_header(projectHash=sha256(b"/srv/shop").hexdigest(), messages=messages)
    found = Reading(write(tmp_path / "a.json", json.dumps(chat, indent=2)))
    assert found.of(SessionRecorded)[0].cwd == "/srv/shop"
    assert [call.outcome for call in found.calls] == ["failed", "declined", "ok"]
    assert found.calls[0].output == "no"
    assert found.said == [("assistant", "Glaze?"), ("user", "Celadon")]
    [used] = found.of(TokensUsed)
    assert (used.input_tokens, used.output_tokens, used.cache_read_tokens) == (30, 8, 20)


def test_a_qwen_prompt_is_the_persons_only_if_the_input_history_has_it(tmp_path):
    typed(tmp_path / "tmp" / sha256(b"/srv").hexdigest(), "Typed")
    context = {"text": "<qwen:user-prompt-submit-context>Hi</qwen:user-prompt-submit-context>"}
    shown = {"displayText": "Meanwhile"}
    found = read(
        tmp_path / "projects/srv/chats/a.jsonl",
        qwen_line(1, "user", {"text": "Copied"}, forkedFrom={"sessionId": "b"}),
        qwen_line(2, "user", {"text": "Typed"}, context),
        qwen_line(3, "user", {"text": "A command's template"}),
        qwen_line(4, "user", {"text": "A task ended"}, subtype="notification"),
        qwen_line(5, "user", {"text": "[x]"}, subtype="mid_turn_user_message", systemPayload=shown),
    )
    assert [(m.text, m.scripted) for m in found.messages] == [
        ("Typed", False),
        ("A command's template", True),
        ("Meanwhile", False),
    ]


def test_qwens_rewinds_dialogs_and_indirect_calls_are_read(tmp_path):
    answers = {"resultDisplay": {"answers": [{"question": "Glaze?", "answer": "Blue"}]}}
    indirect = {"name": "run_shell_command", "arguments": {"command": "rm x"}}
    found = read(
        tmp_path / "a.jsonl",
        qwen_line(1, "user", {"text": "One"}),
        *qwen_call(2, "ask_user_question", ASKED, answers, output="Answered"),
        *qwen_call(4, "tool_call", indirect, {"errorType": "execution_denied"}, error="No."),
        qwen_line(6, "user", {"text": "Two"}),
        qwen_line(7, "system", subtype="rewind", parent=5),
        qwen_line(8, "user", {"text": "Three"}),
        qwen_line(9, "assistant", {"text": "Hmm", "thought": True}, {"text": "Done."}),
    )
    assert [m.text for m in found.messages] == ["One", "Glaze?", "Blue", "Three", "Done."]
    assert [turn.text for turn in found.withdrawn] == ["Two"]
    assert (found.calls[1].target, found.calls[1].outcome) == ("rm x", "declined")


@pytest.mark.parametrize(
    "shown",
    [
        "{call}\n\n{note}",
        "<untrusted_context>\n{call}\n</untrusted_context>\n\n<hook_context>{note}</hook_context>",
        "<untrusted_context>\n{call}\n\n<hook_context>{note}</hook_context>\n</untrusted_context>",
    ],
)
def test_a_hooks_note_does_not_hide_how_a_command_ended(shown):
    call = "Output: no\nExit Code: 2\nProcess Group PGID: 7"
    note = "&lt;ledger-memory&gt;\nOpen the vent.\n&lt;/ledger-memory&gt;"
    result = result_of("run_shell_command", shown.format(call=call, note=note), is_error=False)
    assert (result.output, result.outcome, result.exit_code) == ("no", "failed", 2)
