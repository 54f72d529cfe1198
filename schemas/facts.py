"""Statements worth carrying from one session to the next."""

from hashlib import sha256
from typing import Annotated, Literal

from msgspec import Meta

from ledger.schemas.base import Event, Evidence, Text, Value

Category = Literal["fact", "pitfall", "pattern", "tool-quirk", "question", "decision"]

Origin = Literal["person", "instruction", "rule", "model", "agent", "import"]
"""Who stands behind a statement, which decides whether it is active before any review.

`person` recorded it on purpose and `instruction` is an unmistakable standing order that the user
typed: both are active at once. A `rule` must see it in two conversations. The rest stay drafts.
"""


class Cue(Value, frozen=True):
    """A moment at which a fact is worth bringing up.

    `command`: one command of a shell line holds all of `words`, of which the first is the program,
    `*` is any text and `!word` must be absent. `path`: a file about to be used is or lies in one
    of them. `error`: a failure's output holds them all.
    """

    on: Literal["command", "path", "error"]
    words: tuple[str, ...]


LessonKind = Literal["decision", "turned-down", "cause", "limit", "preference", "open"]
Speaker = Literal["person", "agent", "author", "contributor"]
"""An `author` wrote a commit that was read from git, and may be anyone. So may a `contributor`: the
person or the agent of a session that a repository carries."""

SPEAKER_NAMES: dict[Speaker, str] = {
    "person": "the user",
    "agent": "the agent",
    "author": "an author",
    "contributor": "a contributor or their agent",
}

Medium = Literal["turn", "commit", "pull-request", "plan", "summary", "memory"]

LESSON_CATEGORIES: dict[LessonKind, Category] = {
    "decision": "decision",
    "turned-down": "decision",
    "cause": "pitfall",
    "limit": "pitfall",
    "preference": "pattern",
    "open": "question",
}


class Lesson(Value, frozen=True):
    """What makes a fact a lesson: a dated record of what someone concluded, and never an order.

    `files`, `symbols` and `errors` anchor it, and `situations` are requests that call for it.
    `context` holds other words of its source, by which it may also be found.
    `reversal` holds the words with which its own conversation later took it back, and `successor`
    the subject of the lesson that replaced it there. Every turn that these quote is cited in the
    sighting's evidence, after the lesson's source. Another conversation reverses it by a
    decisive `ConflictFound`. `commit` is the start of the id of the commit that it was read from.
    """

    kind: LessonKind
    speaker: Speaker
    medium: Medium = "turn"
    files: tuple[str, ...] = ()
    symbols: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    situations: tuple[str, ...] = ()
    context: str = ""
    reversal: str | None = None
    successor: str | None = None
    commit: str | None = None


class FactStated(Event, frozen=True, tag="fact.stated"):
    """One sighting of a fact. Sightings with the same scope and `subject` are one fact.

    The scope is `repo`, `agent`, both, or neither for a global fact. `by` names the person, rule,
    model or agent. `weight` is how much the statement would help a newcomer, if true. A
    `lesson` that nobody has decided on is `noted`, however often it is seen: neither active nor a
    draft that waits for review.
    """

    subject: Text
    text: Text
    category: Category
    origin: Origin
    by: str = ""
    repo: str | None = None
    agent: str | None = None
    session: str | None = None
    evidence: tuple[Evidence, ...] = ()
    cues: tuple[Cue, ...] = ()
    weight: Annotated[float, Meta(ge=0, le=1)] = 0.5
    lesson: Lesson | None = None


class FactsMerged(Event, frozen=True, tag="facts.merged"):
    """The fact `item` says what the fact `into` says, and from now on is another id of it."""

    item: Text
    into: Text
    reason: str = ""
    evidence: tuple[Evidence, ...] = ()

    def gist(self) -> str:
        return f"{self.reason}: {_quoted(self.evidence, '=')}"


class ConflictFound(Event, frozen=True, tag="conflict.found"):
    """The facts `item` and `rival` cannot both hold. `evidence` quotes them, in that order.

    One that is `decisive` clearly replaces the other, if it was said later. Which was, the views
    work out, so that the outcome follows every restatement and revert.
    """

    item: Text
    rival: Text
    decisive: tuple[str, ...] = ()
    reason: str = ""
    evidence: tuple[Evidence, ...] = ()

    def gist(self) -> str:
        return f"{self.reason}: {_quoted(self.evidence, 'against')}"


def _quoted(evidence: tuple[Evidence, ...], link: str) -> str:
    return f" {link} ".join(f'"{cited.quote}"' for cited in evidence)


def fact_id(repo: str | None, agent: str | None, subject: str) -> str:
    """The same on every machine. The macro of this name in `facts.sql` must agree with it."""
    return sha256(f"{repo or ''}\n{agent or ''}\n{subject}".encode()).hexdigest()[:16]
