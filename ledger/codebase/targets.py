"""The scripts and task-runner targets that a manifest defines. Nothing is evaluated."""

import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from ledger.codebase import symbols
from ledger.codebase.definitions import Definition
from ledger.text.values import nested

MAX_YAML_CHARS = 10_000_000
"""With every alias written out, since a few nested ones can stand for gigabytes."""

_Found = Iterator[tuple[str, str, object]]
"""The runner, the target's name, and its body as the manifest gives it."""

_MISE_FOLDER = r"(?:\.?mise-tasks|(?:\.?mise|\.config/mise)/tasks)/"
_INDENTED = r"(?:\n+[ \t]+.*)*"
_PYPROJECT_TABLES = {
    "project.scripts": "script",
    "tool.poetry.scripts": "script",
    "tool.poe.tasks": "poe",
    "tool.pdm.scripts": "pdm",
    "tool.hatch.envs.default.scripts": "hatch",
    "tool.pixi.tasks": "pixi",
    "tool.taskipy.tasks": "task",
    "tool.tox.env": "tox",
}
_REMARKS = ("description", "desc", "help", "summary")
_RUBY_NAME = r""":\w+|:?["'][\w:.-]+["']|\w+:(?!:)"""
_RAKE_OPENING = (
    r"(?m)^([ \t]*)(namespace|task|multitask|[\w:]+Task\.(?:new|create))\b"
    rf"(?:[ (]+({_RUBY_NAME}))?"
)
# What these call their task when they are given no name.
_RAKE_DEFAULTS = {
    "Rake::TestTask.new": "test",
    "Minitest::TestTask.create": "test",
    "RSpec::Core::RakeTask.new": "spec",
    "RuboCop::RakeTask.new": "rubocop",
}


def is_manifest(path: str) -> bool:
    return bool(_any_manifest().search(path))


def targets(path: str, text: str) -> list[Definition] | None:
    """What a manifest defines, or None if it cannot be parsed, as in the middle of a merge."""
    if script := re.search(f"(?:^|/){_MISE_FOLDER}(.+)", path):
        name = posixpath.splitext(script[1])[0].removesuffix("/_default").replace("/", ":")
        return [Definition(name, "mise", path, _body(text))]
    read = next(read for name, read in _READERS.items() if re.search(f"(?:^|/)(?:{name})$", path))
    try:
        return [Definition(name, runner, path, _body(body)) for runner, name, body in read(text)]
    except (ValueError, RecursionError, configparser.Error):
        return None


def _body(value: object) -> str:
    """The text of a target, less what only describes it."""
    if isinstance(value, dict):
        parts = (
            f"{key}: {_body(value[key])}" for key in sorted(value, key=str) if key not in _REMARKS
        )
        return "\n".join(parts)
    if isinstance(value, list):
        return "\n".join(map(_body, value))
    return re.sub(r"(?m)^[ \t]*@?#(?!!).*\n?", "", str(value)).strip()


def value_at(document: Any, dotted: str) -> Any:
    """What a manifest has under nested keys, such as `tool.poe.tasks`, or None."""
    return nested(document, *dotted.split("."))


def table_at(document: Any, dotted: str) -> dict[str, Any]:
    """Return the mapping at a dotted key of a parsed document, or an empty one."""
    table = value_at(document, dotted)
    return {str(key): value for key, value in table.items()} if isinstance(table, dict) else {}


def _tables(parse: Callable[[str], Any], runners: dict[str, str]) -> Callable[[str], _Found]:
    def read(text: str) -> _Found:
        document = parse(text)
        for dotted, runner in runners.items():
            for name, body in table_at(document, dotted).items():
                aliases = body.get("aliases", body.get("alias")) if isinstance(body, dict) else None
                for called in [name, *(aliases if isinstance(aliases, list) else [aliases])]:
                    if isinstance(called, str):
                        yield runner, called, body

    return read


def _yaml(text: str) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        document = YAML(typ="base").load(text)
    except (YAMLError, TypeError) as error:  # The second is for a key that cannot be one.
        raise ValueError(error) from error
    if _size(document, {}) > MAX_YAML_CHARS:
        raise ValueError("its aliases stand for too much")
    return document


def _size(node: object, known: dict[int, int]) -> int:
    if not isinstance(node, dict | list | tuple):
        return len(str(node)) + 1
    if id(node) not in known:
        parts = [*node, *node.values()] if isinstance(node, dict) else node
        known[id(node)] = 1 + sum(_size(part, known) for part in parts)
    return known[id(node)]


def _make(text: str) -> _Found:
    text = re.sub(r"(?ms)^define\b.*?^endef\b", "", text.replace("\\\n", " "))
    recipe = r"(?:\n+(?:\t|#|if(?:n?eq|n?def)\b|else\b|endif\b).*)*"
    for names, needs, lines in re.findall(
        rf"(?m)^([^\s:=#][^:=#\n]*)::?(?![:=])(.*)({recipe})", text
    ):
        commands = [line for line in lines.split("\n") if line.startswith("\t")]
        for name in names.split():
            if re.fullmatch(r"\w[\w./-]*", name):
                yield "make", name, [needs.partition("#")[0], *commands]


def _just(text: str) -> _Found:
    header = r"""(?:"[^"\n]*"|'[^'\n]*'|[^:\n"'])*:(?!=).*"""
    recipes = dict(re.findall(rf"(?m)^@?([A-Za-z_][\w-]*)\b({header}{_INDENTED})", text))
    aliases = re.findall(r"(?m)^alias +([\w-]+) *:= *([\w-]+)", text)
    recipes |= {alias: recipes.get(name, name) for alias, name in aliases}
    return (("just", name, body) for name, body in recipes.items())


def _tox(text: str) -> _Found:
    settings = configparser.ConfigParser(interpolation=None, strict=False)
    settings.read_string(text)
    bodies = {name: dict(settings[name]) for name in settings.sections()}
    tox = bodies.get("tox", {})
    listed = re.sub(r"\S*\{[^}]*\}\S*", "", tox.get("env_list", tox.get("envlist", "")))
    found = dict.fromkeys(re.findall(r"[\w.-]+", listed), bodies.get("testenv", {}))
    found |= {name[8:]: body for name, body in bodies.items() if name.startswith("testenv:")}
    return (("tox", name, body) for name, body in found.items())


def _nox(text: str) -> _Found:
    for function in symbols.outline("noxfile.py", text).definitions:
        decorators = function.body.partition(" def ")[0]
        if re.search(r"@ (?:nox \. )?session\b", decorators):
            named = re.search(r'\bname = " (\S+) "', decorators)
            yield "nox", named[1] if named else function.name, function.body


def _rake(text: str) -> _Found:
    """A task or namespace that is named by a variable is passed over, with all that is in it."""
    spaces: list[tuple[int, str]] = []
    for match in re.finditer(_RAKE_OPENING, text):
        indent, keyword, body = len(match[1]), match[2], _block(match)
        name = _ruby_name(match[3] or "")
        if keyword in _RAKE_DEFAULTS and re.match(r"(?:\(\))? *(?:do\b|[{#\n]|$)", body):
            assigned = re.search(rf"\.name *= *({_RUBY_NAME})", body)
            name = name or (_ruby_name(assigned[1]) if assigned else _RAKE_DEFAULTS[keyword])
        spaces = [space for space in spaces if space[0] < indent]
        if keyword == "namespace":
            spaces.append((indent, name))
        elif all(parts := [*(space for _, space in spaces), name]):
            yield "rake", ":".join(parts), body


def _ruby_name(literal: str) -> str:
    return literal.strip(":\"'")


def _gradle(text: str) -> _Found:
    opening = (
        r"""(?m)^([ \t]*)(?:task +|(?:task|tasks\.(?:register|create))(?:<.*?>)?\(["'])(\w+)"""
    )
    return (("gradle", match[2], _block(match)) for match in re.finditer(opening, text))


def _block(opening: re.Match[str]) -> str:
    """The rest of a line, and the lines below it that are indented further than its group 1."""
    block = re.compile(rf".*(?:\n+{opening[1]}[ \t]+.*)*").match(opening.string, opening.end())
    return block[0] if block else ""


_READERS: dict[str, Callable[[str], _Found]] = {
    r"package\.json": _tables(json.loads, {"scripts": "npm"}),
    r"composer\.json": _tables(json.loads, {"scripts": "composer"}),
    r"deno\.json": _tables(json.loads, {"tasks": "deno"}),
    r"pyproject\.toml": _tables(tomllib.loads, _PYPROJECT_TABLES),
    r"pixi\.toml": _tables(tomllib.loads, {"tasks": "pixi"}),
    r"tox\.toml": _tables(tomllib.loads, {"env": "tox"}),
    r"\.?mise(?:\.\w+|/config)?\.toml": _tables(tomllib.loads, {"tasks": "mise"}),
    r"\.cargo/config(?:\.toml)?": _tables(tomllib.loads, {"alias": "cargo"}),
    r"[Tt]askfile(?:\.dist)?\.ya?ml": _tables(_yaml, {"tasks": "task"}),
    r"(?:GNUm|[Mm])akefile|[^/]+\.mk": _make,
    r"\.?[Jj]ustfile|[^/]+\.just": _just,
    r"tox\.ini": _tox,
    r"noxfile\.py": _nox,
    r"[Rr]akefile|[^/]+\.rake": _rake,
    r"build\.gradle(?:\.kts)?": _gradle,
    r"gradlew": lambda _: iter([("script", "gradlew", "gradle")]),
    r"mvnw": lambda _: iter([("script", "mvnw", "mvn")]),
}


@cache
def _any_manifest() -> re.Pattern[str]:
    return re.compile(f"(?:^|/)(?:{_MISE_FOLDER}.+|{'|'.join(_READERS)})$")
