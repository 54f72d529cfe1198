"""What it takes to run a real coding agent: a model on loopback, a clean machine and a terminal.

`LEDGER_TEST_AGENTS` names the folder that holds their programs and `node` (see `.ci/agents`).
"""

import json
import os
import shutil
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pexpect
import pyte
import pytest

from ledger.store import backlog

PATIENCE_SECONDS = 180
"""Only a failing test waits this long."""
ROWS, COLUMNS = 50, 200


def program(name):
    if not (folder := os.environ.get("LEDGER_TEST_AGENTS")):
        pytest.skip("LEDGER_TEST_AGENTS is not set")
    return str(Path(folder, name))


def wait_for(condition, describe=str, idle=lambda: time.sleep(0.05)):
    """The first true value of `condition()`. `describe()` words the failure."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Waited in vain.\n{describe()}"
        idle()
    return value


def strings(value):
    """Every string in a JSON value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from strings(part)


@dataclass
class Request:
    path: str
    body: dict

    @property
    def text(self):
        return "\n".join(strings(self.body))


@dataclass
class Refusal:
    """An answer that is an error."""

    status: int
    body: dict
    headers: dict = field(default_factory=dict)


class ModelServer(ThreadingHTTPServer):
    """Records each request, and sends back `answer(request)`: a dict as JSON, a list as a stream.

    It is also the agent's proxy, and refuses whatever is meant for another address.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answer = lambda request: {}
        self.requests = []
        self.refused = []


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        if not self.path.startswith("/"):
            return self._refuse()
        request = Request(
            self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        )
        self.server.requests.append(request)
        answer = self.server.answer(request)
        status, headers = 200, {}
        if isinstance(answer, Refusal):
            status, headers, answer = answer.status, answer.headers, answer.body
        streams = isinstance(answer, list)
        data = ("".join(map(_event, answer)) if streams else json.dumps(answer)).encode()
        with suppress(ConnectionError):  # The agent may have stopped listening.
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.send_header("Content-Type", "text/event-stream" if streams else "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)
        return None

    def _refuse(self):
        if not self.path.startswith("/"):
            self.server.refused.append(self.path)
        self.send_error(404)

    do_CONNECT = do_GET = do_HEAD = _refuse  # noqa: N815

    def log_message(self, *_):
        pass


def _event(data):
    if isinstance(data, str):
        return f"data: {data}\n\n"
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"


class Machine:
    """A user's home, a checkout in it, and an environment with nothing of the real one."""

    def __init__(self, user, project, ledger, model):
        self.user = user
        self.project = project
        self.ledger = ledger
        self.terminals = []
        folders = [os.environ.get("LEDGER_TEST_AGENTS", ""), *os.get_exec_path()]
        node = os.path.realpath(shutil.which("node", path=os.pathsep.join(folders)) or "/bin/node")
        proxies = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"), model.url)
        proxies["NO_PROXY"] = "127.0.0.1,localhost"
        self.environment = {
            "HOME": str(user),
            "LEDGER_HOME": str(ledger.home.root),
            "PATH": f"{Path(node).parent}:/usr/bin:/bin",
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "TMPDIR": str(user / "tmp"),
            **proxies,
            **{name.lower(): value for name, value in proxies.items()},
        }
        (user / "tmp").mkdir()

    def write(self, path, content):
        """A file under the user's home. What is not text is written as JSON."""
        file = self.user / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))
        return file

    def run(self, *command, stdin=""):
        """Runs a command in the project with no terminal, and returns what it printed."""
        done = subprocess.run(
            command,
            input=stdin,
            cwd=self.project,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
            start_new_session=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def terminal(self, *command):
        self.terminals.append(Terminal(command, self.project, self.environment))
        return self.terminals[-1]

    def caught_up(self):
        """Waits for the process that the hooks started. It does none of that work itself."""
        home = self.ledger.home
        wait_for(lambda: not backlog.REQUESTS.names(home), self.ledger.status)
        with home.lock(backlog.LOCK):
            pass

    def close(self):
        for terminal in self.terminals:
            terminal.process.close(force=True)
        with self.ledger.home.lock(backlog.LOCK):
            pass


class Terminal:
    """A program in a pseudo-terminal, seen as its user would see it."""

    def __init__(self, command, folder, environment):
        self.process = pexpect.spawn(
            command[0], list(command[1:]), cwd=folder, env=environment, dimensions=(ROWS, COLUMNS)
        )
        self._screen = _Screen(COLUMNS, ROWS)
        self._screen.write_process_input = self.process.send  # Such as where the cursor is.
        self._stream = pyte.ByteStream(self._screen)

    @property
    def screen(self):
        return "\n".join(line.rstrip() for line in self._screen.display)

    def until(self, condition, nudge=""):
        """`nudge` is pressed whenever the program falls silent."""

        def idle():
            if not self._read(quiet_seconds=1 if nudge else 0.05) and nudge:
                self.press(nudge)

        return wait_for(condition, lambda: self.screen, idle)

    def expect(self, text):
        self.until(lambda: text in self.screen)

    def press(self, keys):
        self.process.send(keys)

    def submit(self, line):
        """Enter waits for the echo, or agents would take it for part of a paste."""
        echo = line[-30:]
        before = self.screen
        self.press(line)
        self.until(lambda: self.screen != before and echo in self.screen)
        while self._read(quiet_seconds=0.3) and echo not in self.screen:
            pass
        self.press("\r")

    def ended(self):
        wait_for(lambda: not self.process.isalive(), lambda: self.screen, self._drain)

    def _read(self, quiet_seconds=0.05):
        assert not self.process.eof(), f"The program has ended.\n{self.screen}"
        return self._drain(quiet_seconds)

    def _drain(self, quiet_seconds=0.05):
        try:
            self._stream.feed(self.process.read_nonblocking(1 << 16, quiet_seconds))
        except (pexpect.TIMEOUT, pexpect.EOF):
            return False
        return True


class _Screen(pyte.Screen):
    """pyte fails on the private forms of these two sequences."""

    def select_graphic_rendition(self, *attributes, private=False):
        pass

    def report_device_status(self, mode, private=False):
        super().report_device_status(mode)
