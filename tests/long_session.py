"""Invents a long Claude Code session in which later lines keep bearing on earlier ones."""

import json
import random
from datetime import UTC, datetime, timedelta
from uuid import UUID

_THINGS = "invoice cart coupon refund parcel tariff warehouse courier voucher receipt".split()  # noqa: SIM905
_PARTS = "loader cache parser exporter scheduler validator importer indexer".split()  # noqa: SIM905
_TIDY = {"work": 30, "chat": 10, "lesson": 10, "objection": 3, "mistake": 3, "advice": 2}
_UNTIDY = {"rule": 1, "repeat": 1, "rewind": 2, "task": 2, "title": 1, "damage": 1, "elsewhere": 1}


class LongSession:
    """`lines` grow with each `exchange`. One that `is_tidy` never reaches far back.

    Some of its calls go to the checkout `elsewhere`, if there is one.
    """

    def __init__(self, seed, cwd="/work/shop", *, is_tidy=False, elsewhere=None):
        self.chance, self.cwd, self.elsewhere = random.Random(seed), str(cwd), elsewhere
        self.kinds = _TIDY if is_tidy else _TIDY | _UNTIDY
        self.session, self.parent = self._id(), None
        self.time = datetime(2026, 3, 1, 9, tzinfo=UTC)
        self.lines, self.prompt_parents, self.lessons, self.tasks, self.flags = [], [], [], [], []

    def grown(self, exchanges):
        for kind in self.chance.choices([*self.kinds], self.kinds.values(), k=exchanges):
            self.exchange(kind)
        return b"".join(self.lines)

    def exchange(self, kind):
        getattr(self, f"_{kind}")()

    def _work(self):
        self._prompt(f"Please make the {self._topic()} cope with an empty file for us today")
        for _ in range(self.chance.randrange(6)):
            self._run(self.chance.choice(["make test", "make lint", "git status", "ls"]), "fine")
        path = f"{self.cwd}/src/{self._topic().replace(' ', '_')}.py"
        code = f"rows_{len(self.lines)} = read_rows(path) or []"
        self._say(f"The {self._topic()} needs a default because `read_rows` may return nothing.")
        self._call("Edit", {"file_path": path, "old_string": "pass", "new_string": code}, "Updated")
        self._say("It copes now.")

    def _chat(self):
        self._prompt("go on")
        self._say("It is renamed.")

    def _lesson(self):
        self._prompt(
            self.chance.choice(["why?", f"Find out why the {self._topic()} is so slow now"])
        )
        self._conclude()

    def _objection(self):
        self._lesson()
        self._prompt("No, that's wrong.")
        self._conclude()

    def _mistake(self):
        """It is no lesson if the wrong command works much later."""
        program = f"tool{self.chance.randrange(8)}"
        self._prompt("Try it")
        if self.chance.random() < 0.3:
            self._run(f"{program} build --fast", "built")
            return
        self._run(f"{program} build --fast", "Exit code 2\nerror: unknown flag: --fast", True)
        self._run(f"{program} build", "built")

    def _advice(self):
        """The agent repeats it much later."""
        self.flags.append(f"--skip-{len(self.lines)}")
        self._prompt("Read the page")
        self._call("WebFetch", {"url": "https://example.com"}, f"You should pass {self.flags[-1]}")
        self._conclude(f" when {self.chance.choice(self.flags)} is given")

    def _rule(self):
        self._prompt(f"Never change the {self._topic()} without asking me first.")
        self._say("Understood.")

    def _repeat(self):
        self._prompt("Say that again")
        self._say(self.chance.choice(self.lessons or ["Nothing yet."]))

    def _rewind(self):
        if earlier := self.prompt_parents[-self.chance.choice([1, 3, 30]) :]:
            self.parent = earlier[0]
        self._lesson()

    def _task(self):
        if self.tasks and self.chance.random() < 0.6:
            report = f"<task-id>{self.tasks.pop(0)}</task-id><status>failed</status>"
            self._add("user", f"<task-notification>{report}</task-notification>")
        else:
            self.tasks.append(f"b{len(self.lines)}")
            self._prompt("Start it")
            self._run("make e2e", f"Command running in background with ID: {self.tasks[-1]}")
        self._say("Noted.")

    def _title(self):
        kind = self.chance.choice(["ai", "ai", "custom"])
        record = {"type": f"{kind}-title", f"{kind}Title": self._topic(), "sessionId": self.session}
        self.lines.append(f"{json.dumps(record)}\n".encode())

    def _damage(self):
        copy = self.chance.choice(self.lines or [b"\n"])
        self.lines.append(self.chance.choice([b"{torn\n", b'{"type": "tool-novelty"}\n', copy]))

    def _elsewhere(self):
        self._prompt("And the other one")
        self._run(f"cd {self.elsewhere or '/work/blog'} && make test", "fine")

    def _conclude(self, condition=""):
        self.lessons.append(
            f"The {self._topic()} hangs{condition} because the nightly {self._topic()} holds a lock"
            f" on the table `orders_{self.chance.randrange(10**6)}` until it finishes."
        )
        self._say(self.lessons[-1])

    def _topic(self):
        return f"{self.chance.choice(_THINGS)} {self.chance.choice(_PARTS)}"

    def _id(self):
        return str(UUID(int=self.chance.getrandbits(128)))

    def _prompt(self, text):
        self.prompt_parents.append(self.parent)
        self._add("user", text)

    def _say(self, text):
        self._add("assistant", [{"type": "text", "text": text}])

    def _run(self, command, output, failed=False):
        self._call("Bash", {"command": command}, output, failed)

    def _call(self, tool, arguments, output, failed=False):
        id = f"toolu_{self._id()}"
        self._add("assistant", [{"type": "tool_use", "id": id, "name": tool, "input": arguments}])
        result = {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed}
        self._add("user", [result])

    def _add(self, role, content):
        self.time += timedelta(seconds=self.chance.choice([0, 5, 20]))
        message = {"role": role, "content": content}
        if role == "assistant":
            message |= {"id": f"msg_{self._id()}", "usage": {"output_tokens": 60}}
        record = {"type": role, "parentUuid": self.parent, "uuid": self._id(), "message": message}
        record |= {"sessionId": self.session, "cwd": self.cwd, "timestamp": self.time.isoformat()}
        self.lines.append(f"{json.dumps(record)}\n".encode())
        self.parent = record["uuid"]
