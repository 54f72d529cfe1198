"""Turns a repo's history into the events that bring its skills up to date."""

from collections.abc import Collection, Mapping, Sequence
from hashlib import sha256
from typing import NamedTuple

from msgspec.structs import replace

from ledger.analysis.skills.completion import completed
from ledger.analysis.skills.freshness import MinedRepo, StoredSkill, judge
from ledger.analysis.skills.names import SkillName, name_of
from ledger.analysis.skills.places import PlaceIndex, is_pattern, is_prose, renamed
from ledger.analysis.skills.recipes import ChangeRecipe, recipes
from ledger.analysis.skills.release_steps import is_automated
from ledger.analysis.skills.skill_text import Writer
from ledger.analysis.skills.triggers import ANY, NEW, SPREAD, VAGUE, Trigger
from ledger.schemas.base import Event
from ledger.schemas.skills import SkillMined
from ledger.sources.repos.checkouts import COMMIT_PREFIX, repo_name

MAX_DRAFTS = 8
MAX_PATTERNS = 4
MAX_OVERLAP = 0.5
MIN_VAGUE_VALUE = 0.22


class Revision(NamedTuple):
    """`skills` are the ids that stand."""

    events: list[Event]
    skills: tuple[str, ...]


def revise(
    repo: str, head: MinedRepo, known: Sequence[StoredSkill], *, reword: bool = False
) -> Revision:
    """Only what differs from the `known` skills becomes an event.

    With `reword`, those that nobody has decided on get new words even for the same steps.
    """
    atlas = PlaceIndex(head.past, head.tree)
    found = recipes(atlas)
    # A skill keeps its id when its files move.
    by_trigger = {
        _trigger(old.latest, head): old for old in sorted(known, key=lambda k: k.is_decided)
    }
    decided = {trigger for trigger, old in by_trigger.items() if old.is_decided}
    events: list[Event] = []
    standing: dict[str, StoredSkill] = {}
    project = head.tree.git.root.name if repo.startswith(COMMIT_PREFIX) else repo_name(repo)
    for key, recipe in found.items():
        # Completing reads files, and only a new file's name can depend on it.
        if key.kind == NEW or name_of(atlas, recipe, project):
            found[key] = completed(atlas, recipe)
    names = {
        key: name
        for key, recipe in found.items()
        if not (key.kind == "version" and is_automated(head.tree) and key not in decided)
        if (name := name_of(atlas, recipe, project))
    }
    for recipe in _distinct([found[key] for key in names], names, decided, by_trigger):
        old = by_trigger.get(recipe.trigger)
        id = old.latest.skill if old else _id(repo, recipe.trigger)
        skill = Writer(atlas, recipe, head).skill(id, repo, names[recipe.trigger])
        if old and (old.is_decided or not reword):
            skill = _in_former_words(skill, old.latest, head)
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
        # A file that turns out to be generated changes what is to be done with it.
        return steps, version.commands, "Regenerate" in version.text, "release note" in version.text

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


def _distinct(
    found: Collection[ChangeRecipe],
    names: Mapping[Trigger, SkillName],
    decided: Collection[Trigger],
    known: Collection[Trigger],
) -> list[ChangeRecipe]:
    """The best recipes that differ. Those that were decided on stay, and keep their rivals out."""

    def rank(recipe: ChangeRecipe) -> tuple[bool, bool, bool, float]:
        incumbency = 1.25 if recipe.trigger in known else 1  # Ids should outlast small shifts.
        # A vague trigger can flatter a recipe, by leaving out the commits that skipped a step.
        is_exact = recipe.trigger.kind not in VAGUE and not is_prose(recipe.trigger.place)
        return (
            recipe.trigger in decided,
            recipe.is_proven,
            is_exact,
            recipe.value * incumbency * names[recipe.trigger].weight,
        )

    chosen: list[ChangeRecipe] = []
    room = {True: MAX_DRAFTS, False: MAX_PATTERNS}
    worthy = (recipe for recipe in found if _is_worth_reading(recipe) or recipe.trigger in decided)
    for recipe in sorted(worthy, key=rank, reverse=True):
        if recipe.trigger in decided:
            chosen.append(recipe)
        elif room[recipe.is_proven] and not any(
            names[recipe.trigger].text == names[other.trigger].text or _repeats(recipe, other)
            for other in chosen
        ):
            room[recipe.is_proven] -= 1
            chosen.append(recipe)
    return chosen


def _is_worth_reading(recipe: ChangeRecipe) -> bool:
    if not recipe.hits:
        return not recipe.misses and recipe.trigger.kind != ANY
    return recipe.value >= MIN_VAGUE_VALUE or recipe.trigger.kind not in VAGUE


def _repeats(recipe: ChangeRecipe, chosen: ChangeRecipe) -> bool:
    """Whether most of its commits, or of its places, are the other's too."""
    turns, others = recipe.turns, chosen.turns
    # Each keeps only its latest commits, so they are compared over the time that both cover.
    mine = {turn for turn in turns if turn >= others[0]} or set(turns)
    shared = len(mine.intersection(others))
    # New things come with options and keys of their own, which are also added alone.
    is_within = chosen.trigger.kind != NEW and recipe.trigger.kind == NEW
    adds_nothing = recipe.trigger.kind in (ANY, "key") and recipe.places <= chosen.places
    is_same_kind = recipe.trigger.thing == chosen.trigger.thing and recipe.trigger.thing in SPREAD
    files = {place for place in recipe.places if not is_pattern(place)}
    has_same_files = len(files & chosen.places) > max(2, MAX_OVERLAP * len(files))
    if adds_nothing or is_same_kind or (has_same_files and shared):
        return True
    return shared > MAX_OVERLAP * len(mine) and not is_within
