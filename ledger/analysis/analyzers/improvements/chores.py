"""What people keep having to ask for, point out or do themselves."""

import re
from collections.abc import Iterator
from itertools import takewhile

from ledger.analysis.history.tallies import tallies
from ledger.analysis.protocol import Context, Finding, HistoryRule
from ledger.analysis.session_turns import SessionTurns, Sighting, is_typed
from ledger.codebase import programs, shell
from ledger.schemas.conversations import MessageRecorded, ToolCalled
from ledger.text.english import FILLER

MIN_CONVERSATIONS = 3
MAX_REQUEST_CHARS = 120
MIN_REQUEST_WORDS = 3

_ASK = (
    r"(?:^|[,.;] |\b(?:and|then|now|please|let'?s|(?:can|could) (?:you|we)|need to) )(?:please )?"
)
_CHECK = r"\b(?:lint\w*|tests?|ci|build|type ?check|pipeline|checks)\b"
_FAILS = r"(?:fail(?:s|ed|ing)|broken?|red|(?:has|have|shows?|showing) errors)\b"
_CHORES = {
    "point out a failing check": (
        rf"{_CHECK}\S* (?:(?:is|are|still|now|also) )*{_FAILS}"
        rf"|{_ASK}fix (?:the )?(?:lint\w*|ci\b|failing {_CHECK})",
        "Run the checks in a hook when the agent stops or commits, so that it sees them first.",
    ),
    "relay review comments": (
        r"\b(?:pr|review|reviewer|\w*bot)'?s? (?:review )?(?:comments|feedback)\b"
        r"|\bcomments (?:on|in) (?:the |this )?(?:pr|pull request)\b",
        "Write a command or skill that fetches the open comments, fixes them and replies.",
    ),
    "ask for a review of the changes": (
        rf"{_ASK}review (?:the |this |my |our |all )*"
        r"(?:code|changes|branch|pr|pull request|diff)\b",
        "Make the review a command or skill, or run it on every pull request.",
    ),
    "ask for the branch to be updated": (
        rf"{_ASK}(?:rebase\b|(?:merge|pull|update from|sync with) "
        r"(?:in )?(?:origin/)?(?:main|master)\b)",
        "Script the update, and run it when a session starts.",
    ),
    "ask for tests to be added": (
        rf"{_ASK}(?:add|write) (?:\w+ ){{0,3}}tests?\b",
        "Say in the agents' instructions that every change comes with tests.",
    ),
    "ask for the docs to be updated": (
        rf"{_ASK}update (?:the |all |our )*(?:docs|documentation|readme|changelog)\b",
        "Say in the agents' instructions which docs go with a change.",
    ),
}
# When work is committed or published is the person's decision, however often they make it.
_GO_AHEAD = re.compile(r"\b(?:commit|push|pr|pull request)\b")
_HANDED_OVER = re.compile(
    r"\b(?:please|you(?:'ll| will)? (?:need|have) to|you must|(?:can|could) you) "
    r"(?:manually )?(?:re-?)?run:?\s+(?:`([^`\n]+)`|```\w*\n([^`\n]+))",
    re.IGNORECASE,
)


def _manual_processes(requests: list[Sighting], _: Context) -> Iterator[Finding]:
    for subject, tally in tallies(requests).items():
        if tally.conversations < MIN_CONVERSATIONS:
            continue
        if subject in _CHORES:
            title, advice = f"People had to {subject}, {tally.spread}", _CHORES[subject][1]
        else:
            title = f'People typed "{tally.sightings[0].quote}" {tally.spread}'
            advice = "Make it a command or skill, or a standing instruction."
        yield tally.finding("manual-process", subject, title, advice, is_waste=False)


def _handed_over(handovers: list[Sighting], _: Context) -> Iterator[Finding]:
    for name, tally in tallies(handovers).items():
        if tally.conversations >= MIN_CONVERSATIONS:
            title = f"Agents asked a person to run `{name}`, {tally.spread}"
            advice = "Give agents a safe way to run it, or run it from a hook."
            yield tally.finding("handed-over", name, title, advice, is_waste=False)


def _requests(session: SessionTurns) -> Iterator[Sighting]:
    """Short prompts, each with the work that it set off. A slash command is automated already."""
    for index, turn in enumerate(session.turns):
        if not (isinstance(turn, MessageRecorded) and is_typed(turn)):
            continue
        text = " ".join(turn.text.lower().replace("\u2019", "'").split())
        if len(text) > MAX_REQUEST_CHARS or text.startswith(("/", "<", "[", "!")):
            continue
        later = (session.turns[at] for at in range(index + 1, len(session.turns)))
        work = list(takewhile(lambda following: not is_typed(following), later))
        subject = next((name for name, (sign, _) in _CHORES.items() if re.search(sign, text)), "")
        if not subject and _GO_AHEAD.search(text):
            continue
        words = sorted(set(re.findall(r"[\w'-]+", text)) - FILLER)
        if not subject and len(words) >= MIN_REQUEST_WORDS and not re.match("continue|go on", text):
            subject = " ".join(words) if any(isinstance(one, ToolCalled) for one in work) else ""
        if subject:
            yield session.sighting(subject, turn, turn.text, *session.cost([turn, *work]))


def _handovers(session: SessionTurns) -> Iterator[Sighting]:
    for turn in session.turns:
        if not (isinstance(turn, MessageRecorded) and turn.role == "assistant"):
            continue
        if "`" in turn.text and (found := _HANDED_OVER.search(turn.text)):
            for command in shell.split(found[1] or found[2])[-1:]:
                yield session.sighting(" ".join(programs.name(command.words)), turn, found[0])


MANUAL_PROCESSES = HistoryRule(Sighting, _requests, _manual_processes)
HANDOVERS = HistoryRule(Sighting, _handovers, _handed_over)
