"""What is waiting for a person's decision, most valuable first, and what they can do about it."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from hashlib import sha256
from typing import Literal, get_args

import msgspec
from msgspec import Struct, structs

from ledger.errors import ConflictError, InvalidInputError
from ledger.memory.facts import decisions
from ledger.memory.facts.items import ReviewItem, find_items
from ledger.memory.harvest.sentences import says_it_lasts
from ledger.projectors.briefing import repo_names
from ledger.projectors.engine.reader import Reading
from ledger.projectors.lessons import ranked_lessons
from ledger.sources.repos.checkouts import repo_label
from ledger.store import Point, Store, scopes
from ledger.text.formats import short

QUOTES_PER_ITEM = 3

Concern = Literal[
    "contested", "conflict", "reworded", "stale", "instruction", "repeated", "draft", "finding"
]

# What keeps trusted knowledge out of the brief comes before what might be added to it.
# What rules observed is minor: it becomes active or fades as sessions go by, with no one's help.
# So are the terms of a task that a program set, which are never in force.
_WAITING = """
    WITH waiting AS (
        SELECT *, CASE
                   WHEN verdict = 'split' THEN 'contested'
                   WHEN status = 'contested' OR status = 'draft' AND len(rivals) > 0 THEN 'conflict'
                   WHEN status = 'noted' THEN 'repeated'
                   WHEN status = 'draft' AND subject ^@ 'said:' AND origin = 'rule'
                       THEN 'instruction'
                   WHEN status = 'draft' THEN 'draft'
                   WHEN status = 'open' THEN 'finding'
                   WHEN rewording IS NOT NULL THEN 'reworded'
                   ELSE 'stale'
               END AS concern,
               kind = 'fact' AND origin = 'rule' AND verdict IS NULL
                   AND (NOT subject ^@ 'said:' OR id IN (SELECT unnest($terms::VARCHAR[])))
                   AND status IN ('draft', 'active') AS is_minor
        FROM reviewable_items
        WHERE (status IN ('draft', 'contested')
               OR status = 'active' AND (rewording IS NOT NULL OR freshness = 'stale')
               OR status = 'open' AND $kind = 'finding'
               OR id IN (SELECT unnest($repeated::VARCHAR[])))
          AND (repo IS NULL OR NOT $only_global AND repo = coalesce($repo, repo))
          AND kind = coalesce($kind, kind)
    )
    SELECT *, count(*) OVER () AS waiting, count(*) FILTER (is_minor) OVER () AS minor
    FROM waiting
    ORDER BY is_minor, status IN ('draft', 'noted'),
             status = 'draft' AND freshness IS NOT DISTINCT FROM 'stale',
             list_position($concerns, concern), is_minor AND subject ^@ 'command:',
             value DESC, last_seen DESC, id
    LIMIT $limit
"""
_NEVER_TYPED = """
    WITH said AS (
        SELECT fact_id(repo, agent, subject) AS id, text, evidence[1].ref AS ref
        FROM live.fact_stated WHERE subject ^@ 'said:'
    )
    SELECT said.id, min(said.text) FROM said LEFT JOIN live.message_recorded USING (ref)
    GROUP BY said.id HAVING bool_and(coalesce(scripted, false))
"""
_QUOTES = """
    WITH cited AS (
        SELECT item, time, unnest(evidence, recursive := true)
        FROM item_events JOIN known_events ON id = event
        WHERE item IN (SELECT unnest($ids::VARCHAR[]))
          AND type NOT IN ('facts.merged', 'conflict.found', 'item.decided')
    )
    SELECT item, arg_max(events.id, (cited.time, events.id)) AS id, max(events.time) AS time, quote
    FROM cited JOIN events USING (ref)
    WHERE quote <> ''
    GROUP BY item, quote
    QUALIFY $most >= row_number()
        OVER (PARTITION BY item ORDER BY max(events.time) DESC, min(events.seq), quote)
    ORDER BY time DESC, min(events.seq), quote
"""
_RESPONSIBLE = 'SELECT item, reason, "commit" FROM freshness WHERE list_contains($aliases, item)'
_STANDING = """
    SELECT item, id, recorded AS time, verdict, text, "by", reason FROM live.item_decided
    WHERE item IN (SELECT unnest($aliases::VARCHAR[]))
      AND id NOT IN (SELECT unnest(supersedes) FROM live.item_decided)
      AND ref NOT IN (SELECT unnest(supersedes) FROM live.item_decided)
    ORDER BY clock, writer, seq
"""


class Quote(Struct, frozen=True):
    """Words from the event `id`."""

    item: str
    id: str
    time: datetime
    quote: str


class Decision(Struct, frozen=True):
    item: str
    id: str
    time: datetime
    verdict: str
    text: str
    by: str
    reason: str


class ReviewAction(Struct, frozen=True):
    """A decision that a case offers, with the key that takes it and the `Ledger` method to call.

    For `approve`, `shown` and `keep_wording` are its arguments: `shown` maps each id to the words
    that would be approved.
    """

    key: str
    label: str
    method: Literal["approve", "edit", "reject", "deprecate"]
    shown: dict[str, str] = {}
    keep_wording: bool = False


class Case(ReviewItem, frozen=True, kw_only=True):
    """An item with what one needs to decide on it.

    `against` are the items that it conflicts with, and `decisions` those that stand on it.
    `actions` are the decisions that make sense for it, in the order in which to offer them.
    `concern` is None for a case that was asked for by its id. `version` changes with all that a
    decision rests on: the item's words and status, and those of its rivals. `freshness_commit`
    is the one that made it stale or drifting.
    """

    concern: Concern | None = None
    version: str = ""
    repo_name: str | None = None
    freshness_commit: str | None = None
    evidence: list[Quote] = []
    against: list[ReviewItem] = []
    decisions: list[Decision] = []
    actions: list[ReviewAction] = []


class Queue(Struct, frozen=True):
    """`waiting` also counts the cases beyond the limit. `minor` counts the drafts left out."""

    waiting: int
    cases: list[Case]
    minor: int = 0


def review(
    store: Store,
    *,
    repo: scopes.Repo | None = None,
    only_global: bool = False,
    kind: str | None = None,
    drafts: bool = False,
    limit: int | None = None,
    at: Point | None = None,
) -> Queue:
    """Return the items that wait for a decision, each with its evidence and its actions.

    They come in the order of `Concern`. The commands, paths and quirks that rules observed, and
    the terms of scripted tasks, come last and only with `drafts`. Findings come only with
    `kind="finding"`. With no `repo` it covers all repos. Global items are always included.
    """
    with store.read(at) as reading:
        names = repo_names(reading)
        scope = scopes.resolve(repo, names)
        repeated = _repeated_preferences(reading, scope)
        asked = {"repo": scope, "only_global": only_global, "kind": kind, "limit": limit}
        ids = {"repeated": list(repeated), "terms": _terms_of_tasks(reading)}
        rows = reading.rows(_WAITING, concerns=list(get_args(Concern)), **ids, **asked)
        waiting = rows[0]["waiting"] if rows else 0
        minor = rows[0]["minor"] if rows and not drafts else 0
        rows = [row for row in rows if drafts or not row["is_minor"]]
        for row in rows:
            row["conversations"] = repeated.get(row["id"], row["conversations"])
            del row["version"]  # A skill's own column.
            row["repo_name"] = row["repo"] and repo_label(row["repo"], names)
        cases = _complete(reading, [msgspec.convert(row, Case) for row in rows])
    return Queue(waiting - minor, cases, minor)


def case(store: Store, id: str) -> Case:
    """Return any item that can be decided on, with its evidence and actions, even a decided one."""
    with store.read() as reading:
        [item] = find_items(reading, [id])
        name = item.repo and repo_label(item.repo, repo_names(reading))
        [found] = _complete(reading, [Case(**structs.asdict(item), repo_name=name)])
    return found


def decide(
    store: Store,
    id: str,
    key: str,
    *,
    version: str,
    text: str | None = None,
    reason: str = "",
    confirm: decisions.Confirm | None = None,
) -> decisions.DecisionResult:
    """Take the action with that `key` on a case, unless the case has changed since `version`.

    `text` is for an edit. `confirm` sees any side effects first, and raises to stop it.
    """
    with store.read() as reading:
        [item] = find_items(reading, [id])
        [now] = _with_actions(reading, [Case(**structs.asdict(item))])
    if now.version != version:
        raise ConflictError(
            f"{short(id)} has changed since it was shown, and is now {now.status}.",
            "Nothing was decided.",
        )
    action = next((action for action in now.actions if action.key == key), None)
    if action is None:
        offered = ", ".join(f"{each.key} ({each.label})" for each in now.actions)
        raise InvalidInputError(f"{short(id)} has no action {key!r}.", f"It has {offered}.")
    if action.method == "approve":
        shown, keep = action.shown, action.keep_wording
        return decisions.approve(
            store, *shown, reason=reason, keep_wording=keep, shown=shown, confirm=confirm
        )
    if action.method == "edit":
        return decisions.edit(store, now.id, text, reason=reason, confirm=confirm)
    retire = decisions.reject if action.method == "reject" else decisions.deprecate
    return retire(store, now.id, reason=reason, confirm=confirm)


def _repeated_preferences(reading: Reading, repo: str | None) -> dict[str, int]:
    """What the person has had to say in several conversations, and in how many."""
    return {
        lesson.row.id: lesson.conversations
        for ranked in ranked_lessons(reading, repo, speaker="person").values()
        for lesson in ranked
        if (lesson.kind, lesson.row.status) == ("preference", "noted") and lesson.conversations > 1
    }


def _terms_of_tasks(reading: Reading) -> list[str]:
    """Orders such as "Do not edit files", if only scripted prompts gave them, and not for good."""
    said = reading.execute(_NEVER_TYPED)
    return [id for id, text in said if not says_it_lasts(text.lower())]


def quotes(reading: Reading, ids: list[str]) -> dict[str, list[Quote]]:
    """The latest distinct quotes that each item rests on."""
    found = defaultdict(list)
    for quote in reading.fetch(Quote, _QUOTES, ids=ids, most=QUOTES_PER_ITEM):
        found[quote.item].append(quote)
    return found


def _complete(reading: Reading, cases: list[Case]) -> list[Case]:
    evidence = quotes(reading, [each.id for each in cases])
    decided = {alias: each for each in cases if each.verdict for alias in each.aliases}
    for decision in reading.fetch(Decision, _STANDING, aliases=list(decided)) if decided else ():
        decided[decision.item].decisions.append(decision)
    for each in cases:
        each.evidence.extend(evidence[each.id])
    return _with_actions(reading, _with_commits(reading, cases))


def _with_commits(reading: Reading, cases: list[Case]) -> list[Case]:
    ailing = [alias for each in cases if each.freshness_reason for alias in each.aliases]
    rows = reading.execute(_RESPONSIBLE, aliases=ailing) if ailing else []
    commits = {(item, reason): commit for item, reason, commit in rows}
    found = []
    for each in cases:
        own = filter(None, (commits.get((id, each.freshness_reason)) for id in each.aliases))
        found.append(structs.replace(each, freshness_commit=next(own, None)))
    return found


def _with_actions(reading: Reading, cases: list[Case]) -> list[Case]:
    rivals = find_items(reading, [id for each in cases for id in each.rivals or ()])
    has_adopted = any((each.kind, each.status) == ("run", "active") for each in cases)
    replaced = reading.column("FROM replaced_runs") if has_adopted else []
    found = []
    for each in cases:
        each = structs.replace(each, status="superseded") if each.id in replaced else each
        each.against.extend(rival for rival in rivals if rival.id in (each.rivals or ()))
        each.actions.extend(_OWN_ACTIONS.get(each.kind, _actions)(each))
        found.append(structs.replace(each, version=_version(each)))
    return found


def _version(case: Case) -> str:
    states = [
        (item.id, item.text, item.rewording, item.status, item.verdict)
        for item in (case, *case.against)
    ]
    return sha256(msgspec.json.encode(states)).hexdigest()[:16]


def _actions(case: Case) -> Iterator[ReviewAction]:
    is_active = case.status == "active"
    is_settled = is_active and case.verdict == "approved" and case.freshness != "drifting"
    is_gone = is_active and case.freshness == "stale"  # No approval brings back the code.
    if case.rewording or not (is_settled or is_gone):
        label = "approve new wording" if case.rewording else "approve"
        label += ", superseding the other" if case.against else ""
        yield ReviewAction("a", label, "approve", {case.id: case.rewording or case.text})
        if case.rewording:
            shown = {case.id: case.text}
            yield ReviewAction("o", "keep old wording", "approve", shown, keep_wording=True)
        if case.against:
            shown = {item.id: item.text for item in (case, *case.against)}
            yield ReviewAction("b", "both hold", "approve", shown, keep_wording=True)
    if case.status != "rejected":
        yield ReviewAction("r", "reject", "reject")
    if case.status != "deprecated":
        yield ReviewAction("d", "deprecate", "deprecate")
    yield ReviewAction("e", "edit", "edit")


def _verdicts_only(approve: str, reject: str) -> Callable[[Case], Iterator[ReviewAction]]:
    """For a kind that has no wording of its own to edit or to outgrow."""

    def actions(case: Case) -> Iterator[ReviewAction]:
        if case.status != "active" or case.rewording:
            yield ReviewAction("a", approve, "approve", {case.id: case.rewording or case.text})
        if case.status != "rejected":
            yield ReviewAction("r", reject, "reject")

    return actions


_OWN_ACTIONS = {
    "run": _verdicts_only("adopt", "discard"),
    "finding": _verdicts_only("confirm", "dismiss"),
}
