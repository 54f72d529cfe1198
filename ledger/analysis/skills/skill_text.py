"""Puts a recipe into words, with what a reviewer needs to judge it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from posixpath import basename, commonpath, dirname

from ledger.analysis.skills.check_commands import checks_for, task_line
from ledger.analysis.skills.freshness import MinedRepo
from ledger.analysis.skills.names import NOUNS, SkillName, with_article
from ledger.analysis.skills.places import (
    PlaceIndex,
    PlaceSignal,
    group_of,
    is_changelog,
    is_index,
    is_pattern,
    is_prose,
    is_snapshot,
)
from ledger.analysis.skills.recipes import ChangeRecipe
from ledger.analysis.skills.triggers import NEW, TOPIC
from ledger.codebase.files import BANNER_CHARS, is_test
from ledger.codebase.git import GitError, literal
from ledger.codebase.symbols import is_source
from ledger.log.redaction import redact
from ledger.projectors.cochange import name_words
from ledger.schemas.base import Evidence
from ledger.schemas.skills import SkillMined, SkillStep
from ledger.text.formats import one_line

USUAL_SHARE = 0.5
EXAMPLES = 2
MAX_LISTED = 5
QUOTE_CHARS = 80

_PLAIN_NAME = re.compile(r"[\w./{}:$-]+")
_QUOTABLE = re.compile(r"(?!//|# |/?\*|\"{3})(?=.*\w{3})[ -_a-~]{6,90}")
"""A short line of code, with nothing that could end a code span."""
_RELEASE_GUIDE = re.compile(
    r"(?i)(?:\.github/|docs?/(?:\w+/)?)?(?:releas(?:e|ing)(?:[-_](?:process|checklist))?)\.(?:md|rst)"
)
_RELEASE_TASK = re.compile(r"(?:release|bump(?:[-_]version)?)(?::\*)?")
_GENERATED_PART = re.compile(
    r"(?im)\[\[\[cog|^(?:<!--|\.\. ).*(?:(?:begin|start)\b.*generated|generated.*\b(?:begin|start))"
)


class Writer:
    def __init__(self, atlas: PlaceIndex, recipe: ChangeRecipe, head: MinedRepo) -> None:
        self.tree = head.tree
        self.recorded = head.commits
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
            and (step.lately or step.place not in lately)
            and not said >= {*atlas.members[step.place]}
        ]
        self.checks = checks_for(head.checks, [step.place for step in (self.first, *self.required)])
        self.example = max(recipe.turns, key=self._typicality)
        # A step that only some commits took must be plainly a part of the change.
        self.optional = [s for s in self.optional if _follows_code(s.place) or self._is_telling(s)]
        own = {path for turn in recipe.turns for path in self._files(self.first, turn)}
        family = max(head.families, key=lambda kin: len(own.intersection(kin.files)), default=None)
        self.family = family if family and own.intersection(family.files) else None

    def skill(self, id: str, repo: str, name: SkillName) -> SkillMined:
        recipe, commits = self.recipe, self.atlas.commits
        cited = sorted(recipe.turns, key=lambda turn: (turn != self.example, -turn))
        own = self.first.place
        return SkillMined(
            id,
            repo,
            redact("\n\n".join([f"# {name.text}", self._when(name.text), *self._sections()])),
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
        where = f"under `{place.partition('*')[0]}`" if kind == NEW else f"in `{place}`"
        return f"Use this when you {name[0].lower()}{name[1:]}. The change starts {where}."

    def _sections(self) -> Iterator[str]:
        new = [step for step in self.optional if step.lately and self._is_needed(step)]
        steps = [self.first, *sorted([*self.required, *new], key=self._order)]
        steps = steps[self._widens_first(steps[1]) :]
        yield "## Steps"
        yield from self._release_task()
        lines = [*self._instructions(steps), *self._rest_of_release()]
        yield "\n".join(f"{n}. {line}" for n, line in enumerate(lines, 1))
        rest = [step for step in self.optional if step not in new]
        within = {p for s in rest if is_pattern(s.place) for p in self.atlas.members[s.place]}
        if places := [self._place(step) for step in rest if step.place not in within]:
            yield f"Sometimes needed: {', '.join(places)}."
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

    def _release_task(self) -> Iterator[str]:
        tasks = (t for t in self.tree.targets if _RELEASE_TASK.fullmatch(t.name))
        task = next((t for t in tasks if self.first.place.startswith(dirname(t.path))), None)
        if task and self.recipe.trigger.kind == "version":
            yield (
                f"Read the task `{task.name}` in `{task.path}` first. "
                "Leave to it each of these steps that it takes."
            )

    def _rest_of_release(self) -> Iterator[str]:
        """Lock files drive no pattern, and tagging and publishing leave no commit."""
        if self.recipe.trigger.kind != "version":
            return
        example = next(c for c in self.recorded if c.sha == self.atlas.commits[self.example].sha)
        locks = [c.path for c in example.changes if c.role == "lock" and c.path in self.atlas.files]
        if locks:
            yield f"Have the package manager refresh {_listed(locks[:MAX_LISTED], 'and')}."
        for guide in sorted(filter(_RELEASE_GUIDE.fullmatch, self.atlas.files))[:1]:
            yield f"For tagging, publishing and the rest, follow `{guide}`."

    def _instructions(self, steps: list[SkillStep]) -> Iterator[str]:
        """Files that one command makes are one step."""
        made: dict[str, list[str]] = {}
        for step in steps:
            if self.atlas.is_generated(step.place):
                made.setdefault(self._generator(step.place), []).append(step.place)
        for step in steps:
            if not self.atlas.is_generated(step.place):
                yield self._instruction(step)
            elif places := made.pop(how := self._generator(step.place), None):
                them = "them" if len(places) > 1 else "it"
                yield f"Regenerate {_listed(places, 'and')}{how}. Do not edit {them} by hand."

    def _instruction(self, step: SkillStep) -> str:
        if step.action == "add":
            models = self._files(step, self.example) if step.place[-1] != "/" else []
            like = f", such as `{basename(models[0])}`" if models and step is not self.first else ""
            return f"Add {self._place(step)}{like}{self._contents(step)}."
        kind, names = self._additions(step)
        like = f", such as {_listed(names, 'or')}" if names else ""
        if self._sets_version(step):
            return f"Set the version in {self._place(step)}."
        if kind == "deprecation":
            return f"Mark it as deprecated in {self._place(step)}."
        if is_changelog(step.place):
            return f"Add an entry to {self._place(step)}."
        naming = sorted(self._naming(self._example_lines(step)), key=len)[:EXAMPLES]
        if naming and kind in ("key", "function", "class") and step.action == "change":
            kind = kind if self.recipe.trigger.kind == "key" and step is self.first else ""
        if kind in ("function", "class") and step is self.first:
            return f"Add it to {self._place(step)}{like}."
        if kind in NOUNS and (kind not in ("function", "class") or names):
            return f"Add {with_article(NOUNS[kind])} to {self._place(step)}{like}."
        if is_prose(step.place) and _GENERATED_PART.search(self._text(step)):
            how = self._generator(step.place)
            return f"Regenerate the generated parts of `{step.place}`{how}. Edit only the rest."
        if is_prose(step.place):
            return f"Document it in {self._place(step)}."
        if is_test(step.place):
            return f"Cover it in {self._place(step)}."
        # Which file of a folder changed, and how, is particular to the example.
        is_fixed = not is_pattern(step.place) or is_index(step.place)
        as_in = f", as the example does with {_listed(naming, 'and')}" * bool(naming and is_fixed)
        return f"Update {self._place(step)}{as_in}."

    def _text(self, step: SkillStep) -> str:
        return "" if is_pattern(step.place) else self.atlas.text(step.place)

    def _is_needed(self, step: SkillStep) -> bool:
        """Of an untried step. A line that names a new file registers it. Others only use a name."""
        is_a_use = is_source(step.place) and self.first.action != "add"
        is_derived = self.atlas.is_generated(step.place) or self._sets_version(step)
        return is_derived or (self._is_telling(step) and not is_a_use)

    def _is_telling(self, step: SkillStep) -> bool:
        """Whether it plainly belongs to the change, and was not just done at the same time."""
        if self.atlas.is_generated(step.place) or is_changelog(step.place):
            return True
        names_it = self._sets_version(step) or self._naming(self._example_lines(step))
        return bool(names_it) and not is_test(step.place)

    def _sets_version(self, step: SkillStep) -> bool:
        if is_changelog(step.place) or self.recipe.trigger.kind != "version":
            return self._additions(step)[0] == "version"
        new = self.atlas.added(self.example, self.recipe.trigger.mark)
        added = self._added_lines(step)
        is_small = len(added) <= MAX_LISTED
        return is_small and any(n in line for _, k, n in new if k == "version" for line in added)

    def _naming(self, lines: list[str]) -> list[str]:
        new = self._new_names()
        return [line for line in lines if any(name in _letters(line) for name in new)]

    def _example_lines(self, step: SkillStep) -> list[str]:
        """The lines that the example added there, if they can be quoted and still stand."""
        text = "".join(map(self.atlas.text, self._files(step, self.example)[:1]))
        lines = (" ".join(line.split()) for line in self._added_lines(step) if line in text)
        return list(dict.fromkeys(filter(_QUOTABLE.fullmatch, lines)))

    def _added_lines(self, step: SkillStep) -> list[str]:
        commit = self.atlas.commits[self.example]
        paths = self._files(step, self.example)[:1]
        if not paths:
            return []
        options = ("--format=", "--patch", "--unified=0", "--no-walk", commit.sha)
        try:
            diff = self.tree.git.run("log", *options, "--", literal(paths[0]))
        except GitError:  # A shallow or partial clone may lack it.
            return []
        return [line.strip() for line in re.findall(r"(?m)^\+(?!\+\+)(.*)", diff)]

    def _new_names(self) -> set[str]:
        if self.first.action == "add":
            folder = self.first.place.partition("*")[0]
            paths = self._files(self.first, self.example)
            names = ["".join(name_words(path)) for path in paths]
            if self.first.place.endswith("/"):
                names = [path.removeprefix(folder).partition("/")[0] for path in paths]
        else:
            added = self.atlas.added(self.example, self.recipe.trigger.mark)
            names = [name for _, kind, name in added if kind == self.recipe.trigger.kind]
            if self.recipe.trigger.signal.startswith(TOPIC):
                term = self.recipe.trigger.signal.removeprefix(TOPIC)
                subject = self.atlas.commits[self.example].subject
                names = re.findall("`(.+?)`", subject) or re.findall(rf"(\S+) {term}", subject)
        return {letters for letters in map(_letters, names) if len(letters) > 2}

    def _generator(self, place: str) -> str:
        """The one task that names the file, or else the command that its first lines name."""
        path = self.atlas.members[place][0]
        named = place.partition("*")[0] if is_pattern(place) else basename(path)
        lines = {
            line
            for target in self.tree.targets
            if target == self.atlas.written_by.get(dirname(path))
            or (
                re.search("gen|cog", target.name)
                and (named in target.body or group_of(path) in target.body)
            )
            if (line := task_line(self.tree, target))
        }
        banner = self.atlas.text(path)[:BANNER_CHARS]
        lines = lines or set(
            re.findall(r"(?i)(?:run|by|with|using) [`\"']([\w./][\w ./:=-]+)[`\"']", banner)
        )
        if len(lines) == 1:
            return f" with `{lines.pop()}`"
        return " by running the tests with snapshot updates on" if is_snapshot(path) else ""

    def _place(self, step: SkillStep) -> str:
        if self.atlas.is_generated(step.place):
            return f"`{step.place}` (regenerate it, and do not edit it)"
        if step.action == "add":
            is_module = step.place[-1] == "*" and ".gitmodules" in (s.place for s in self.required)
            noun = "folder" if step.place[-1] == "/" else "submodule" if is_module else "file"
            return f"a {'test ' * is_test(step.place)}{noun} `{step.place}`"
        if step.action == "change all":
            return f"every `{step.place}`"
        if not is_pattern(step.place):
            return f"`{step.place}`"
        if is_index(step.place):
            return f"the nearest `{step.place}`"
        counts = Counter(path for turn in self.recipe.turns for path in self._files(step, turn))
        usual = [basename(path) for path, count in counts.most_common(EXAMPLES) if count > 1]
        return f"the matching `{step.place}`" + (
            f" (often {_listed(usual, 'or')})" if usual else ""
        )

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


def _template(path: str) -> str:
    """`<name>.go` for a file that is named after its folder."""
    *_, folder, name = path.split("/")
    return name.replace(folder, "<name>", 1) if name.startswith(folder) else name


def _follows_code(place: str) -> bool:
    return is_test(place) or is_prose(place)


def _letters(text: str) -> str:
    """The same for one name in any style."""
    return re.sub(r"[\W_]", "", text.lower())


def _listed(names: Sequence[str], joint: str) -> str:
    quoted = [f"`{name}`" for name in names]
    return f" {joint} ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))
