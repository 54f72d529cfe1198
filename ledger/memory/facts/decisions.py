"""People's decisions. Each shows in the very next brief, and can be reverted like any event."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from msgspec import Struct, structs

from ledger.errors import InvalidInputError
from ledger.memory.facts.conflicts import conflict
from ledger.memory.facts.items import ReviewItem, checked_category, checked_text, find_items
from ledger.memory.facts.reconcile import reconcile
from ledger.memory.facts.side_effects import SideEffect, side_effects
from ledger.projectors.engine.materialized import FOR_DECISIONS
from ledger.projectors.engine.reader import Reading
from ledger.schemas.decisions import ItemDecided, Verdict
from ledger.schemas.staleness import wording_of
from ledger.store import Store, whoami
from ledger.text.formats import short

Confirm = Callable[[list[SideEffect]], None]
"""Sees a decision's side effects, if it has any, before it is written, and raises to stop it."""
_Plan = tuple[list[ItemDecided], list[ReviewItem]]
"""Decisions, and the items that the person knows they will change."""


class DecisionResult(Struct, frozen=True):
    """The `items` that were decided on, as they now stand. Reverting `id` undoes it all.

    `side_effects` are the other facts that agents are now given, or given no more.
    """

    id: str
    items: list[ReviewItem]
    side_effects: list[SideEffect] = []


def approve(
    store: Store,
    *ids: str,
    reason: str = "",
    keep_wording: bool = False,
    shown: Mapping[str, str] | None = None,
    confirm: Confirm | None = None,
) -> DecisionResult:
    """Make items active, in their present wording. What conflicts with them is superseded.

    Items approved in one call hold together. One that has been re-worded since its approval takes
    the new words, unless `keep_wording`. `shown` maps ids to the text that the person read: if
    other words would be approved, nothing is. `confirm` sees any side effects first, and raises
    to stop it.
    """

    def plan(reading: Reading) -> _Plan:
        items = find_items(reading, ids)
        texts = {i.id: i.text if keep_wording else i.rewording or i.text for i in items}
        for id, text in (shown or {}).items():
            if texts.get(id, text) != text:
                raise InvalidInputError(f"{short(id)} has just been re-worded.", "Read it again.")
        winners = {rival: item.id for item in items for rival in item.rivals or ()}
        losers = find_items(reading, [rival for rival in winners if rival not in texts])
        decisions = [
            decision(item, "approved", reason, text=texts[item.id], beside=items) for item in items
        ] + [decision(item, "superseded", reason, successor=winners[item.id]) for item in losers]
        return following(reading, decisions, items + losers), items + losers

    return _decide(store, plan, confirm)


def reject(
    store: Store, *ids: str, reason: str = "", confirm: Confirm | None = None
) -> DecisionResult:
    """Mark items as wrong. They stay rejected however often they are derived again."""
    return _retire(store, ids, "rejected", reason, confirm)


def deprecate(
    store: Store, *ids: str, reason: str = "", confirm: Confirm | None = None
) -> DecisionResult:
    """Retire items that were right once, and no longer apply."""
    return _retire(store, ids, "deprecated", reason, confirm)


def edit(
    store: Store,
    id: str,
    text: str | None = None,
    *,
    category: str | None = None,
    reason: str = "",
    confirm: Confirm | None = None,
) -> DecisionResult:
    """Approve an item in your own words, or in another category. It keeps its id and evidence.

    What it was in conflict with is superseded, unless the new words no longer conflict with it.
    """
    if text is None and category is None:
        raise InvalidInputError("There is nothing to change.", "Give a text or a category.")

    def plan(reading: Reading) -> _Plan:
        (item,) = find_items(reading, [id])
        wording = None if text is None else checked_text(text, item.kind)
        if category is not None and item.kind == "fact":
            checked_category(category)
        edited = decision(item, "approved", reason, text=wording, category=category)
        rivals = find_items(reading, item.rivals or ())
        losers = [rival for rival in rivals if _still_conflicts(edited.text, item, rival)]
        settled = [decision(rival, "superseded", reason, successor=item.id) for rival in losers]
        return following(reading, [edited, *settled], [item, *losers]), [item]

    return _decide(store, plan, confirm)


def _still_conflicts(text: str, item: ReviewItem, rival: ReviewItem) -> bool:
    return text == item.text or bool(conflict(rival.text, text) or conflict(text, rival.text))


def decision(
    item: ReviewItem,
    verdict: Verdict,
    reason: str,
    *,
    text: str | None = None,
    category: str | None = None,
    successor: str | None = None,
    beside: Iterable[ReviewItem] = (),
) -> ItemDecided:
    """This person's verdict on an item. Pass it through `following` before it is appended."""
    text = text or item.text
    together = (other for other in beside if other.id in (item.rivals or ()))
    return ItemDecided(
        item.id,
        item.kind,
        verdict,
        text,
        whoami(),
        reason,
        instead_of=None if text == item.proposed else wording_of(item.proposed),
        category=category or item.decided_category,
        successor=successor,
        despite=tuple(other.id for other in together),
    )


def following(
    reading: Reading, decisions: Sequence[ItemDecided], items: Iterable[ReviewItem]
) -> list[ItemDecided]:
    """The decisions, each superseding all that are known on its item.

    Reverted ones are listed too, so that no revert or reinstatement makes two decisions of one
    person look as if they were made apart.
    """
    owners = {alias: item.id for item in items for alias in item.aliases}
    earlier: dict[str, list[str]] = {}
    for alias, id in reading.execute(
        """SELECT item, writer || ':' || seq FROM history.item_decided
           WHERE item IN (SELECT unnest($aliases::VARCHAR[])) ORDER BY clock, writer, seq""",
        aliases=list(owners),
    ):
        earlier.setdefault(owners[alias], []).append(id)
    return [structs.replace(d, supersedes=tuple(earlier.get(d.item, ()))) for d in decisions]


def _retire(
    store: Store, ids: Sequence[str], verdict: Verdict, reason: str, confirm: Confirm | None
) -> DecisionResult:

    def plan(reading: Reading) -> _Plan:
        items = find_items(reading, ids)
        decisions = [decision(item, verdict, reason) for item in items]
        return following(reading, decisions, items), items

    return _decide(store, plan, confirm)


def _decide(
    store: Store, plan: Callable[[Reading], _Plan], confirm: Confirm | None
) -> DecisionResult:
    with store.alone():
        with store.read(materialize=FOR_DECISIONS) as reading:
            decisions, expected = plan(reading)
            if not decisions:
                raise InvalidInputError("No item was named.", "`ledger review` shows ids.")
            named = {alias for item in expected for alias in item.aliases}
            effects = side_effects(reading, decisions, named)
        if not (effects and confirm):
            return _record(store, decisions, effects)
    confirm(effects)  # A person may take a while, and others must not wait for that.
    with store.alone():
        return _record(store, decisions, effects)


def _record(
    store: Store, decisions: Sequence[ItemDecided], effects: list[SideEffect]
) -> DecisionResult:
    if len(decisions) == 1:
        (id,) = store.log.append(decisions)
    else:
        run = store.run("review")
        run.append(decisions)
        id = run.id
    if any(decided.verdict == "approved" for decided in decisions):
        reconcile(store)
    with store.publishing() as reading:
        items = find_items(reading, [decided.item for decided in decisions])
    return DecisionResult(id, items, effects)
