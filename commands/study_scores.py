"""Commands that judge one reader of a study against another."""

import sys
from typing import Annotated

from ledger.api import Ledger
from ledger.commands import options
from ledger.commands.output import note, present, say
from ledger.commands.parameters import Argument, Option
from ledger.text.formats import counted, one_line

ITEM_CHARS = 200


def compare(
    first: Annotated[str | None, Argument(help="Which study, if not the default one.")] = None,
    second: Annotated[str | None, Argument(help="Else the first one's latest replay.")] = None,
    at: options.At = None,
    as_json: options.AsJson = False,
) -> None:
    """Set two studies' growth and blind scores side by side.

    Example: `ledger study compare`
    """
    present(Ledger().compare_studies(first, second, at=at), as_json, str)


def score(
    names: Annotated[list[str] | None, Argument(help="Else a study and its replays.")] = None,
    sample: Annotated[int, Option(min=1, metavar="N", help="How many notes.")] = 10,
    give: Annotated[
        tuple[str, int] | None, Option(metavar="TICKET SCORE", help="Record one score.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the sample, and ask nothing.")] = False,
) -> None:
    """Score a random sample of notes from 1 to 5, blind to who wrote them.

    Example: `ledger study score --sample 20`
    """
    ledger = Ledger()
    if give:
        id = ledger.score_notes(*give)
        present({"id": id}, as_json, lambda _: id)
        return
    drawn = ledger.sample_notes(*names or (), size=sample)
    if as_json or not drawn:
        present(drawn, as_json, lambda _: "There are no notes left for you to score.")
        return
    scored = 0
    for number, blind in enumerate(drawn, 1):
        items = "\n".join(f"  {one_line(item, ITEM_CHARS)}" for item in blind.items)
        say(f"\n{number} of {len(drawn)}. The batch:\n{items}\n\nThe notes:\n{blind.notes}")
        if (answer := _ask_score()) == "q":
            break
        if answer != "s":
            ledger.score_notes(blind.ticket, int(answer))
            scored += 1
    say(f"Recorded {counted(scored, 'score')}. `ledger study compare` shows them.")


def _ask_score() -> str:
    while True:
        note("Score from 1 (useless) to 5 (insightful and true), s to skip, q to stop:")
        answer = (sys.stdin.readline() or "q").strip().lower()
        if answer in ("1", "2", "3", "4", "5", "s", "q"):
            return answer
