"""`derive`: bringing derived memory up to date with the log."""

from collections.abc import Collection

from ledger.models import selection
from ledger.models.prompts import File
from ledger.pipeline import loader
from ledger.pipeline.build import Build, Derived, Plan, Progress
from ledger.pipeline.graph import BuildGraph
from ledger.pipeline.inventory import Inventory, read_inventory
from ledger.pipeline.runner import Limits
from ledger.pipeline.setups import set_up
from ledger.store import Store


def derive(
    store: Store,
    *steps: str,
    model: selection.Spec | None = None,
    adapter: str | None = None,
    pipeline: File | None = None,
    plan: bool = False,
    retry: bool = False,
    personal: bool = False,
    sessions: Collection[str] | None = None,
    limit: int | None = None,
    token_budget: int | None = None,
    progress: Progress | None = None,
) -> Derived:
    """Build what is missing or out of date in these steps and their sources, or else in all.

    `plan` only says what would be built, and why. `limit` bounds the artifacts and the calls, and
    `token_budget` the tokens; the next run goes on from there. `retry` also asks for what the
    model has failed to make in two runs. With `sessions`, only the artifacts of those single
    conversations are built, and nothing is retired. Your own agent is shown personal chats only
    with `personal`.
    """
    limits = Limits(limit, token_budget)
    declared = loader.load(store.home, pipeline)
    names = declared.with_sources(set(steps or declared.steps))
    given = selection.model(store, model, adapter=adapter) if model or adapter else None
    models = dict.fromkeys(names, given) if given else {}

    def prepare() -> tuple[BuildGraph, Inventory]:
        inventory = read_inventory(store, retry=retry)
        setups = set_up(store, declared, names, inventory.proposals, models, {})
        inventory = inventory.shown_to(setups.values(), personal=personal)
        return BuildGraph(setups, inventory.conversations), inventory

    whole = None if steps else declared
    if plan or not store.home.exists():
        return Plan(*prepare()).run(names, whole)
    only = None if sessions is None else lambda node: node.outline.session in sessions
    with store.home.lock("derive"):
        return Build(store, "derive", *prepare(), limits, progress, only=only).run(names, whole)
