"""The entry point: every rule, over one conversation."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import NamedTuple

from ledger.memory.harvest import (
    missing_programs,
    paths,
    prerequisites,
    quirks,
    statements,
    tasks,
    usage,
)
from ledger.memory.harvest.call_sequence import CallSequence, RuleMatch
from ledger.projectors.paths import names_a_home
from ledger.schemas.conversations import MessageRecorded, SessionRecorded, ToolCalled
from ledger.schemas.facts import FactStated
from ledger.sources import chat
from ledger.sources.records import Conversation, Turn
from ledger.sources.repos.names import Names
from ledger.sources.repos.places import by_repo

RULES_VERSION = 11
"""Raised whenever a reader or a rule changes what it finds. The next import then corrects homes."""

RULES_FINGERPRINT = f"rules {RULES_VERSION}"


class Rank(NamedTuple):
    """Of the matches with one key the lowest counts, and of equals the earliest."""

    lack_of_proof: int
    part: int
    stage: int


class Match(NamedTuple):
    """`turn` is the one that the rule judged."""

    rank: Rank
    turn: Turn
    fact: FactStated


def harvest(conversation: Conversation, names: Names | None = None) -> list[FactStated]:
    """What the rules see in a conversation, once for each scope and subject.

    A sighting keeps its key as the conversation grows. Its revision rises once a fix is seen.
    """
    return [match.fact for match in best_matches(matches(instructive_parts(conversation, names)))]


def matches(parts: list[Conversation]) -> Iterator[Match]:
    for number, part in enumerate(parts):
        if part.session.contributed:  # A fact tells an agent what to do. Only lessons do not.
            continue
        for stage, turn, findings in _findings(part):
            for fact in filter(None, (_sighting(part.session, finding) for finding in findings)):
                yield Match(Rank(-fact.revision, number, stage), turn, fact)


def best_matches(found: Iterable[Match]) -> list[Match]:
    best: dict[str | None, Match] = {}
    for match in found:
        if match.rank < best.setdefault(match.fact.key, match).rank:
            best[match.fact.key] = match
    return list(best.values())


def instructive_parts(conversation: Conversation, names: Names | None) -> list[Conversation]:
    """Its part in each repo, without turns that were taken back or that read from ledger."""
    turns = [
        turn
        for turn in conversation.turns
        if not (turn.withdrawn or (isinstance(turn, ToolCalled) and turn.own_output))
    ]
    return by_repo(Conversation(conversation.session, turns), names or {})


def sighting_key(session: str, repo: str | None, agent: str | None, subject: str) -> str:
    """Return the event key of a fact seen in a session, the same on every import."""
    identity = "\n".join((session, repo or "", agent or "", subject))
    return sha256(identity.encode(errors="replace")).hexdigest()[:32]


def _findings(conversation: Conversation) -> Iterator[tuple[int, Turn, Iterable[RuleMatch]]]:
    """Each stage goes through the turns in order."""
    messages = [turn for turn in conversation.turns if isinstance(turn, MessageRecorded)]
    for previous, message in zip([None, *messages], messages, strict=False):
        if message.role == "user":
            yield 0, message, statements.find(message, conversation.session.source, previous)
    trail = CallSequence(conversation)
    for finding in tasks.find(trail):
        yield 1, finding.quotes[0][0], [finding]
    for call in trail.shell_failures():
        fixes = missing_programs.find(call) or list(usage.find(call)) or prerequisites.find(call)
        yield 2, call.turn, [*fixes, *quirks.in_shell(call), *paths.ignored(call)]
    for call in trail.calls:
        if call.turn.outcome == "failed":
            yield 3, call.turn, [*paths.find(call), *quirks.in_tool(call)]


def _sighting(session: SessionRecorded, finding: RuleMatch) -> FactStated | None:
    evidence = finding.evidence()
    if not evidence or names_a_home(finding.text):
        return None
    repo = session.repo if finding.in_repo else None
    agent = session.source if finding.for_agent else None
    origin = finding.origin
    if finding.in_repo and not repo and not finding.is_general:
        if not isinstance(finding.quotes[0][0], MessageRecorded):
            return None
        # With no repo to hold it, it would bind every project: it waits to be repeated or approved.
        # A plain chat is no agent's, so no brief would ever show a fact that was kept for it.
        agent, origin = None if session.source == chat.SOURCE else session.source, "rule"
    return FactStated(
        key=sighting_key(session.session, repo, agent, finding.subject),
        revision=len(evidence) - 1 + (origin == "instruction"),
        time=finding.quotes[0][0].time or session.time,
        subject=finding.subject,
        text=finding.text,
        category=finding.category,
        origin=origin,
        by=finding.rule,
        repo=repo,
        agent=agent,
        session=session.session,
        evidence=evidence,
        cues=finding.cues,
        weight=finding.weight,
    )
