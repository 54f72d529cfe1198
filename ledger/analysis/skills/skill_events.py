"""Turns a repo's history into the events that bring its skills up to date."""

from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

from msgspec.structs import replace

from ledger.analysis.skills.freshness import MinedRepo, StoredSkill, judge
from ledger.analysis.skills.places import PlaceIndex, renamed
from ledger.analysis.skills.recipes import recipes
from ledger.analysis.skills.selection import distinct
from ledger.analysis.skills.skill_text import Writer
from ledger.analysis.skills.triggers import Trigger
from ledger.schemas.base import Event
from ledger.schemas.skills import SkillMined
from ledger.sources.repos.checkouts import COMMIT_PREFIX, repo_name


class Revision(NamedTuple):
    """`skills` are the ids that stand."""

    events: list[Event]
    skills: tuple[str, ...]


def revise(repo: str, head: MinedRepo, known: Sequence[StoredSkill]) -> Revision:
    """Only what differs from the `known` skills becomes an event."""
    atlas = PlaceIndex(head.past, head.tree)
    found = recipes(atlas)
    # A skill keeps its id when its files move.
    by_trigger = {
        _trigger(old.latest, head): old for old in sorted(known, key=lambda k: k.is_decided)
    }
    decided = {trigger for trigger, old in by_trigger.items() if old.is_decided}
    events: list[Event] = []
    standing: dict[str, StoredSkill] = {}
    names: set[str] = set()
    project = head.tree.git.root.name if repo.startswith(COMMIT_PREFIX) else repo_name(repo)
    for recipe in distinct(found.values(), decided, by_trigger):
        old = by_trigger.get(recipe.trigger)
        id = old.latest.skill if old else _id(repo, recipe.trigger)
        skill = Writer(atlas, recipe, head.families, head.checks).skill(id, repo, project, names)
        skill = _in_former_words(skill, old.latest, head) if old else skill
        names.add(skill.text.partition("\n")[0].removeprefix("# "))
        if not old or skill != old.latest:
            events.append(skill)
        standing[id] = _updated(old, skill)
    counted = {commit.key for commit in head.commits}
    for old in known:
        # One whose files were taken away stays in sight, as stale. Others are withdrawn.
        is_borne_out = any(cited.ref in counted for cited in old.latest.evidence)
        if old.is_decided or (is_borne_out and judge(old, None, head).freshness == "stale"):
            standing.setdefault(old.latest.skill, old)
    for now in standing.values():
        verdict = judge(now, found.get(_trigger(now.latest, head)), head)
        if (verdict.wording, verdict.freshness, verdict.reason) != now.checked:
            events.append(verdict)
    return Revision(events, tuple(sorted(standing)))


def _id(repo: str, trigger: Trigger) -> str:
    return sha256("\n".join(["skill", repo, *trigger]).encode(errors="replace")).hexdigest()[:16]


def _trigger(skill: SkillMined, head: MinedRepo) -> Trigger:
    return Trigger(
        renamed(skill.place, head.past.renames, head.tree.files) or skill.place, skill.signal
    )


def _in_former_words(skill: SkillMined, old: SkillMined, head: MinedRepo) -> SkillMined:
    """New evidence for the same steps must not send an approved skill back to review."""

    def substance(version: SkillMined) -> object:
        steps = {(s.place, s.action) for s in version.steps if s.lately or not s.optional}
        return steps, version.commands

    is_whole = all(renamed(s.place, {}, head.tree.files) for s in old.steps)
    has_example = any(cited.ref.endswith(old.example) for cited in skill.evidence)
    if is_whole and has_example and substance(skill) == substance(old):
        return replace(skill, text=old.text, example=old.example)
    return skill


def _updated(old: StoredSkill | None, skill: SkillMined) -> StoredSkill:
    places = [step.place for step in skill.steps if not step.optional]
    new = StoredSkill(skill, skill.text, skill.text, False, places, list(skill.commands))
    if old is None:
        return new
    if old.is_decided:  # A decision binds to its text, so that is what is judged.
        return replace(old, latest=skill, places=old.places + places)
    return replace(new, checked=old.checked)
