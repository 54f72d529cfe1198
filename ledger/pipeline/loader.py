"""Finds the pipeline and its prompts: in the home or where the user said, never in the cwd."""

import runpy
import traceback
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from ledger.errors import InvalidInputError, NotFoundError
from ledger.home import Home
from ledger.models.prompts import File, read_prompt
from ledger.pipeline import builtin
from ledger.pipeline.steps import CONVERSATIONS, Fold, Step
from ledger.pipeline.summaries import summarise


class _Settings(Struct, forbid_unknown_fields=True):
    rollup: Literal["monthly", "topical"] = "monthly"
    core_tokens: Annotated[int, Meta(ge=100, le=100_000)] = builtin.CORE.max_tokens


class Pipeline(Struct, frozen=True):
    """Each step comes after its source. `folders` are searched in turn for a prompt."""

    steps: dict[str, Step]
    folders: list[Path]

    def prompt(self, step: Step) -> str:
        if step.prompt is None:
            return ""
        for folder in self.folders:
            if (folder / step.prompt).exists():
                return read_prompt(folder / step.prompt)
        raise NotFoundError(
            f"The step {step.name} needs the prompt {step.prompt}.", f"Put it in {self.folders[0]}."
        )

    def with_sources(self, names: set[str]) -> set[str]:
        """These steps and all that they build on."""
        if unknown := sorted(names - self.steps.keys()):
            swap = unknown[0] in builtin.ROLLUPS
            raise NotFoundError(
                f"The pipeline has no step named {unknown[0]!r}.",
                f"It has {', '.join(self.steps)}."
                + (f' Set rollup = "{unknown[0]}" under [pipeline] in config.toml.' * swap),
            )
        found = set(names)
        for step in reversed(self.steps.values()):
            if step.name in found and step.source != CONVERSATIONS:
                found.add(step.source)
        return found

    def with_dependents(self, names: set[str]) -> set[str]:
        found = set(names)
        for step in self.steps.values():
            if step.source in found:
                found.add(step.name)
        return found


def load(home: Home, file: File | None = None) -> Pipeline:
    path = home.root / "pipeline.py" if file is None else Path(file).expanduser().absolute()
    folders = [path.parent / "prompts", home.root / "prompts", Path(__file__).parent / "prompts"]
    if file is not None or path.exists():
        return Pipeline(_checked(_declared(path), path), folders)
    try:
        settings = msgspec.convert(home.settings("pipeline"), _Settings)
    except msgspec.ValidationError as error:
        raise InvalidInputError(
            f"{home.config}, [pipeline]: {error}.",
            'It takes rollup ("monthly" or "topical") and core_tokens.',
        ) from error
    steps = builtin.default(settings.rollup, settings.core_tokens)
    return Pipeline({step.name: step for step in steps}, folders)


def _declared(path: Path) -> object:
    if not path.is_file():
        raise NotFoundError(f"There is no pipeline file at {path}.")
    try:
        return runpy.run_path(str(path)).get("PIPELINE")
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f":{frame.lineno}" for frame in frames if frame.filename == str(path)]
        raise InvalidInputError(
            f"{path}{''.join(lines[-1:])}: {type(error).__name__}: {error}.", "Fix that file."
        ) from error


def _checked(declared: object, path: Path) -> dict[str, Step]:
    if not isinstance(declared, list | tuple) or not all(hasattr(s, "shape") for s in declared):
        raise InvalidInputError(
            f"{path} must set PIPELINE to a list of steps.", "They are Map, Group, Reduce and Fold."
        )
    steps: dict[str, Step] = {}
    for step in declared:
        if problem := _problem(step, steps):
            raise InvalidInputError(f"{path}: the step {step.name!r} {problem}.", "Fix that file.")
        steps[step.name] = step
    return steps


def _problem(step: Step, earlier: dict[str, Step]) -> str | None:
    if not step.name or step.name in (CONVERSATIONS, *earlier):
        return "needs a name of its own"
    if step.source not in (CONVERSATIONS, *earlier):
        return f"reads {step.source!r}, which is not an earlier step"
    if step.prompt is None and step.build is summarise:
        return "needs a prompt or a build function"
    if step.max_tokens < 1 or (isinstance(step, Fold) and step.every < 1):
        return "needs max_tokens and every to be at least 1"
    return None
