"""Types an example's lines, with real servers and ids in the place of its invented ones."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import contextmanager
from threading import Timer
from types import SimpleNamespace

import pytest

from ledger import Ledger
from ledger.commands.main import run

TIMEOUT_SECONDS = 120
END_OF_INPUT = b"\x04"
UNTIL_STOPPED = ("ledger ui", "ledger watch")

# What an example says, and what stands in for it. `get` gives a fixture, or skips the test.
STAND_INS = {
    "http://localhost:8080": lambda get: get("llama"),
    "http://a:8080": lambda get: get("llama"),
    "http://b:8080": lambda get: get("second_llama"),
    "http://localhost:11434#qwen3:4b-instruct": lambda get: get("ollama"),
    "other.gguf": lambda get: get("gguf"),
    "s3://team": lambda get: get("bucket"),
    "https://gitea.example.com": lambda get: get("gitea").url,
    "GITEA_TOKEN=...": lambda get: f"GITEA_TOKEN={get('gitea').token}",
    "git.example.com": lambda get: get("github").url,
    "--port 8765": lambda get: f"--port {get('port')}",
}
_STAND_IN = re.compile("|".join(map(re.escape, STAND_INS)))
_ADDRESS = re.compile(r"://|localhost|\w\.(com|org|net|io|co)\b|\d+(\.\d+){3}|\w@\w")

# An invented id, and the query for a real one.
IDS = {
    "3fa9c2d1|3f9a1c2e": "SELECT id FROM facts WHERE text LIKE '%make test%'",
    "77b0d4aa": "SELECT id FROM facts WHERE text LIKE '%make lint%'",
    "7e198439": "SELECT id FROM findings WHERE kind = 'dead-code' ORDER BY id",
    "9b1aeb4b": "SELECT id FROM skills ORDER BY id",
    "5c0e91d2a7b4": "SELECT id FROM archives ORDER BY id",
    "CLAIM": "SELECT id FROM claims ORDER BY id",
    "(?<=--from )RUN": "SELECT run AS id FROM study_notes ORDER BY batch",
    "RUN|rb1zztq4": "SELECT id FROM runs ORDER BY started DESC",
}


class Terminal:
    def __init__(self, monkeypatch, capfd, fixture):
        self.monkeypatch, self.capfd, self.fixture = monkeypatch, capfd, fixture
        self.history, self.ids = [], {}

    def type(self, line):
        """What a line printed. It must succeed."""
        self.history.append(line)
        typed = self._with_real_ids(self.with_real_addresses(line))
        with _person() as keyboard:
            status = self._run(typed, keyboard)
        out, err = self.capfd.readouterr()
        if status and "The reply was cut" in err:
            pytest.xfail("The test model did not finish its reply, which no example can help.")
        assert status == 0, f"{typed}\n{out}{err}"
        return SimpleNamespace(out=out, err=err)

    def with_real_addresses(self, text):
        assert not _ADDRESS.search(_STAND_IN.sub("", text)), f"Give it a stand-in: {text}"
        return _STAND_IN.sub(lambda found: STAND_INS[found[0]](self.fixture), text)

    def _with_real_ids(self, line):
        """An invented id means the same thing each time that it is typed."""
        for invented, query in IDS.items():
            if found := re.search(rf"\b({invented})\b", line):
                if invented not in self.ids:
                    self.ids[invented] = Ledger().sql(query)[0]["id"]
                line = line.replace(found[0], self.ids[invented])
        return line

    def _run(self, line, keyboard):
        if line.startswith("export "):
            for setting in _words(line)[1:]:
                self.monkeypatch.setenv(*setting.split("=", 1))
            return 0
        if line.startswith(UNTIL_STOPPED):
            return _start_and_stop(_words(line), keyboard)
        if line.startswith("ledger ") and not re.search(r"[|<>&;$`]|--home", line):
            self.monkeypatch.setattr(sys, "stdin", keyboard)
            return run(_words(line)[1:])  # In this process, which spares the start-up.
        shell = ["bash", "-e", "-o", "pipefail", "-c", line]
        return subprocess.call(shell, stdin=keyboard, timeout=TIMEOUT_SECONDS)


@contextmanager
def _person():
    """A keyboard, at which somebody agrees when asked, gives one score, and then has had enough."""
    keys, terminal = os.openpty()
    with open(keys, "wb", buffering=0) as typing, open(terminal) as keyboard:
        typing.write(b"y\n4\nq\n" + END_OF_INPUT)
        yield keyboard


def _words(line):
    return [os.path.expanduser(word) for word in shlex.split(line)]


def _start_and_stop(words, keyboard):
    """Stops a command once it says how to."""
    with subprocess.Popen(words, stdin=keyboard, stderr=subprocess.PIPE, text=True) as process:
        watchdog = Timer(TIMEOUT_SECONDS, process.kill)
        watchdog.start()
        stopped = False
        for line in process.stderr:
            sys.stderr.write(line)
            if "Ctrl-C stops" in line:
                stopped = True
                process.terminate()
        watchdog.cancel()
    return process.returncode if stopped else "ended by itself"
