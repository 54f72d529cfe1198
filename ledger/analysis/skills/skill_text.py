"""Puts a recipe into words, with what a reviewer needs to judge it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from posixpath import basename, commonpath

from ledger.analysis.skills.check_commands import Check, checks_for
from ledger.analysis.skills.names import NOUNS, name_of, with_article
from ledger.analysis.skills.places import (
    PlaceIndex,
    PlaceSignal,
    group_of,
    is_changelog,
    is_pattern,
    is_prose,
)
from ledger.analysis.skills.recipes import ChangeRecipe
from ledger.analysis.skills.triggers import ANY, NEW
from ledger.codebase.files import is_test
from ledger.codebase.symbols import is_source
from ledger.log.redaction import redact
from ledger.schemas.base import Evidence
from ledger.schemas.skills import Family, SkillMined, SkillStep
from ledger.text.formats import one_line

USUAL_SHARE = 0.5
EXAMPLES = 2
MAX_LISTED = 5
QUOTE_CHARS = 80

_PLAIN_NAME = re.compile(r"[\w./{}:$-]+")


class Writer:
    def __init__(
        self,
        atlas: PlaceIndex,
        recipe: ChangeRecipe,
        families: Sequence[Family],
        checks: Sequence[Check],
    ) -> None:
        self.atlas = atlas
        self.recipe = recipe
        self.first, *rest = recipe.steps
        lately = {step.place for step in rest if step.lately}
        self.required = sorted((step for step in rest if not step.optional), key=self._order)
        said = {path for step in (self.first, *self.required) for path in atlas.members[step.place]}
        self.optional = [
            step
            for step in rest
            if step.optional
            and (step.lately or not (step.place in lately or said >= {*atlas.members[step.place]}))
        ]
        self.checks = checks_for(checks, [step.place for step in (self.first, *self.required)])
        self.example = max(recipe.turns, key=self._typicality)
        own = {path for turn in recipe.turns for path in self._files(self.first, turn)}
        family = max(families, key=lambda family: len(own.intersection(family.files)), default=None)
        self.family = family if family and own.intersection(family.files) else None

    def skill(self, id: str, repo: str, project: str, taken: set[str]) -> SkillMined:
        """`taken` are the names of the repo's other skills."""
        recipe, commits = self.recipe, self.atlas.commits
        name = name_of(self.atlas, recipe, project)
        title = name.text if name.text not in taken else f"{name.text} in {self.first.place}"
        cited = sorted(recipe.turns, key=lambda turn: (turn != self.example, -turn))
        own = self.first.place
        return SkillMined(
            id,
            repo,
            redact("\n\n".join([f"# {title}", self._when(name.text), *self._sections()])),
            "draft" if recipe.is_proven else "pattern",
            *recipe.trigger,
            steps=(self.first, *self.required, *self.optional),
            example=commits[self.example].sha,
            commands=tuple(check.line for check in self.checks),
            mined_from=len(recipe.mined),
            hits=len(recipe.hits),
            trials=len(recipe.hits) + len(recipe.misses),
            naming_confidence=name.confidence,
            # Where no subject speaks of it, it is a by-product of changes and not a kind of one.
            value=round(recipe.value * min(1, 0.5 + 2 * name.confidence), 3),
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

    def _when(self, name: str) -> str:
        place, kind = self.first.place, self.recipe.trigger.kind
        if kind == ANY:
            return f"Use this when you change `{place}`, which seldom changes alone."
        where = f"under `{place.partition('*')[0]}`" if kind == NEW else f"in `{place}`"
        return f"Use this when you {name[0].lower()}{name[1:]}. The change starts {where}."

    def _sections(self) -> Iterator[str]:
        steps = [self.first, *self.required][self._widens_first(self.required[0]) :]
        yield "## Steps"
        yield "\n".join(f"{n}. {self._instruction(step)}" for n, step in enumerate(steps, 1))
        for label, lately in (("Recent changes also touched", True), ("Sometimes needed", False)):
            if places := [self._place(step) for step in self.optional if step.lately == lately]:
                yield f"{label}: {', '.join(places)}."
        yield "## Example"
        show = f"`git show {self.atlas.commits[self.example].sha[:10]}`"
        if self.first.action == "add":
            model = min(self._files(self.first, self.example), key=lambda p: (is_test(p), len(p)))
            yield f"Follow `{model}`. {show} is the whole change that added it."
        else:
            yield f"{show} is a typical change of this kind."
        if self.checks:
            yield "## Check"
            yield "\n".join(f"- `{check.line}` (from `{check.source}`)" for check in self.checks)

    def _instruction(self, step: SkillStep) -> str:
        if step.action == "add":
            return f"Add {self._place(step)}{self._contents(step)}."
        if self.atlas.is_generated(step.place):
            return f"Regenerate {self._place(step)}, as its first lines say. Do not edit it."
        kind, names = self._additions(step)
        like = f", such as {_listed(names, 'or')}" if names else ""
        if kind == "version":
            return f"Set the version in {self._place(step)}."
        if kind == "deprecation":
            return f"Mark it as deprecated in {self._place(step)}."
        if kind:
            return f"Add {with_article(NOUNS[kind])} to {self._place(step)}{like}."
        if is_changelog(step.place):
            return f"Add an entry to {self._place(step)}."
        return f"Update {self._place(step)}."

    def _place(self, step: SkillStep) -> str:
        if step.action == "add":
            is_module = step.place[-1] == "*" and ".gitmodules" in (s.place for s in self.required)
            noun = "folder" if step.place[-1] == "/" else "submodule" if is_module else "file"
            return f"a {noun} `{step.place}`"
        if step.action == "change all":
            return f"every `{step.place}`"
        if not is_pattern(step.place):
            return f"`{step.place}`"
        counts = Counter(path for turn in self.recipe.turns for path in self._files(step, turn))
        usual = [basename(path) for path, count in counts.most_common(EXAMPLES) if count > 1]
        return f"the fitting `{step.place}`" + (f" (often {_listed(usual, 'or')})" if usual else "")

    def _contents(self, step: SkillStep) -> str:
        """The files that a new folder usually has, and the shape that its code usually takes."""
        commits = [files for turn in self.recipe.turns if (files := self._files(step, turn))]
        text = ""
        if step.place.endswith("/"):
            names = Counter(name for files in commits for name in sorted({*map(_template, files)}))
            usual = [name for name, count in names.items() if count > USUAL_SHARE * len(commits)]
            text = f" with {_listed(usual[:MAX_LISTED], 'and')}" if usual else ""
        family = self.family if step is self.first else None
        if family and sum(not {*family.files}.isdisjoint(files) for files in commits) > 1:
            verbs: dict[str, list[str]] = {}
            for verb, name in (trait.split(" ", 1) for trait in family.traits):
                if f"{verb} {name[1:]}" not in family.traits:
                    verbs.setdefault(verb, []).append(name)
            shape = [f"{verb} {_listed(names[:EXAMPLES], 'and')}" for verb, names in verbs.items()]
            text += f". Like the others, it {', and '.join(shape[:EXAMPLES])}"
        return text

    def _additions(self, step: SkillStep) -> tuple[str, list[str]]:
        """The kind of thing that this step usually adds, with recent names that are still there."""
        by_kind: dict[str, dict[int, tuple[str, str]]] = {}
        turns = [turn for turn in self.recipe.turns if self._files(step, turn)]
        for turn in reversed(turns):
            for path, kind, name in self.atlas.added(turn, PlaceSignal(step.action, step.place)):
                by_kind.setdefault(kind, {}).setdefault(turn, (path, name))
        kind = max(by_kind, key=lambda kind: len(by_kind[kind]), default="")
        if step is self.first and self.recipe.trigger.kind in by_kind:
            kind = self.recipe.trigger.kind
        if not kind or len(by_kind[kind]) <= USUAL_SHARE * len(turns):
            return "", []
        if kind == "migration" or (is_pattern(step.place) and step.action == "change"):
            return kind, []
        names = (name for path, name in by_kind[kind].values() if name in self.atlas.text(path))
        return kind, list(dict.fromkeys(filter(_PLAIN_NAME.fullmatch, names)))[:EXAMPLES]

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

    def _files(self, step: SkillStep, turn: int) -> list[str]:
        return self.atlas.marks[turn].get(PlaceSignal(step.action, step.place), [])

    def _typicality(self, turn: int) -> tuple[float, int]:
        """Best is a recent commit that takes every step and does little else."""
        taken = [self._files(step, turn) for step in (self.first, *self.required, *self.optional)]
        steps = sum(map(bool, taken[: len(self.required) + 1])) / (len(self.required) + 1)
        focus = len({path for files in taken for path in files})
        focus_share = focus / len(self.atlas.commits[turn].changes)
        return round(3 * steps + focus_share + turn / len(self.atlas.commits), 2), turn

    def _widens_first(self, step: SkillStep) -> bool:
        return step.action == "change all" and step.place == group_of(self.first.place)

    def _order(self, step: SkillStep) -> tuple[bool, bool, bool, bool, int, float, str]:
        """git keeps no order within a commit: near code, other code, data, tests, documents."""
        place = step.place
        nearness = len(commonpath([place, self.first.place]))
        kinds = is_prose(place), is_test(place), not is_source(place)
        return not self._widens_first(step), *kinds, -nearness, -step.share, place


def _template(path: str) -> str:
    """`<name>.go` for a file that is named after its folder."""
    *_, folder, name = path.split("/")
    return name.replace(folder, "<name>", 1) if name.startswith(folder) else name


def _listed(names: Sequence[str], joint: str) -> str:
    return f" {joint} ".join(f"`{name}`" for name in names)
