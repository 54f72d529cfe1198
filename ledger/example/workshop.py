"""A real git checkout, and Claude Code transcripts of the work that is done in it."""

import json
import os
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import NAMESPACE_URL, uuid5

TURN = timedelta(minutes=2)


class Workshop:
    """Each step changes the checkout, and adds its turns to the session that is open."""

    def __init__(self, folder: Path, remote: str) -> None:
        self.checkout, self.transcripts = folder / "shop", folder / "transcripts"
        self.time = datetime(2026, 2, 2, 9, tzinfo=UTC)
        self._session, self._branch, self._turns = "", "main", 0
        self.checkout.mkdir()
        self.transcripts.mkdir()
        self._git("init", "--initial-branch", "main")
        self._git("remote", "add", "origin", remote)

    def commit_by_hand(self, subject: str, additions: dict[str, str]) -> None:
        """Adds to the end of each file."""
        for path, text in additions.items():
            self._write(path, self._read(path) + text)
        self.time += timedelta(days=1)
        self._commit(subject)

    def open_session(self, day: str, branch: str) -> None:
        self.time = datetime.fromisoformat(f"{day}T09:00Z")
        self._session, self._branch = str(uuid5(NAMESPACE_URL, day)), branch
        self._git("checkout", "-B", branch)

    def merge(self) -> None:
        self._git("checkout", "-B", "main")

    def user(self, text: str) -> None:
        self._turn("user", text)

    def agent(self, text: str) -> None:
        self._turn("assistant", [{"type": "text", "text": text}])

    def edit(self, path: str, old: str, new: str) -> None:
        """With no `old` text, it writes a new file."""
        self._write(path, self._read(path).replace(old, new) if old else new)
        tool = "Edit" if old else "Write"
        texts = {"old_string": old, "new_string": new} if old else {"content": new}
        self._call(tool, {"file_path": str(self.checkout / path), **texts}, "The file is saved.")

    def remove(self, path: str) -> None:
        self._call("Bash", {"command": f"git rm {path}"}, self._git("rm", path))

    def test(self, output: str) -> None:
        self._call("Bash", {"command": "make test"}, output, failed="failed" in output)

    def commit(self, subject: str) -> None:
        self._call("Bash", {"command": f'git commit -am "{subject}"'}, self._commit(subject))

    def revert(self) -> None:
        arguments = ("revert", "--no-edit", "HEAD")
        self._call("Bash", {"command": f"git {' '.join(arguments)}"}, self._git(*arguments))

    def _call(
        self, tool: str, arguments: dict[str, str], output: str, failed: bool = False
    ) -> None:
        id = f"toolu_{self._turns}"
        self._turn("assistant", [{"type": "tool_use", "id": id, "name": tool, "input": arguments}])
        result = {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed}
        self._turn("user", [result])

    def _turn(self, role: str, content: object) -> None:
        self.time += TURN
        self._turns += 1
        record = {
            "type": role,
            "uuid": f"{self._session[:8]}-{self._turns:04}",
            "timestamp": self.time.isoformat(),
            "sessionId": self._session,
            "cwd": str(self.checkout),
            "gitBranch": self._branch,
            "message": {"role": role, "content": content},
        }
        with (self.transcripts / f"{self._session}.jsonl").open("a") as transcript:
            print(json.dumps(record), file=transcript)

    def _read(self, path: str) -> str:
        return (self.checkout / path).read_text() if (self.checkout / path).exists() else ""

    def _write(self, path: str, text: str) -> None:
        (self.checkout / path).parent.mkdir(parents=True, exist_ok=True)
        (self.checkout / path).write_text(text)

    def _commit(self, subject: str) -> str:
        self._git("add", "--all")
        return self._git("commit", "--message", subject)

    def _git(self, *arguments: str) -> str:
        """None of the person's own settings, hooks or signing keys take part."""
        stamp = {"NAME": "Example", "EMAIL": "example@example.com", "DATE": self.time.isoformat()}
        settings = {
            f"GIT_{who}_{k}": v for who in ("AUTHOR", "COMMITTER") for k, v in stamp.items()
        }
        settings |= {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
        command = ["git", *arguments]
        return subprocess.check_output(
            command, cwd=self.checkout, env=settings, text=True, stderr=subprocess.STDOUT
        )
