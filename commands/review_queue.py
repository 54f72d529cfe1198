"""The review queue in a terminal: one case at a time, one key a decision."""

import readline
from typing import TYPE_CHECKING

import typer

from ledger.api import Ledger
from ledger.commands.output import inert, note, say
from ledger.commands.review_text import card, outcome_text, side_effects_text
from ledger.errors import LedgerError
from ledger.text.formats import counted

if TYPE_CHECKING:
    from collections.abc import Callable

    from ledger.memory.facts.decisions import DecisionResult
    from ledger.memory.facts.review import Case, Queue
    from ledger.memory.facts.side_effects import SideEffect

_OTHER_KEYS = {"k": "o", " ": "s", "\x1b[C": "s", "\x1b": "q"}


class TerminalReview:
    """`load` gives the queue afresh. No reading is held while a key is awaited."""

    def __init__(self, ledger: Ledger, load: "Callable[[], Queue]", reason: str) -> None:
        self.ledger = ledger
        self.load = load
        self.reason = reason
        self.cases = load().cases
        self.steps: list[tuple[Case, DecisionResult | None]] = []

    def run(self) -> None:
        while self.cases or self.steps:
            keys = self._show()
            key = _read_key(keys)
            if key == "q":
                break
            try:
                self._undo() if key == "u" else self._decide(self.cases[0], key)
            except LedgerError as error:
                note(error.message)
                self._reload()
        decided = sum(outcome is not None for _, outcome in self.steps)
        say(f"\n{counted(decided, 'decision')} recorded; {self.load().waiting:,} still waiting.")

    def _show(self) -> dict[str, str]:
        keys = {}
        if self.cases:
            case = self.cases[0]
            say(f"\n[{len(self.steps) + 1}/{len(self.steps) + len(self.cases)}] {card(case)}")
            keys = {action.key: action.label for action in case.actions} | {"s": "skip"}
        else:
            say("\nThat was the last one.")
        keys |= {"u": "undo"} if self.steps else {}
        keys |= {"q": "quit"}
        typer.echo("  ".join(f"{typer.style(f'[{k}]', bold=True)} {v}" for k, v in keys.items()))
        return keys

    def _decide(self, case: "Case", key: str) -> None:
        outcome = None
        if action := next((action for action in case.actions if action.key == key), None):
            text = ask_for_text(case.rewording or case.text) if action.method == "edit" else None
            if text == "":
                return
            outcome = self.ledger.decide(
                case.id, key, version=case.version, text=text, reason=self.reason, confirm=_confirm
            )
        self.steps.append((self.cases.pop(0), outcome))
        if outcome:
            say(outcome_text(outcome))
            if case.against or key == "e" or outcome.side_effects:
                self._reload()

    def _undo(self) -> None:
        case, outcome = self.steps.pop()
        if outcome:
            self.ledger.revert(outcome.id, reason="undone in review")
            say("Undone.")
        self._reload()
        self.cases.sort(key=lambda waiting: waiting.id != case.id)

    def _reload(self) -> None:
        passed = {case.id for case, _ in self.steps}
        self.cases = [case for case in self.load().cases if case.id not in passed]


def _confirm(effects: "list[SideEffect]") -> None:
    say(f"{side_effects_text(effects)}\n[y] go ahead  [n] leave it")
    if _read_key({"y": "", "n": "", "q": ""}) != "y":
        raise LedgerError("Nothing was decided.")


def ask_for_text(text: str) -> str:
    """Let the person change a text in place. Empty if they cancel."""
    readline.set_startup_hook(lambda: readline.insert_text(inert(text).replace("\n", " ↵ ")))
    try:
        return input("> ").replace(" ↵ ", "\n").strip()
    except (EOFError, KeyboardInterrupt):
        return ""
    finally:
        readline.set_startup_hook()


def _read_key(keys: dict[str, str]) -> str:
    while True:
        try:
            pressed = typer.getchar()
        except (EOFError, KeyboardInterrupt):
            return "q"
        key = _OTHER_KEYS.get(pressed, pressed.lower()) if pressed else "q"
        if key in keys:
            return key
