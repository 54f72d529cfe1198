"""What a person says to the real Claude Code outside a prompt, and what they take back."""

from ledger import Ledger
from tests.agents.real.agents import ClaudeCode, Use

UP, DOWN = "\x1b[A", "\x1b[B"
THIRD_CHOSEN = "\u276f 3."


def imported(machine, tmp_path):
    ledger = Ledger(tmp_path / "imported")
    report = ledger.ingest(machine.user / ".claude/projects")
    assert (report.problems, report.ignored) == ([], {})
    return ledger


def typed(ledger):
    query = "SELECT text FROM messages WHERE role = 'user' AND NOT scripted ORDER BY line"
    return [row["text"] for row in ledger.sql(query)]


def test_a_rewound_prompt_leaves_the_memory(machine, model, ledger, tmp_path):
    claude = ClaudeCode(machine, model)
    claude.script = {"Load it.": ["Loaded."], "Always use yarn.": ["Noted."], "Fire.": ["Fired."]}
    terminal = claude.open()
    claude.converse(terminal, "Load it.")
    claude.converse(terminal, "Always use yarn.")
    terminal.submit("/rewind")
    terminal.expect("(current)")
    terminal.press(UP)
    terminal.until(lambda: "Restore conversation" in terminal.screen, nudge="\r")
    terminal.until(lambda: "Restore conversation" not in terminal.screen, nudge="\r")
    terminal.until(lambda: "yarn" not in terminal.screen, nudge="\x15")
    claude.converse(terminal, "Fire.")
    claude.quit(terminal)
    machine.caught_up()
    assert typed(ledger) == typed(imported(machine, tmp_path)) == ["Load it.", "Fire."]


def test_an_answer_and_the_words_of_a_refusal_are_the_users(machine, model, tmp_path):
    claude = ClaudeCode(machine, model)
    options = [{"label": name, "description": name} for name in ("Gas", "Wood")]
    question = {"question": "Which fuel?", "header": "Fuel", "options": options}
    claude.script = {
        "Fire.": [
            Use("AskUserQuestion", {"questions": [question | {"multiSelect": False}]}),
            Use("Edit", {"file_path": "a", "old_string": "", "new_string": "b"}),
            Use("Bash", {"command": "seq 9000"}),
            "Fired.",
        ]
    }
    terminal = claude.open()
    terminal.submit("Fire.")
    terminal.expect("Type something")
    terminal.until(lambda: THIRD_CHOSEN in terminal.screen, nudge=DOWN)
    terminal.submit("Only ever electric")
    terminal.expect("Do you want to")
    terminal.until(lambda: THIRD_CHOSEN in terminal.screen, nudge=DOWN)
    terminal.press("\t")
    terminal.expect("tell Claude")
    claude.enter(terminal, "Never add files", lambda: "Fired." in terminal.screen)
    claude.quit(terminal)
    ledger = imported(machine, tmp_path)
    assert typed(ledger) == ["Fire.", "Only ever electric", "Never add files"]
    [call] = ledger.sql("SELECT output FROM tool_calls WHERE tool = 'Bash'")
    assert call["output"].split() == [str(n) for n in range(1, 9001)]
