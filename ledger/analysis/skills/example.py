"""The commit that shows a recipe best, and the lines of it that a skill may quote."""

import re
from functools import cache

from ledger.analysis.skills.completion import names_added
from ledger.analysis.skills.places import PlaceIndex, PlaceSignal
from ledger.analysis.skills.recipes import ChangeRecipe
from ledger.analysis.skills.vocabulary import is_feature, letters
from ledger.codebase.git import Git, GitError, literal
from ledger.schemas.skills import SkillStep

_QUOTABLE = re.compile(r"(?!//|# |/?\*|\"{3})(?=.*\w{3})[ -_a-~]{6,90}")
"""A short line of code, with nothing that could end a code span."""
_COUNTER = re.compile(r".*\w ?[=:] ?\d+[;,]?")


class Example:
    def __init__(self, atlas: PlaceIndex, recipe: ChangeRecipe, git: Git) -> None:
        self.atlas, self.recipe, self.git = atlas, recipe, git
        self.turn = max(recipe.turns, key=self._typicality)
        self.commit = atlas.commits[self.turn]
        self.added_lines = cache(self._added_lines)
        names = map(letters, names_added(atlas, recipe, self.turn))
        self._names = {name for name in names if len(name) > 2}

    def files(self, step: SkillStep, turn: int | None = None) -> list[str]:
        """With which it, or the commit at another turn, took a step."""
        marks = self.atlas.marks[self.turn if turn is None else turn]
        return marks.get(PlaceSignal(step.action, step.place), [])

    def naming_lines(self, step: SkillStep) -> list[str]:
        """What it added there that names the new thing and still stands, shortest line first."""
        text = "".join(map(self.atlas.text, self.files(step)[:1]))
        lines = (" ".join(line.split()) for line in self.added_lines(step) if line in text)
        quotable = dict.fromkeys(filter(_QUOTABLE.fullmatch, lines))
        return sorted((s for s in quotable if any(n in letters(s) for n in self._names)), key=len)

    def counter_line(self, step: SkillStep) -> list[str]:
        """The one line that it changed there, if that only sets a number."""
        lines = self.added_lines(step)
        return [
            s for s in lines if len(lines) == 1 and _COUNTER.fullmatch(s) and _QUOTABLE.fullmatch(s)
        ]

    def _added_lines(self, step: SkillStep) -> list[str]:
        if not (paths := self.files(step)):
            return []
        options = ("--format=", "--patch", "--unified=0", "--no-walk", self.commit.sha)
        try:
            diff = self.git.run("log", *options, "--", literal(paths[0]))
        except GitError:  # A shallow or partial clone may lack it.
            return []
        return [line.strip() for line in re.findall(r"(?m)^\+(?!\+\+)(.*)", diff)]

    def _typicality(self, turn: int) -> tuple[float, int]:
        """Best is a recent commit that takes every step, says so, and does little else."""
        recipe, commit = self.recipe, self.atlas.commits[turn]
        taken = [bool(self.files(step, turn)) for step in recipe.steps if not step.optional]
        focus = {path for step in recipe.steps for path in self.files(step, turn)}
        recency = recipe.turns.index(turn) / len(recipe.turns)
        says_so = is_feature(commit.subject) and not recipe.is_release
        score = 3 * sum(taken) / len(taken) + len(focus) / len(commit.changes) + recency
        return round(score + says_so / 2, 2), turn
