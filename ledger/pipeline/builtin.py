"""The steps that come with ledger. Change one with `dataclasses.replace`."""

from dataclasses import replace

from ledger.pipeline import episodes, groups, model_harvest, rollups
from ledger.pipeline.steps import Group, Map, Reduce, Step
from ledger.pipeline.topics import topics

HARVEST = Map("harvest", prompt="harvest.md", build=model_harvest.harvest, max_tokens=8_000)
EPISODES = Map("episodes", prompt="episodes.md", extract=episodes.episode, max_tokens=800)
MONTHLY = Group(
    "monthly",
    "episodes",
    by=groups.month,
    prompt="rollup.md",
    extract=rollups.rollup,
    max_tokens=2_500,
)
TOPICAL = replace(MONTHLY, name="topical", by=None, cluster=topics)
CORE = Reduce("core", "monthly", prompt="core.md", extract=rollups.core, max_tokens=1_500)

ROLLUPS = {step.name: step for step in (MONTHLY, TOPICAL)}


def default(rollup: str = MONTHLY.name, core_tokens: int = CORE.max_tokens) -> list[Step]:
    core = replace(CORE, source=rollup, max_tokens=core_tokens)
    return [HARVEST, EPISODES, ROLLUPS[rollup], core]
