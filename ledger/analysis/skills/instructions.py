"""A sentence for each step of a recipe."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from posixpath import basename, commonpath, dirname

from ledger.analysis.skills import release_steps
from ledger.analysis.skills.example import Example
from ledger.analysis.skills.freshness import MinedRepo
from ledger.analysis.skills.names import NOUNS, with_article
from ledger.analysis.skills.places import PlaceSignal, is_code, is_index, is_pattern, is_prose
from ledger.analysis.skills.release_notes import is_changelog, note_instruction
from ledger.analysis.skills.triggers import ANY
from ledger.analysis.skills.vocabulary import letters
from ledger.codebase.files import is_test
from ledger.schemas.skills import SkillStep
from ledger.text.formats import one_line

USUAL_SHARE = 0.5
FIXED_SHARE = 0.85
OFTEN_SHARE = 0.3
EXAMPLES = 2
MAX_LISTED = 5
MAX_MANIFESTS = 3
QUOTE_CHARS = 80

_COMMAND_LINE = re.compile(r"cli|cmd|command|args|option|flag")
_PLAIN_NAME = re.compile(r"[\w./{}:$-]+")


class Instructions:
    def __init__(self, example: Example, head: MinedRepo) -> None:
        self.example, self.head = example, head
        self.atlas, self.recipe = example.atlas, example.recipe
        self.first = self.recipe.steps[0]

    def lines(self, steps: list[SkillStep]) -> Iterator[str]:
        """Files that one command makes are one step, and so are the files that have the version."""
        versioned = [step for step in steps if self.sets_version(step)]
        affected = [step for step in steps if self._is_affected_code(step)]
        made: dict[str, list[str]] = defaultdict(list)
        code, rest = list[SkillStep](), list[SkillStep]()
        alike = self._sibling_lists(steps)
        for step in steps:
            if self.atlas.is_generated(step.place):
                made[self.generator(step.place)].append(step.place)
            elif step not in versioned + affected + alike:
                (rest if is_test(step.place) or is_prose(step.place) else code).append(step)
        if versioned:
            yield f"Set the version in {self._versioned(versioned)}."
        yield from map(self._instruction, code)
        yield from self._implementation(affected)
        if alike:
            yield f"Add it beside the others in {_listed([s.place for s in alike], 'and')}."
        yield from map(self._instruction, rest)
        for how, places in made.items():
            them = "them" if len(places) > 1 else "it"
            yield f"Regenerate {_listed(places, 'and')}{how}. Do not edit {them} by hand."
        if self.recipe.needs_note and (folder := self.atlas.notes_folder):
            commits = self.atlas.commits
            yield note_instruction(folder, [*commits, *(commits[t] for t in self.recipe.turns)])
        if self.recipe.is_release:
            yield from self._rest_of_release()

    def place(self, step: SkillStep, *, hints: bool = True) -> str:
        if self.atlas.is_generated(step.place):
            return f"`{step.place}` (regenerate it{self.generator(step.place)})"
        if step.action == "add":
            is_module = step.place[-1] == "*" and ".gitmodules" in self.recipe.places
            noun = "folder" if step.place[-1] == "/" else "submodule" if is_module else "file"
            return f"a {'test ' * is_test(step.place)}{noun} `{step.place}`"
        if step.action == "change all":
            return f"every `{step.place}`"
        if not is_pattern(step.place):
            return f"`{step.place}`"
        if is_index(step.place):
            return f"the nearest `{step.place}`"
        counts = Counter(path for files in self._written(step) for path in files)
        least = max(2, OFTEN_SHARE * len(self.recipe.turns))
        usual = [basename(path) for path, count in counts.most_common(EXAMPLES) if count >= least]
        often = f" (often {_listed(usual, 'or')})" if usual and hints else ""
        return f"the matching `{step.place}`{often}"

    def generator(self, place: str, marker: str = "") -> str:
        """The words that say how a place is regenerated, if the repo tells."""
        path = self.atlas.latest(place)[0]
        if command := self.atlas.generators.command(path, marker):
            return f" with `{command}`"
        how = self.atlas.generators.recorded.how(path)
        return f" {how}" if how else ""

    def sets_version(self, step: SkillStep) -> bool:
        place = step.place
        if not self.recipe.is_release or is_prose(place) or self.atlas.is_generated(place):
            return False
        new = self.atlas.added(self.example.turn, self.recipe.trigger.mark)
        added = self.example.added_lines(step)
        has_it = any(n in line for _, kind, n in new if kind == "version" for line in added)
        return step is self.first or has_it

    def _instruction(self, step: SkillStep) -> str:
        place = self.place(step)
        if step.action == "add":
            return self._new_file_instruction(step)
        if is_changelog(step.place):
            return self._changelog_instruction(place)
        if is_prose(step.place):
            return self._page_instruction(step)
        if is_test(step.place):
            return f"Cover it in {place}."
        kind, names = self._additions(step)
        like = f", such as {_listed(names, 'or')}" if names else ""
        if kind == "deprecation":
            return f"Mark it as deprecated in {place}."
        # Which file of a folder changed, and how, is particular to the example.
        is_fixed = not is_pattern(step.place) or is_index(step.place)
        quotes = self._quotes(step) * is_fixed
        is_first = step is self.first
        is_own_kind = is_first and kind == self.recipe.trigger.kind
        is_vague = kind in ("function", "class") or (kind == "key" and quotes and not is_own_kind)
        if kind in NOUNS and not is_vague:
            homes = self._other_homes() if is_own_kind and kind == "option" else ""
            return f"Add {with_article(NOUNS[kind])} to {place}{like}.{homes}"
        as_in = f", as the example does with {_listed(quotes, 'and')}" if quotes else ""
        if is_first and self.recipe.trigger.kind != ANY:
            return f"Add it to {place}{like or as_in}."
        if step.place in self.recipe.lists and not quotes:
            return f"Add it beside the others in {place}."
        return f"Update {place}{as_in}."

    def _quotes(self, step: SkillStep) -> list[str]:
        return self.example.naming_lines(step)[:EXAMPLES] or self.example.counter_line(step)

    def _new_file_instruction(self, step: SkillStep) -> str:
        if step.place.endswith("/"):
            commits = self._written(step)
            names = Counter(name for files in commits for name in sorted({*map(_template, files)}))
            usual = [name for name, count in names.items() if count > USUAL_SHARE * len(commits)]
            detail = f" with {_listed(usual[:MAX_LISTED], 'and')}" if usual else ""
        elif step is self.first:
            folder = commonpath(
                [dirname(p) for files in self._written(step)[-MAX_LISTED:] for p in files] or [""]
            )
            is_narrower = len(folder) > len(step.place.partition("*")[0])
            detail = f", usually under `{folder}/`" if is_narrower else ""
        else:
            models = self.example.files(step)
            detail = f", such as `{basename(models[0])}`" if models else ""
        return f"Add {self.place(step)}{detail}."

    def _page_instruction(self, step: SkillStep) -> str:
        """A page may have generated sections, which the example did or did not touch."""
        place = self.place(step)
        by_hand = f"{'Update' if self.recipe.is_release else 'Document it in'} {place}"
        if is_pattern(step.place) or not (parts := self.atlas.generators.parts(step.place)):
            return f"{by_hand}."
        text = self.atlas.text(step.place)
        lines = [line for line in self.example.added_lines(step) if letters(line) and line in text]
        made = [line for line in lines if any(line in part for part in parts.values())]
        marker = max(parts, key=lambda marker: sum(line in parts[marker] for line in made))
        how = self.generator(step.place, marker)
        if lines and not made:
            return f"{by_hand}, outside its generated parts."
        if len(made) < len(lines):
            return f"{by_hand}, and regenerate its generated parts{how}."
        return f"Regenerate the generated parts of {place}{how}. Do not edit them by hand."

    def _changelog_instruction(self, place: str) -> str:
        if not self.recipe.is_release:
            return f"Add an entry to {place}."
        if folder := self.atlas.notes_folder:
            return f"Have the notes in `{folder}/` folded into {place}."
        if tool := release_steps.changelog_tool(self.head.tree):
            return f"Have {tool} write the version's section of {place}."
        return f"Give the version its section in {place}."

    def _sibling_lists(self, steps: list[SkillStep]) -> list[SkillStep]:
        """Lists that lie in one folder, such as the completions for each shell, are one step."""
        lists = [
            step
            for step in steps
            if step.place in self.recipe.lists and not self.atlas.is_generated(step.place)
            if not (is_test(step.place) or is_prose(step.place) or is_code(step.place))
        ]
        folders = Counter(dirname(step.place) for step in lists)
        del folders[""]  # Files at the top have nothing in common for that.
        return [step for step in lists if folders[dirname(step.place)] > 1]

    def _is_affected_code(self, step: SkillStep) -> bool:
        """Whether it is only where the last things of the kind happened to take effect."""
        place = step.place
        if step is self.first or step.action != "change" or self.recipe.is_release:
            return False
        if not is_code(place) or is_index(place) or self.atlas.is_generated(place):
            return False
        is_fixed = step.share >= FIXED_SHARE or place in self.recipe.lists
        is_plain = self._quotes(step) or self._additions(step)[0] == "migration"
        return is_pattern(place) or not (is_fixed or is_plain)

    def _implementation(self, affected: list[SkillStep]) -> Iterator[str]:
        is_declared = self.recipe.trigger.kind in ("option", "setting", "key")
        has_code = any(map(is_code, self.recipe.places - {self.first.place}))
        if places := [self.place(step, hints=False) for step in affected[:EXAMPLES]]:
            yield f"See whether {' or '.join(places)} has to change too, as it often did."
        elif is_declared and not has_code and not is_pattern(self.first.place):
            yield "Use it in the code that it affects."

    def _other_homes(self) -> str:
        """Where options are defined in several files, one of them is not the place for all."""
        others = self.atlas.files - {*self.atlas.members[self.first.place]}
        homes = Counter(
            change.path
            for commit in self.atlas.commits
            for change in commit.changes
            if any(signal.startswith("option:") for signal in change.signals)
            if change.path in others and _COMMAND_LINE.search(change.path)
        )
        usual = [path for path, count in homes.most_common(EXAMPLES) if count > EXAMPLES]
        if not usual or homes.total() < USUAL_SHARE * len(self.recipe.turns):
            return ""
        return f" One that belongs with those in {_listed(usual, 'or')} goes there instead."

    def _versioned(self, steps: list[SkillStep]) -> str:
        """The packages of a workspace come and go, so they are not listed."""
        name, count = Counter(basename(step.place) for step in steps).most_common(1)[0]
        if count <= MAX_MANIFESTS:
            return _listed([step.place for step in steps], "and")
        rest = [step.place for step in steps if basename(step.place) != name or step is self.first]
        return f"{_listed(rest, 'and')}, and wherever another `{name}` has the old one"

    def _rest_of_release(self) -> Iterator[str]:
        """Lock files drive no pattern, so no step has them."""
        whole = next(c for c in self.head.commits if c.sha == self.example.commit.sha)
        locks = [c.path for c in whole.changes if c.role == "lock" and c.path in self.atlas.files]
        if locks:
            yield f"Have the package manager refresh {_listed(locks[:MAX_LISTED], 'and')}."
        subject = one_line(re.sub(r" \(#\d+\)$", "", whole.subject), QUOTE_CHARS)
        if "`" not in subject:
            yield f"Commit with a subject like `{subject}`."
        yield from islice(release_steps.publishing(self.head.tree), 1)

    def _written(self, step: SkillStep) -> list[list[str]]:
        """For each commit that took the step, the files that it wrote by hand."""
        commits = (self.example.files(step, turn) for turn in self.recipe.turns)
        return [[p for p in files if not self.atlas.is_generated(p)] for files in commits if files]

    def _additions(self, step: SkillStep) -> tuple[str, list[str]]:
        """The kind of thing that this step usually adds, with recent names that are still there."""
        by_kind: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
        turns = [turn for turn in self.recipe.turns if self.example.files(step, turn)]
        for turn in reversed(turns):
            subject = letters(self.atlas.commits[turn].subject)
            for path, kind, name in self.atlas.added(turn, PlaceSignal(step.action, step.place)):
                # Of functions and types, only the one that the subject speaks of is the thing.
                is_it = kind not in ("function", "class") or letters(name) in subject
                is_there = is_it and _PLAIN_NAME.fullmatch(name) and name in self.atlas.text(path)
                by_kind[kind][turn] += [name] if is_there and not name.endswith("__") else []
        kind = max(by_kind, key=lambda kind: len(by_kind[kind]), default="")
        if step is self.first and self.recipe.trigger.kind in by_kind:
            kind = self.recipe.trigger.kind
        if not kind or len(by_kind[kind]) <= USUAL_SHARE * len(turns):
            return "", []
        if kind == "migration" or (is_pattern(step.place) and step.action == "change"):
            return kind, []
        return kind, [*dict.fromkeys(names[0] for names in by_kind[kind].values() if names)][
            :EXAMPLES
        ]


def _template(path: str) -> str:
    """`<name>.go` for a file that is named after its folder."""
    *_, folder, name = path.split("/")
    return name.replace(folder, "<name>", 1) if name.startswith(folder) else name


def _listed(names: Sequence[str], joint: str) -> str:
    quoted = [f"`{name}`" for name in names]
    return f" {joint} ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))
