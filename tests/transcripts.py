"""Writes small Claude Code transcripts."""

import json
from datetime import UTC, datetime, timedelta


class Transcript:
    def __init__(self, session, day=1, cwd="/work/shop", branch="main", **envelope):
        self.session = session
        self.envelope = {"sessionId": session, "cwd": cwd, "gitBranch": branch, **envelope}
        self.time = datetime(2026, 3, day, 9, tzinfo=UTC)
        self.records = []

    def user(self, text):
        return self._add("user", text)

    def assistant(self, text):
        return self._add("assistant", [{"type": "text", "text": text}])

    def call(self, tool, **arguments):
        self.call_id = f"toolu_{self.session[:8]}_{len(self.records)}"
        block = {"type": "tool_use", "id": self.call_id, "name": tool, "input": arguments}
        return self._add("assistant", [block])

    def result(self, output, failed=False):
        block = {"type": "tool_result", "tool_use_id": self.call_id, "content": output}
        return self._add("user", [block | {"is_error": failed}])

    def run(self, command, output="", failed=False):
        return self.call("Bash", command=command).result(output, failed)

    def edit(self, path):
        path = f"{self.envelope['cwd']}/{path}"
        return self.call("Edit", file_path=path).result(f"The file {path} has been updated.")

    def save(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{self.session}.jsonl"
        path.write_text("".join(json.dumps(record) + "\n" for record in self.records))
        return path

    def _add(self, role, content):
        self.time += timedelta(seconds=20)
        uuid = f"{self.session[:8]}-{len(self.records):04}"
        message = {"role": role, "content": content}
        if role == "assistant":
            message |= {"id": f"msg_{uuid}", "usage": {"input_tokens": 900, "output_tokens": 60}}
        stamp = self.time.strftime("%Y-%m-%dT%H:%M:%S.000Z")
        self.records.append(
            {"type": role, "uuid": uuid, "timestamp": stamp, **self.envelope, "message": message}
        )
        return self
