"""One small input of each format, and the pieces to build more."""

import json
import sqlite3
from contextlib import closing
from uuid import UUID

from tests.sources.reading import jsonl

NOON = "2026-03-14T12:00:00.000Z"
CALL_ID = "toolu_0123456789abcdefghij"


def claude_line(number, kind, content, message=None, **fields):
    return {
        "type": kind,
        "uuid": str(UUID(int=number)),
        "sessionId": "first",
        "timestamp": f"2026-03-14T12:00:{number:02}.000Z",
        "cwd": "/srv/shop",
        "gitBranch": "main",
        "message": {"role": kind, "content": content, **(message or {})},
        **fields,
    }


def claude_call(output, is_error=False, tool="Bash", arguments=None):
    use = {"type": "tool_use", "id": CALL_ID, "name": tool}
    use["input"] = arguments or {"command": "make test"}
    result = {"type": "tool_result", "tool_use_id": CALL_ID, "content": output}
    return [
        claude_line(2, "assistant", [use], {"id": "reply", "usage": {"output_tokens": 7}}),
        claude_line(4, "user", [result | {"is_error": is_error}]),
    ]


def codex_line(kind, **payload):
    return {"timestamp": NOON, "type": kind, "payload": payload}


def codex_message(role, *texts):
    content = [{"type": "input_text", "text": text} for text in texts]
    return codex_line("response_item", type="message", role=role, content=content)


def codex_call(call_id, tool, arguments, output):
    call = {"name": tool, "call_id": call_id, "arguments": json.dumps(arguments)}
    return [
        codex_line("response_item", type="function_call", **call),
        codex_line("response_item", type="function_call_output", call_id=call_id, output=output),
    ]


def codex_item(kind, letter, **fields):
    item = {"type": kind, "id": f"exec-{letter * 32}", **fields}
    return codex_line("event_msg", type="item_completed", item=item)


def codex_script(source, *printed, state="completed", reports=(), letter="a"):
    call = {"call_id": "call_" + letter * 24}
    texts = (f"Script {state}\nWall time 0.1 seconds\nOutput:\n", *printed)
    output = [{"type": "input_text", "text": text} for text in texts]
    return [
        codex_line("response_item", type="custom_tool_call", name="exec", input=source, **call),
        *reports,
        codex_line("response_item", type="custom_tool_call_output", output=output, **call),
    ]


def codex_tokens(total, last):
    info = {"total_token_usage": {"input_tokens": total, "cached_input_tokens": total // 2}}
    info["last_token_usage"] = {"input_tokens": last, "cached_input_tokens": last // 2}
    return codex_line("event_msg", type="token_count", info=info)


def said(role, content, **fields):
    return {"role": role, "content": content, **fields}


def hermes_db(path, sessions, rows):
    """Sessions are (id, parent, source), rows (session, role, content, active, compacted)."""
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(
            "CREATE TABLE sessions (id, parent_session_id, source, started_at DEFAULT 1.7e9)"
        )
        db.execute(
            "CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content, active,"
            " compacted, timestamp)"
        )
        db.executemany("INSERT INTO sessions VALUES (?, ?, ?, 1.7e9)", sessions)
        db.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?, NULL)", rows)
        db.execute("UPDATE messages SET timestamp = 1.7e9 + id")
    return path


def gpt_node(parent, role, *parts, time=None, **fields):
    content = {"content_type": "text", "parts": list(parts)}
    message = {"author": {"role": role}, "create_time": time, "content": content, **fields}
    return {"parent": parent, "message": message}


def gpt_chat(name="c1", current="b", **nodes):
    nodes = nodes or {"a": gpt_node(None, "user", "Hi"), "b": gpt_node("a", "assistant", "Hello")}
    return {"id": name, "create_time": 1.7e9, "current_node": current, "mapping": nodes}


def x_file(name, wrapper, *items):
    return f"window.YTD.{name}.part0 = {json.dumps([{wrapper: i} for i in items], indent=2)}"


def tweet(number, text, **fields):
    time = "Sat Mar 14 12:00:00 +0000 2026"
    return {"id_str": str(number), "full_text": text, "created_at": time, **fields}


def direct(*messages):
    return {"conversationId": "7-8", "messages": [{"messageCreate": m} for m in messages]}


_CALLS = [{"id": "c", "function": {"name": "terminal", "arguments": '{"command": "ls"}'}}]
_TURNS = [
    said("user", "Café?", timestamp=NOON),
    said("assistant", "Yes", tool_calls=_CALLS),
    said("tool", '{"output": "a", "exit_code": 1}', tool_call_id="c"),
]
_HUMAN = {"uuid": "m1", "sender": "human", "created_at": NOON, "attachments": []}
_ENTITIES = {"hashtags": [{"text": "tea"}], "urls": [{"url": "t.co/a", "expanded_url": "b"}]}

EXAMPLES = {
    "claude.jsonl": jsonl(claude_line(1, "user", "Café?"), *claude_call("Exit code 2\nno", True)),
    "codex.jsonl": jsonl(
        codex_line("session_meta", id="s", cwd="/srv", git={"branch": "main"}, source="cli"),
        codex_message("user", "Café?"),
        *codex_call("c", "shell", {"command": ["ls"], "workdir": "a"}, "Exit code: 1\nOutput:\n"),
        codex_tokens(10, 10),
    ),
    "gateway.jsonl": jsonl({"role": "session_meta", "model": "m"}, *_TURNS),
    "snapshot.json": json.dumps({"session_id": "s", "session_start": NOON, "messages": _TURNS}),
    "export.jsonl": jsonl({"id": "s", "started_at": 1.7e9, "input_tokens": 3, "messages": _TURNS}),
    "chat.jsonl": jsonl(*_TURNS),
    "chatgpt.json": json.dumps([gpt_chat()]),
    "claude-ai.json": json.dumps(
        [{"uuid": "c", "chat_messages": [_HUMAN | {"content": [{"type": "text", "text": "Hi"}]}]}]
    ),
    "tweets.js": x_file("tweets", "tweet", tweet(1, "Tea", entities=_ENTITIES, edit_info={})),
    "note-tweet.js": x_file("note_tweet", "noteTweet", {"createdAt": NOON, "core": {"text": "A"}}),
    "like.js": x_file("like", "like", {"tweetId": "1712845355925082112", "fullText": "Tea"}),
    "direct-messages.js": x_file(
        "direct_messages", "dmConversation", direct({"id": "1", "text": "Hi", "createdAt": NOON})
    ),
    "grok-chat-item.js": x_file(
        "grok_chat_item", "grokChatItem", {"chatId": "1", "message": "Hi", "createdAt": NOON}
    ),
    "note.md": "# Tea\n\nSteep for three minutes.\n",
}
