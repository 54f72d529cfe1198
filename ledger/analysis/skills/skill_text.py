"""Puts a recipe into words, with what a reviewer needs to judge it."""

from collections.abc import Iterator
from posixpath import commonpath

from ledger.analysis.skills import release_steps
from ledger.analysis.skills.check_commands import checks_for
from ledger.analysis.skills.example import Example
from ledger.analysis.skills.freshness import MinedRepo
from ledger.analysis.skills.instructions import MAX_LISTED, QUOTE_CHARS, Instructions
from ledger.analysis.skills.names import SkillName
from ledger.analysis.skills.places import PlaceIndex, PlaceSignal, group_of, is_pattern, is_prose
from ledger.analysis.skills.recipes import ChangeRecipe
from ledger.analysis.skills.release_notes import is_changelog
from ledger.analysis.skills.triggers import NEW
from ledger.codebase.files import is_test
from ledger.codebase.symbols import is_source
from ledger.log.redaction import redact
from ledger.schemas.base import Evidence
from ledger.schemas.skills import SkillMined, SkillStep
from ledger.text.formats import one_line


class Writer:
    def __init__(self, atlas: PlaceIndex, recipe: ChangeRecipe, head: MinedRepo) -> None:
        self.tree = head.tree
        self.atlas = atlas
        self.recipe = recipe
        self.example = Example(atlas, recipe, head.tree.git)
        self.instructions = Instructions(self.example, head)
        self.first, *rest = recipe.steps
        lately = {step.place for step in rest if step.lately}
        self.required = sorted((step for step in rest if not step.optional), key=self._order)
        said = {path for step in (self.first, *self.required) for path in atlas.members[step.place]}
        self.optional = [
            step
            for step in rest
            if step.optional
            and (step.lately or step.place not in lately)
            and not said >= {*atlas.members[step.place]}
            # A step that only some commits took must be plainly a part of the change.
            and (is_test(step.place) or is_prose(step.place) or self._is_telling(step))
        ]
        self.checks = checks_for(head.checks, [step.place for step in (self.first, *self.required)])
        own = {path for turn in recipe.turns for path in self.example.files(self.first, turn)}
        family = max(head.families, key=lambda kin: len(own.intersection(kin.files)), default=None)
        self.family = family if family and own.intersection(family.files) else None

    def skill(self, id: str, repo: str, name: SkillName) -> SkillMined:
        recipe, commits = self.recipe, self.atlas.commits
        cited = sorted(recipe.turns, key=lambda turn: (turn != self.example.turn, -turn))
        own = self.first.place
        return SkillMined(
            id,
            repo,
            redact("\n\n".join([f"# {name.text}", self._when(name.text), *self._sections()])),
            "draft" if recipe.is_proven and self._is_practicable() else "pattern",
            *recipe.trigger,
            steps=(self.first, *self.required, *self.optional),
            example=self.example.commit.sha,
            commands=tuple(check.line for check in self.checks),
            mined_from=len(recipe.mined),
            hits=len(recipe.hits),
            trials=len(recipe.hits) + len(recipe.misses),
            naming_confidence=name.confidence,
            value=round(recipe.value * name.weight, 3),
            signals=tuple(self._signals()),
            terms_used=name.used,
            terms_rejected=name.rejected,
            similar_files=tuple(p for p in self.family.files if p != own)[:MAX_LISTED]
            if self.family
            else (),
            false_positives=tuple(self._doubts()),
            evidence=tuple(
                Evidence(commits[t].key or "", one_line(commits[t].subject, QUOTE_CHARS))
                for t in cited
            ),
        )

    def _is_practicable(self) -> bool:
        """A version alone is no release. Nobody can regenerate a file unless they are told how."""
        if self.recipe.is_release and not (
            any(map(is_changelog, self.recipe.places)) or any(release_steps.publishing(self.tree))
        ):
            return False
        made = (step.place for step in self.required if self.atlas.is_generated(step.place))
        return all(map(self.instructions.generator, made))

    def _when(self, name: str) -> str:
        place, kind = self.first.place, self.recipe.trigger.kind
        where = f"under `{place.partition('*')[0]}`" if kind == NEW else f"in `{place}`"
        return f"Use this when you {name[0].lower()}{name[1:]}. The change starts {where}."

    def _sections(self) -> Iterator[str]:
        new = [step for step in self.optional if step.lately and self._is_needed(step)]
        steps = [self.first, *sorted([*self.required, *new], key=self._order)]
        steps = steps[any(map(self._widens_first, steps[1:2])) :]
        yield "## Steps"
        if self.recipe.is_release:
            yield from release_steps.preamble(self.tree, self.first.place)
        lines = self.instructions.lines(steps)
        yield "\n".join(f"{n}. {line}" for n, line in enumerate(lines, 1))
        rest = [step for step in self.optional if step not in new]
        within = {p for s in rest if is_pattern(s.place) for p in self.atlas.members[s.place]}
        if places := [self.instructions.place(step) for step in rest if step.place not in within]:
            yield f"Sometimes needed: {', '.join(places)}."
        yield "## Example"
        show = f"`git show {self.example.commit.sha[:10]}`"
        if self.first.action == "add":
            model = min(
                self.example.files(self.first),
                key=lambda p: (self.atlas.is_generated(p), is_test(p), len(p)),
            )
            yield f"Follow `{model}`. {show} is the whole change that added it."
        else:
            yield f"{show} is a typical change of this kind."
        if self.checks:
            yield "## Check"
            yield "\n".join(f"- `{check.line}` (from `{check.source}`)" for check in self.checks)

    def _is_needed(self, step: SkillStep) -> bool:
        """Of an untried step. A line that names a new file registers it. Others only use a name."""
        is_a_use = is_source(step.place) and self.first.action != "add"
        is_derived = self.atlas.is_generated(step.place) or self.instructions.sets_version(step)
        return is_derived or step.action == "add" or (self._is_telling(step) and not is_a_use)

    def _is_telling(self, step: SkillStep) -> bool:
        """Whether it plainly belongs to the change, and was not just done at the same time."""
        if self.atlas.is_generated(step.place) or is_changelog(step.place):
            return True
        names_it = self.instructions.sets_version(step) or self.example.naming_lines(step)
        return bool(names_it) and not is_test(step.place)

    def _signals(self) -> Iterator[str]:
        yield f"found by {self.recipe.trigger.signal} at {self.first.place}"
        for step in (*self.required, *self.optional):
            yield f"{step.action} {step.place} ({step.share:.0%}{' lately' * step.lately})"

    def _doubts(self) -> Iterator[str]:
        for turn in self.recipe.misses[::-1][:MAX_LISTED]:
            commit = self.atlas.commits[turn]
            yield f'{commit.sha[:8]} "{one_line(commit.subject, QUOTE_CHARS)}" skipped the steps'
        for step in self.required:
            everywhere = self.atlas.count(PlaceSignal(step.action, step.place))
            if (share := everywhere / len(self.atlas.marks)) > step.share / 2:
                yield f"{step.place} changes in {share:.0%} of all commits anyway"

    def _widens_first(self, step: SkillStep) -> bool:
        return step.action == "change all" and step.place == group_of(self.first.place)

    def _order(self, step: SkillStep) -> tuple[bool, int, bool, bool, int, float, str]:
        """git keeps no order within a commit: near code, other code, data, tests, documents."""
        place = step.place
        nearness = len(commonpath([place, self.first.place]))
        is_derived = is_prose(place) or self.atlas.is_generated(place)
        is_data = not is_source(place) and step.action != "add"
        kinds = (
            is_derived + is_changelog(place) + self.atlas.is_generated(place),
            is_test(place),
            is_data,
        )
        return not self._widens_first(step), *kinds, -nearness, -step.share, place
