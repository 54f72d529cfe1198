"""Records as OpenCode, Gemini CLI, Qwen Code, Copilot CLI and pi write them."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

from tests.sources.reading import jsonl

NOON_MS = 1_773_489_600_000
SESSION = "0f8fad5b-d9cb-469f-a165-70867728950e"


def at(seconds):
    moment = datetime.fromtimestamp(NOON_MS / 1000 + seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def uuid(number):
    return f"00000000-0000-4000-8000-{number:012}"


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


def opencode_message(number, role, *parts, **fields):
    when = NOON_MS + number * 1000
    info = {"id": f"msg_{number:026}", "role": role, "time": {"created": when, "completed": when}}
    numbered = [{"id": f"prt_{number:013}{n:013}", **part} for n, part in enumerate(parts)]
    return {"info": info | {"modelID": "kiln-1"} | fields, "parts": numbered}


def opencode_tool(tool, arguments, status="completed", **state):
    state |= {"status": status, "input": arguments}
    return {"type": "tool", "tool": tool, "callID": f"functions.{tool}:0", "state": state}


def opencode_session(*messages, id="ses_kiln", **fields):
    info = {"id": id, "directory": "/srv", "title": "Kiln", "time": {"created": NOON_MS}}
    return {"info": info | fields, "messages": list(messages)}


def opencode_db(path, *sessions):
    """Replaces what the database holds. A row counts as written at its message's time."""
    times = "time_created, time_updated"
    with closing(sqlite3.connect(path)) as db, db:
        for table, columns in {
            "session": f"id, parent_id, directory, title, {times}, revert",
            "message": f"id, session_id, {times}, data",
            "part": f"id, message_id, session_id, {times}, data",
        }.items():
            db.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
            db.execute(f"DELETE FROM {table}")

        def insert(table, *row):
            db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)

        for session in sessions:
            info = session["info"]
            details = [info.get(name) for name in ("id", "parentID", "directory", "title")]
            began = info["time"]["created"]
            insert("session", *details, began, began, json.dumps(info.get("revert")))
            for message in session["messages"]:
                id, when = message["info"]["id"], message["info"]["time"]["created"]
                insert("message", id, info["id"], when, when, json.dumps(message["info"]))
                for part in message["parts"]:
                    insert("part", part["id"], id, info["id"], when, when, json.dumps(part))
    return path


def copilot_events(*events):
    start = ("session.start", {"sessionId": SESSION, "context": {"cwd": "/srv", "branch": "main"}})
    return jsonl(
        *(
            {"type": kind, "data": data, "id": uuid(number), "timestamp": at(number)}
            for number, (kind, data) in enumerate((start, *events))
        )
    )


def copilot_call(id, tool, arguments, output=None, **error):
    request = {"toolCallId": id, "name": tool, "arguments": arguments}
    ending = {"error": error} if error else {"result": {"content": output}}
    return [
        ("assistant.message", {"content": "", "toolRequests": [request]}),
        ("tool.execution_complete", {"toolCallId": id, "success": not error, **ending}),
    ]


def pi_header(id=SESSION, cwd="/srv"):
    return {"type": "session", "version": 3, "id": id, "timestamp": at(0), "cwd": cwd}


def pi_entry(number, role, content, parent=None, **fields):
    parent = number - 1 if parent is None else parent
    place = {"id": f"{number:08x}", "parentId": f"{parent:08x}" if parent else None}
    message = {"role": role, "content": content, **fields}
    return {"type": "message", **place, "timestamp": at(number * 5), "message": message}


def gemini_header(**fields):
    return {"sessionId": SESSION, "projectHash": "0" * 64, "startTime": at(0), **fields}


def gemini_message(number, kind, content, **fields):
    return {"id": uuid(number), "timestamp": at(number), "type": kind, "content": content, **fields}


def gemini_call(tool, arguments, status="success", **response):
    result = [{"functionResponse": {"id": tool, "name": tool, "response": response}}]
    return {"id": tool, "name": tool, "args": arguments, "status": status, "result": result}


def qwen_line(number, kind, *parts, parent=None, **fields):
    parent = number - 1 if parent is None else parent
    place = {"uuid": uuid(number), "parentUuid": uuid(parent) if parent else None}
    line = place | {"sessionId": SESSION, "timestamp": at(number), "type": kind, "cwd": "/srv"}
    return line | ({"message": {"parts": list(parts)}} if parts else {}) | fields


def qwen_call(number, tool, arguments, details=None, **response):
    function = {"id": "call_0", "name": tool}
    result = {"functionResponse": function | {"response": response}}
    return [
        qwen_line(number, "assistant", {"functionCall": function | {"args": arguments}}),
        qwen_line(number + 1, "tool_result", result, toolCallResult=details),
    ]


_LS = {"command": "ls"}
_TOKENS = {"input": 9, "output": 2}
AGENT_EXAMPLES = {
    "opencode.json": json.dumps(
        opencode_session(
            opencode_message(1, "user", text("Café?")),
            opencode_message(
                2,
                "assistant",
                text("Looking."),
                opencode_tool("bash", _LS, output="no", metadata={"exit": 2}, time={"start": 1e9}),
                {"type": "step-finish", "tokens": _TOKENS | {"cache": {"read": 1}}},
            ),
        )
    ),
    "copilot.jsonl": copilot_events(
        ("user.message", {"content": "Café?"}),
        ("session.usage_record", {"usage": {"model": "m", "inputTokens": 9}}),
        *copilot_call("c", "bash", _LS, "no\n<shellId: 0 completed with exit code 2>"),
    ),
    "pi.jsonl": jsonl(
        pi_header(),
        pi_entry(1, "user", [text("Café?")]),
        pi_entry(
            2,
            "assistant",
            [{"type": "toolCall", "id": "c", "name": "bash", "arguments": _LS}],
            usage=_TOKENS,
        ),
        pi_entry(3, "toolResult", [text("no")], toolCallId="c", isError=True, durationMs=4),
    ),
    "gemini.jsonl": jsonl(
        gemini_header(),
        gemini_message(1, "user", [{"text": "Café?"}]),
        {"$set": {"lastUpdated": at(1)}},
        gemini_message(
            2,
            "gemini",
            "Looking.",
            tokens=_TOKENS,
            toolCalls=[gemini_call("run_shell_command", _LS, output="Output: no\nExit Code: 2")],
        ),
    ),
    "qwen.jsonl": jsonl(
        qwen_line(1, "user", {"text": "Café?"}, gitBranch="main"),
        *qwen_call(
            2, "run_shell_command", _LS, {"status": "error"}, error="Output: \nExit Code: 2"
        ),
        qwen_line(4, "assistant", {"text": "No."}, usageMetadata={"promptTokenCount": 9}),
    ),
}
