"""A repo's conversations, with what each turn cost."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby

import msgspec
from msgspec import Struct

from ledger.analysis.protocol import Context, Finding
from ledger.harvest import tasks
from ledger.harvest.programs import name, vocabulary
from ledger.harvest.trail import Call, Step, Trail
from ledger.projectors.engine.text import one_line
from ledger.schemas.base import Evidence
from ledger.schemas.conversations import MessageRecorded, SessionRecorded, ToolCalled
from ledger.schemas.findings import Severity
from ledger.sources.records import Conversation, Turn

MAX_GAP_SECONDS = 120
MAX_RUN_SECONDS = 600
"""Longer than these, the clock was most likely running while a prompt waited for a person."""

MAX_EVIDENCE = 5
MAX_NAMES = 2
QUOTE_CHARS = 200
HIGH_SECONDS, HIGH_TOKENS = 1800, 1_000_000
MEDIUM_SECONDS, MEDIUM_TOKENS, MEDIUM_CONVERSATIONS = 300, 200_000, 5
TOKENS_PER_MINUTE = 50_000
"""For ranking only: how many tokens weigh as much as a minute."""

FILE_CHORES = vocabulary("mkdir rm cp mv touch chmod ln rmdir kill pkill mktemp open")
_LOOKS = vocabulary(
    """cd pushd popd ls cat head tail grep egrep rg ag find fd wc echo printf pwd which type sort
    uniq cut tr awk sed jq yq tee xargs diff cmp file stat tree du df less more true false test [ [[
    export set unset source . read for case esac exit return date basename dirname realpath ps lsof
    printenv nl xxd od column comm sleep wait command pgrep whoami uname bat strings hexdump"""
)
_GIT_LOOKS = vocabulary(
    """status diff log show branch rev-parse rev-list ls-files ls-tree cat-file blame grep remote
    config merge-base describe shortlog reflog check-ignore for-each-ref show-ref ls-remote"""
)
_LOOKING_VERBS = vocabulary("status list ls show view diff log logs get info help version api")
_HEADS = """
    SELECT id AS session, min(source) AS source, min(parent) AS parent, min(cwd) AS cwd,
           min(branch) AS branch
    FROM session_heads WHERE repo IS NOT DISTINCT FROM $repo GROUP BY id
"""
_OF_REPO = (
    f"session_id AS session, ref AS key FROM {{}} WHERE session IN (SELECT session FROM ({_HEADS}))"
)
_CALLS = f"""SELECT tool, action, outcome, target, duration_ms, cwd, time, line,
    if(outcome = 'ok' AND action <> 'run', '', output) AS output, {_OF_REPO.format("tool_calls")}"""
_MESSAGES = f"SELECT role, text[:4000] AS text, time, line, {_OF_REPO.format('messages')}"
# A reply's tokens are shared among its turns. Cached input is left out: it is the same context
# over again, and would swamp the rest.
_TOKENS = f"""
    SELECT ref, (input_tokens + output_tokens + cache_write_tokens)
                // count(*) OVER (PARTITION BY usage.id)
    FROM (
        SELECT session_id, line, ref FROM tool_calls
        UNION ALL SELECT session_id, line, ref FROM messages WHERE role = 'assistant'
    ) AS turn
    ASOF JOIN token_usage AS usage ON turn.session_id = usage.session_id AND turn.line >= usage.line
    WHERE turn.session_id IN (SELECT session FROM ({_HEADS}))
"""


class Cost(Struct, frozen=True):
    seconds: float = 0
    tokens: int = 0


class Sighting(Struct, frozen=True):
    """One time that something happened, and the text of `turn` that shows it."""

    conversation: str
    turn: Turn
    quote: str
    cost: Cost


class Session:
    """`conversation` is the parent's id for a subagent, which is no second witness."""

    def __init__(self, head: SessionRecorded, turns: list[Turn], tokens: dict[str, int]) -> None:
        self.conversation = head.parent or head.session
        self.turns = turns
        self.trail = Trail(Conversation(head, turns))
        self._tokens = tokens
        self._places = {turn.key: index for index, turn in enumerate(turns)}

    def place(self, turn: Turn) -> int:
        return self._places[turn.key]

    def sighting(self, turn: Turn, quote: str, spent_on: Iterable[Turn]) -> Sighting:
        turns = list(spent_on)
        tokens = sum(self._tokens.get(one.key or "", 0) for one in turns)
        return Sighting(
            self.conversation, turn, quote, Cost(sum(map(self._seconds, turns)), tokens)
        )

    def _seconds(self, turn: Turn) -> float:
        """The time until the agent's next turn. A person's time is never counted."""
        is_run = isinstance(turn, ToolCalled) and turn.action == "run"
        most = MAX_RUN_SECONDS if is_run else MAX_GAP_SECONDS
        after = next(iter(self.turns[self.place(turn) + 1 : self.place(turn) + 2]), None)
        if after and not is_typed(after) and after.time and turn.time:
            return min(most, max(0, (after.time - turn.time).total_seconds()))
        return min(most, (turn.duration_ms or 0) / 1000) if isinstance(turn, ToolCalled) else 0


def read_sessions(context: Context) -> list[Session]:
    with context.store.read() as reading:
        heads = reading.fetch(SessionRecorded, f"{_HEADS} ORDER BY id", repo=context.repo)
        calls = reading.rows(_CALLS, repo=context.repo)
        messages = reading.rows(_MESSAGES, repo=context.repo)
        tokens = dict(reading.execute(_TOKENS, repo=context.repo))
    turns: list[Turn] = [
        *msgspec.convert(messages, list[MessageRecorded]),
        *msgspec.convert(calls, list[ToolCalled]),
    ]
    turns.sort(key=_order)
    of_session = {id: list(group) for id, group in groupby(turns, lambda turn: turn.session)}
    return [Session(head, of_session.get(head.session, []), tokens) for head in heads]


def _order(turn: Turn) -> tuple[str, float, int, bool, str]:
    moment = turn.time.timestamp() if turn.time else 0
    return turn.session, moment, turn.line or 0, isinstance(turn, ToolCalled), turn.key or ""


def is_typed(turn: Turn) -> bool:
    return isinstance(turn, MessageRecorded) and turn.role == "user"


def only_looks(words: Sequence[str]) -> bool:
    """Whether a command reads, prints or steers the shell, and does none of the work."""
    program, *rest = name(words)
    if program in _LOOKS or not {"--help", "--version"}.isdisjoint(words):
        return True
    if program == "git" and not _GIT_LOOKS.isdisjoint(rest):
        return True
    # An unknown program may be a wrapper, with the real one and its verb behind it.
    return any(word.partition("-")[0] in _LOOKING_VERBS for word in rest or words[1:3])


def step_name(step: Step) -> str:
    """The program with its subcommand. For an unknown one, a plain first word is taken as that."""
    is_known = len(step.name) > 1 or tasks.purpose(step.words) or step.name[0] in FILE_CHORES
    verb = (
        []
        if is_known or "/" in step.words[0]
        else [w for w in step.words[1:2] if re.fullmatch(r"[a-z][a-z:-]+", w)]
    )
    return " ".join(step.full_name + verb)


def work_of(call: Call) -> list[Step]:
    return [step for step in call.steps if not only_looks(step.words)]


def name_of(call: Call) -> str:
    """The tool, or for a shell call the few commands that matter."""
    names = dict.fromkeys(" ".join(step.full_name) for step in work_of(call) or call.steps[:1])
    return " && ".join(names) if 0 < len(names) <= MAX_NAMES else call.turn.tool


def grouped(pairs: Iterable[tuple[str, Sighting]]) -> dict[str, "Tally"]:
    groups: dict[str, list[Sighting]] = defaultdict(list)
    for subject, sighting in pairs:
        groups[subject].append(sighting)
    return {subject: Tally(sightings) for subject, sightings in groups.items()}


class Tally:
    """The sightings of one thing. The first is always cited, so a title may use its words."""

    def __init__(self, sightings: list[Sighting]) -> None:
        self.sightings = sightings
        self.count = len(sightings)
        self.conversations = len({sighting.conversation for sighting in sightings})
        self.seconds = round(sum(sighting.cost.seconds for sighting in sightings), 1)
        self.tokens = sum(sighting.cost.tokens for sighting in sightings)

    @property
    def evidence(self) -> tuple[Evidence, ...]:
        firsts: dict[str, Sighting] = {}
        for sighting in self.sightings:
            firsts.setdefault(sighting.conversation, sighting)
        shown = list(firsts.values()) if len(firsts) > 1 else self.sightings
        return tuple(
            Evidence(sighting.turn.key, one_line(sighting.quote, QUOTE_CHARS))
            for sighting in shown[:MAX_EVIDENCE]
            if sighting.turn.key
        )

    @property
    def severity(self) -> Severity:
        if self.seconds >= HIGH_SECONDS or self.tokens >= HIGH_TOKENS:
            return "high"
        is_dear = self.seconds >= MEDIUM_SECONDS or self.tokens >= MEDIUM_TOKENS
        return "medium" if is_dear or self.conversations >= MEDIUM_CONVERSATIONS else "low"

    @property
    def spread(self) -> str:
        where = (
            f"{self.conversations} conversations" if self.conversations > 1 else "a conversation"
        )
        return f"{self.count:,} times in {where}" if self.count > 1 else "once"

    def finding(
        self, rule: str, subject: str, title: str, action: str, *, is_waste: bool = True
    ) -> Finding:
        """Work that had to be done anyway is no `waste`: its cost does not make it severe."""
        by_spread: Severity = "medium" if self.conversations >= MEDIUM_CONVERSATIONS else "low"
        minutes = self.seconds / 60 + self.tokens / TOKENS_PER_MINUTE if is_waste else 0
        return Finding(
            rule=rule,
            subject=subject,
            title=title,
            action=action,
            severity=self.severity if is_waste else by_spread,
            evidence=self.evidence,
            seconds=self.seconds or None,
            tokens=self.tokens or None,
            occurrences=self.count,
            score=round(self.conversations + minutes, 1),
        )
