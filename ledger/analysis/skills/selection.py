"""Picks, of all the recipes that a history gives, the few that are worth reading."""

from collections.abc import Collection
from posixpath import dirname

from ledger.analysis.skills.places import is_changelog, is_pattern
from ledger.analysis.skills.recipes import ChangeRecipe
from ledger.analysis.skills.triggers import NEW, SHARED, VAGUE, Trigger
from ledger.codebase.files import is_test

MAX_DRAFTS = 8
MAX_PATTERNS = 4
MAX_OVERLAP = 0.5
MIN_VAGUE_VALUE = 0.22


def distinct(
    found: Collection[ChangeRecipe], decided: Collection[Trigger], known: Collection[Trigger]
) -> list[ChangeRecipe]:
    """The best recipes that differ. Those that were decided on stay, and keep their rivals out."""

    def rank(recipe: ChangeRecipe) -> tuple[bool, bool, bool, float]:
        incumbency = 1.25 if recipe.trigger in known else 1  # Ids should outlast small shifts.
        # A vague trigger can flatter a recipe, by leaving out the commits that skipped a step.
        is_exact = recipe.trigger.kind not in VAGUE
        return recipe.trigger in decided, recipe.is_proven, is_exact, recipe.value * incumbency

    chosen: list[ChangeRecipe] = []
    room = {True: MAX_DRAFTS, False: MAX_PATTERNS}
    worthy = (recipe for recipe in found if _is_worth_reading(recipe) or recipe.trigger in decided)
    for recipe in sorted(worthy, key=rank, reverse=True):
        if recipe.trigger in decided:
            chosen.append(recipe)
        elif room[recipe.is_proven] and not any(_repeats(recipe, other) for other in chosen):
            room[recipe.is_proven] -= 1
            chosen.append(recipe)
    return chosen


def _is_worth_reading(recipe: ChangeRecipe) -> bool:
    if not recipe.hits:
        return not recipe.misses
    is_loose = all(is_pattern(place) for place in recipe.places)
    return recipe.value >= MIN_VAGUE_VALUE or not (is_loose or recipe.trigger.kind in VAGUE)


def _repeats(recipe: ChangeRecipe, chosen: ChangeRecipe) -> bool:
    """Whether most of its commits, or of its places, are the other's too."""
    turns, others = recipe.turns, chosen.turns
    # Each keeps only its latest commits, so they are compared over the time that both cover.
    mine = {turn for turn in turns if turn >= others[0]} or set(turns)
    places, theirs = recipe.places, chosen.places
    # A release is one kind of change, however many files hold the version.
    adds_steps = recipe.trigger.kind not in (*VAGUE, "version") and len(places - theirs) > 1
    if len(mine.intersection(others)) > MAX_OVERLAP * len(mine) and not adds_steps:
        return True
    if recipe.trigger.kind in VAGUE:
        # "And its test, and the changelog" needs saying only once.
        is_routine = chosen.trigger.kind in VAGUE and all(
            sum(not (is_test(p) or is_changelog(p)) for p in both) == 1 for both in (places, theirs)
        )
        return is_routine or recipe.trigger.place == chosen.trigger.place or places <= theirs
    is_alike = recipe.trigger.thing == chosen.trigger.thing and bool(places & theirs)
    if recipe.trigger.signal == NEW:
        return chosen.trigger.kind == NEW and dirname(recipe.trigger.place) == dirname(
            chosen.trigger.place
        )
    return is_alike and (recipe.trigger.kind != SHARED or recipe.trigger.place in theirs)
