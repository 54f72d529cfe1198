"""Judges a skill by what happened to the files and commands that its text names."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from ledger.analysis.skills.check_commands import Check
from ledger.analysis.skills.places import is_pattern, renamed
from ledger.analysis.skills.recipes import MISSES_IN_A_ROW, ChangeRecipe
from ledger.codebase.trees import CommitTree
from ledger.projectors.commits import Past
from ledger.schemas.commits import CommitRecorded
from ledger.schemas.skills import Family, SkillMined
from ledger.schemas.staleness import Anchor, Freshness, FreshnessChecked, wording_of


class StoredSkill(Struct):
    """A skill as people see it: `text` may be an edit, and `body` is what agents would follow.

    `places` and `commands` are those of all its versions. `checked` is the last verdict.
    """

    latest: SkillMined
    text: str
    body: str
    is_decided: bool
    places: list[str]
    commands: list[str]
    checked: tuple[str, str, str] | None = None


class MinedRepo(NamedTuple):
    """The repo as it is being mined. `commits` include those that drive no pattern."""

    past: Past
    commits: Sequence[CommitRecorded]
    tree: CommitTree
    checks: Sequence[Check]
    families: tuple[Family, ...]


def judge(known: StoredSkill, recipe: ChangeRecipe | None, head: MinedRepo) -> FreshnessChecked:
    named = {place: known.body.find(f"`{place}`") for place in known.places}
    places = sorted((place for place in named if named[place] >= 0), key=named.__getitem__)
    now = {place: renamed(place, head.past.renames, head.tree.files) for place in places}
    gone = [place for place in places if now[place] is None]
    moved = [place for place in places if now[place] not in (None, place)]
    commands = {check.line for check in head.checks}
    lost = [c for c in known.commands if f"`{c}`" in known.body and c not in commands]
    freshness: Freshness = "drifting"
    commit = None
    if gone:
        if places[0] in gone or 2 * len(gone) >= len(places):
            freshness = "stale"
        reason = f"{', '.join(f'`{p}`' for p in gone)} {'are' if gone[1:] else 'is'} gone"
        commit = _remover(gone[0], head.commits)
    elif moved:
        reason = f"`{moved[0]}` is now `{now[moved[0]]}`"
        commit = _remover(moved[0], head.commits)
    elif lost:
        reason = f"the repo no longer has `{lost[0]}`"
    elif recipe and recipe.has_lapsed:
        reason = f"the last {MISSES_IN_A_ROW} changes of this kind skipped its steps"
        commit = head.past.commits[recipe.turns[-1]].sha
    else:
        freshness, reason = "fresh", ""
    return FreshnessChecked(
        known.latest.skill,
        "skill",
        wording_of(known.text),
        freshness,
        reason,
        commit,
        anchors=tuple(Anchor("folder" if is_pattern(p) else "file", p, p) for p in places),
        repo=known.latest.repo,
    )


def _remover(place: str, commits: Sequence[CommitRecorded]) -> str | None:
    """The last commit that took a file away from the place."""
    start = place.partition("*")[0]
    for commit in reversed(commits):
        for change in commit.changes:
            left = change.path if change.status == "deleted" else change.renamed_from
            if left == place or (left and is_pattern(place) and left.startswith(start)):
                return commit.sha
    return None
