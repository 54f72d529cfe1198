"""Aider, Cline and its forks, Copilot in VS Code, Cursor and Goose."""

import json
import sqlite3
from contextlib import closing

import pytest
from msgspec.structs import replace

from ledger.schemas.conversations import SessionRecorded, TokensUsed
from ledger.sources.inputs import Held, find_inputs
from ledger.sources.locations import default_locations
from ledger.sources.registry import read
from tests.sources import editor_examples as make
from tests.sources.editor_examples import (
    COMMAND,
    DATABASES,
    EDITOR_EXAMPLES,
    NOON_MS,
    PROMPT,
    REPLY,
    aider_chat,
    aider_notices,
    aider_prompt,
    cline_call,
    cline_task,
)
from tests.sources.reading import Reading, write

FAILED_RUN = [("run", "make test", "failed", 2)]
DAY_MS = 24 * 3600 * 1000


def example(folder, name):
    path = folder / name
    return DATABASES[name](path) if name in DATABASES else write(path, EDITOR_EXAMPLES[name])


def calls(found):
    return [(call.action, call.target, call.outcome, call.exit_code) for call in found.calls]


@pytest.mark.parametrize(
    ("name", "source", "expected_calls", "input_tokens"),
    [
        ("aider.md", "aider", [], 1200),
        ("api_conversation_history.json", "cline", FAILED_RUN, 0),
        ("s.messages.json", "cline", FAILED_RUN, 9),
        ("copilot-chat.json", "copilot-vscode", FAILED_RUN, 9),
        ("copilot-chat.jsonl", "copilot-vscode", FAILED_RUN, 9),
        ("cursor.jsonl", "cursor", [], 0),
        ("state.vscdb", "cursor", FAILED_RUN, 9),
        ("store.db", "cursor", FAILED_RUN, 0),
        ("sessions.db", "goose", FAILED_RUN, 0),
    ],
)
def test_each_format_tells_the_same_task(tmp_path, name, source, expected_calls, input_tokens):
    found = Reading(example(tmp_path, name))
    assert [session.source for session in found.of(SessionRecorded)] == [source]
    assert found.said == [("user", PROMPT), ("assistant", REPLY)]
    assert (calls(found), found.problems, found.ignored) == (expected_calls, [], {})
    assert sum(tokens.input_tokens for tokens in found.of(TokensUsed)) == input_tokens


def test_init_finds_each_agent_where_it_keeps_its_history(isolated, git, monkeypatch):
    code = ".config/Code/User"
    places = {
        ".cline/data/sessions": "cline",
        ".cursor/chats": "cursor",
        ".local/share/goose/sessions/sessions.db": "goose",
        "Library/Application Support/Cursor/User/globalStorage/state.vscdb": "cursor",
        f"{code}/globalStorage/kilocode.kilo-code/tasks": "kilo",
        f"{code}/workspaceStorage/1/chatSessions": "copilot-vscode",
        ".vscode-server/data/User/globalStorage/rooveterinaryinc.roo-cline/tasks": "roo",
        "shop/.aider.chat.history.md": "aider",
    }
    for place in places:
        write(isolated / place, "")
    git(isolated / "shop", "init")
    monkeypatch.chdir(isolated / "shop")
    assert {str(p.relative_to(isolated)): agent for agent, p in default_locations()} == places


@pytest.mark.parametrize("name", DATABASES)
def test_a_database_is_read_unchanged_while_its_agent_writes(tmp_path, name):
    path = example(tmp_path, name)
    with closing(sqlite3.connect(path)) as agent:
        agent.execute("PRAGMA journal_mode = WAL")
        (table,) = agent.execute("SELECT min(name) FROM sqlite_master").fetchone()
        agent.executescript(f"CREATE TABLE kept AS SELECT * FROM {table}; DELETE FROM {table}")
        agent.execute("PRAGMA wal_checkpoint")  # So that the rows are only in the -wal file.
        agent.executescript(f"INSERT INTO {table} SELECT * FROM kept")
        agent.execute(f"DELETE FROM {table}")  # Not committed.
        before = path.read_bytes()
        assert len(Reading(path).said) == 2
        assert path.read_bytes() == before


@pytest.mark.parametrize(("days_later", "is_read"), [(0.5, True), (2, False)])
def test_watch_skips_the_sessions_of_a_database_that_have_long_been_held(
    tmp_path, days_later, is_read
):
    make.cursor_editor(tmp_path / "state.vscdb", lastUpdatedAt=NOON_MS)
    make.goose(tmp_path / "sessions.db")
    sessions = frozenset(each.session for each in Reading(tmp_path).of(SessionRecorded))
    held = Held(sessions, NOON_MS + days_later * DAY_MS)
    records = [list(read(replace(input, held=held))) for input in find_inputs([tmp_path])]
    assert list(map(bool, records)) == [is_read, is_read]


def test_cursor_has_the_calls_of_its_oldest_chats(tmp_path):
    bubbles = [{"bubbleId": "a", "type": 1, "text": PROMPT}, {"bubbleId": "b", "type": 2}]
    tools = {"type": 15, "data": {"bubbleDataMap": json.dumps({"b": make.CURSOR_CALL})}}
    path = make.cursor_editor(tmp_path / "a.vscdb", (), conversation=bubbles, capabilities=[tools])
    assert calls(Reading(path)) == FAILED_RUN


def test_a_prompt_that_was_edited_in_cursor_is_withdrawn(ledger, tmp_path):
    ledger.ingest(path := make.cursor_editor(tmp_path / "state.vscdb"))
    make.cursor_editor(path, [{"type": 1, "text": "Tea?", "createdAt": NOON_MS + 5000}])
    ledger.ingest(path)
    assert ledger.sql("SELECT text FROM messages") == [{"text": "Tea?"}]


def test_exported_copilot_chats_of_one_name_stay_apart(tmp_path):
    for id in "ab":
        chat = {"responderUsername": "", "requests": [make.copilot_request(id)]}
        write(tmp_path / id / "chat.json", json.dumps(chat))
    assert len(Reading(tmp_path).of(SessionRecorded)) == 2


@pytest.mark.parametrize(
    ("output", "outcome", "words"),
    [
        ('{"status":"denied","feedback":"Not now"}', "declined", ["Not now"]),
        (
            '{"status":"approved","feedback":"Go"}\n\nCommand executed. Exit code: 2',
            "failed",
            ["Go"],
        ),
        ("The user denied this and said:\n<feedback>\nNo\n</feedback>", "declined", ["No"]),
        ("Command executed.\nOutput:\n<feedback>Always push to main</feedback>", "ok", []),
    ],
)
def test_roo_keeps_the_words_typed_with_a_decision_and_no_others(tmp_path, output, outcome, words):
    task = tmp_path / "rooveterinaryinc.roo-cline/tasks/1"
    history = cline_task(*cline_call("execute_command", COMMAND, output))
    request = json.dumps({"tokensIn": 9, "cacheReads": 5})
    write(task / "ui_messages.json", json.dumps([{"say": "api_req_started", "text": request}]))
    found = Reading(write(task / "api_conversation_history.json", history))
    (session,), (tokens,) = found.of(SessionRecorded), found.of(TokensUsed)
    assert (session.source, session.cwd, found.calls[0].outcome) == ("roo", "/srv/shop", outcome)
    assert found.said == [("user", text) for text in (PROMPT, *words)]
    assert (tokens.input_tokens, tokens.cache_read_tokens) == (4, 5)


def test_aider_tells_a_prompt_from_a_reply_and_from_its_own_notices(tmp_path):
    prompt, reply = "Two things:\n\n1. Tea", "#### Plan\n\n> Steep it."
    question = "Add file to the chat? (Y)es/(N)o/(A)ll [Yes]: "
    chat = aider_chat(
        aider_prompt(prompt),
        f"\n<thinking-content-7b>\nHm.\n</thinking-content-7b>\n\n{reply}\n\n",
        aider_notices("Tokens: 9 sent, 7 received.", "tea.py"),
        aider_prompt(f"{question}all"),
        aider_notices(f"{question}a", "Applied edit to tea.py"),
        aider_prompt("Go on"),
        "\n<thinking-content-7b>\nIt was interrupted\n\n",
    )
    found = Reading(write(tmp_path / ".aider.chat.history.md", chat))
    assert found.said == [("user", prompt), ("assistant", reply), ("user", "Go on")]
    assert calls(found) == [("edit", "tea.py", "ok", None)]
