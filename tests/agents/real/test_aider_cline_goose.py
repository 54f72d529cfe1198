"""Each of these agents does one task for real, and the history that it wrote is imported."""

import os

import pytest

from tests.agents.real.agents import CACHED_TOKENS, INPUT_TOKENS, KEY, OUTPUT_TOKENS, Use
from tests.agents.real.cline import Cline
from tests.agents.real.completions import MODEL, CompletionsAgent

PROMPT = "Make the price a constant"
REPLY = "The price is a constant now."
MISSING = "ls no-such-folder"


def installed(variable):
    return os.environ.get(variable) or pytest.skip(f"{variable} is not set")


class Goose(CompletionsAgent):
    def __init__(self, machine, model):
        super().__init__(machine, model)
        self.command = [installed("LEDGER_TEST_GOOSE")]
        switches = ("DISABLE_KEYRING", "DISABLE_SESSION_NAMING", "TELEMETRY_OFF")
        machine.environment |= {f"GOOSE_{name}": "true" for name in switches}
        machine.environment |= {"GOOSE_PROVIDER": "openai", "GOOSE_MODEL": MODEL}
        machine.environment |= {"OPENAI_HOST": model.url, "OPENAI_API_KEY": KEY}


class Aider(CompletionsAgent):
    """It offers the model no tools, so `replies` are given in order."""

    def __init__(self, machine, model, replies):
        super().__init__(machine, model)
        self.replies = iter(replies)
        name = f"openai/{MODEL}"
        known = {name: {"max_input_tokens": 100_000, "litellm_provider": "openai", "mode": "chat"}}
        machine.write(".aider.model.metadata.json", known)  # It would download a list of models.
        machine.environment["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
        machine.environment |= {"OPENAI_API_BASE": f"{model.url}/v1", "OPENAI_API_KEY": KEY}
        off = "analytics check-update show-release-notes auto-commits auto-lint stream pretty"
        self.command = [installed("LEDGER_TEST_AIDER"), *(f"--no-{name}" for name in off.split())]
        self.command += ["--model", name, "--weak-model", name, "--edit-format", "diff"]
        self.command += ["--map-tokens", "0", "--no-gitignore", "--no-fancy-input"]

    def _next_step(self, request, turns):
        return next(self.replies)


def imported(machine, monkeypatch, source):
    """The session, messages and calls that `ledger init` finds in the project."""
    monkeypatch.chdir(machine.project)
    ledger = machine.ledger
    ((agent, path),) = ledger.find_histories()
    report = ledger.ingest(path)
    (session,) = ledger.sql("FROM sessions")
    assert (agent, session["source"], report.broken, report.ignored) == (source, source, 0, {})
    assert (session["cwd"], session["model"].rpartition("/")[2]) == (str(machine.project), MODEL)
    said = ledger.sql("SELECT role, text, scripted FROM messages ORDER BY line")
    calls = ledger.sql(
        "SELECT action, target, outcome, exit_code FROM tool_calls ORDER BY line, id"
    )
    return session, *([tuple(row.values()) for row in rows] for rows in (said, calls))


def tokens(session):
    return session["input_tokens"], session["cache_read_tokens"], session["output_tokens"]


def test_cline_is_imported_with_true_counts(machine, model, monkeypatch):
    cline, file = Cline(machine, model), str(machine.project / "price.py")
    cline.script[PROMPT] = [
        Use("run_commands", {"commands": ["echo ready", MISSING]}),
        Use("editor", {"path": file, "new_text": "PRICE = 3\n"}),
        Use("editor", {"path": file, "old_text": "COST", "new_text": "PRICE"}),
        Use("read_files", {"files": [{"path": file}]}),
        REPLY,
    ]
    cline.headless(PROMPT, "--act")
    session, said, calls = imported(machine, monkeypatch, "cline")
    assert said == [("user", PROMPT, True), ("assistant", REPLY, False)]
    assert calls == [
        ("run", "echo ready", "ok", None),
        ("run", MISSING, "failed", 2),
        ("edit", file, "ok", None),
        ("edit", file, "failed", None),
        ("read", file, "ok", None),
    ]
    assert tokens(session) == (5 * INPUT_TOKENS, 5 * CACHED_TOKENS, 5 * OUTPUT_TOKENS)


def test_goose_is_imported_with_true_counts(machine, model, monkeypatch):
    goose, file = Goose(machine, model), str(machine.project / "price.py")
    goose.script[PROMPT] = [
        Use("shell", {"command": MISSING}),
        Use("write", {"path": file, "content": "PRICE = 3\n"}),
        Use("edit", {"path": file, "before": "COST", "after": "PRICE"}),
        REPLY,
    ]
    machine.run(*goose.command, "run", "--with-builtin", "developer", "--text", PROMPT)
    session, said, calls = imported(machine, monkeypatch, "goose")
    assert said == [("user", PROMPT, False), ("assistant", REPLY, False)]
    assert calls == [
        ("run", MISSING, "failed", 2),
        ("edit", file, "ok", None),
        ("edit", file, "failed", None),
    ]
    assert tokens(session) == (4 * (INPUT_TOKENS + CACHED_TOKENS), 0, 4 * OUTPUT_TOKENS)


def test_aider_is_imported_with_true_counts(machine, model, monkeypatch):
    edit = "price.py\n```python\n<<<<<<< SEARCH\n{}\n=======\nPRICE = 3\n>>>>>>> REPLACE\n```"
    replies = [
        f"#### Plan\n\n> Name it.\n\n{edit.format('import costs')}",
        f"{edit.format('price = 3')}\n\n```bash\necho ready\n```",
        REPLY,
    ]
    aider = Aider(machine, model, replies)
    (machine.project / "price.py").write_text("price = 3\n")
    typed = [PROMPT, "y", "n", "/ask Is it done?", "/exit"]
    machine.run(*aider.command, "price.py", stdin="\n".join(typed) + "\n")
    session, said, calls = imported(machine, monkeypatch, "aider")
    assert said == [
        ("user", PROMPT, False),
        ("assistant", replies[0], False),
        ("assistant", replies[1], False),
        ("user", "Is it done?", False),
        ("assistant", REPLY, False),
    ]
    assert calls == [
        ("edit", "price.py", "failed", None),
        ("edit", "price.py", "ok", None),
        ("run", "echo ready", "pending", None),
    ]
    assert tokens(session) == (3 * (INPUT_TOKENS + CACHED_TOKENS), 0, 3 * OUTPUT_TOKENS)
