"""The packages that a project declares. `setup.py` is read, never run."""

import ast
import configparser
import json
import posixpath
import re
import tomllib
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from ledger.codebase.files import parents
from ledger.codebase.targets import table_at, value_at
from ledger.text.values import strings_in

_DEVELOPMENT_TABLES = (
    "dependency-groups",
    "project.optional-dependencies",
    "build-system.requires",
    "tool.uv.dev-dependencies",
    "tool.pdm.dev-dependencies",
    "tool.hatch.envs",
    "tool.tox",
)


@dataclass
class Manifest:
    """`required` is what the product needs to run, and `others` what else may be installed."""

    path: str
    ecosystem: Literal["python", "npm", "go"] = "python"
    name: str = ""
    required: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    error: str = ""

    @property
    def folder(self) -> str:
        """The folder whose code it is for."""
        return re.sub(r"(?:^|/)requirements$", "", posixpath.dirname(self.path))

    def covers(self, path: str) -> bool:
        return not self.folder or self.folder in parents(path)


def read_manifests(paths: Iterable[str], text_of: Callable[[str], str]) -> list[Manifest]:
    """Parse the package manifests among `paths`. One that cannot be parsed has an `error`."""
    found = []
    for path in filter(_ANY_MANIFEST.search, paths):
        read = next(read for name, read in _READERS.items() if re.search(f"(?:^|/){name}$", path))
        manifest = Manifest(path)
        try:
            read(manifest, text_of(path))
        except (ValueError, RecursionError, configparser.Error) as error:
            manifest.error = str(error).partition("\n")[0]
        found.append(manifest)
    return found


def script_requirements(text: str) -> list[str] | None:
    """What a script declares in its own comments (PEP 723), if it does."""
    block = re.search(r"(?ms)^# /// script$(.*?)^# ///$", text)
    return _names(re.findall(r"""["']([A-Za-z][^"']*)["']""", block[1])) if block else None


def _names(requirements: Iterable[str]) -> list[str]:
    from packaging.requirements import InvalidRequirement, Requirement

    names = []
    for line in requirements:
        with suppress(InvalidRequirement):
            line = re.sub(r"^\S.*#egg=", "", line)
            names.append(Requirement(re.split(r"\s(?:#|--|\\)", line)[0].strip()).name)
    return names


def _keys(document: Any, dotted: str) -> list[str]:
    return [name for name in table_at(document, dotted) if name != "python"]


def _pyproject(manifest: Manifest, text: str) -> None:
    document = tomllib.loads(text)
    manifest.name = str(
        value_at(document, "project.name") or value_at(document, "tool.poetry.name") or ""
    )
    listed = list(strings_in(value_at(document, "project.dependencies")))
    # One with a marker often stands in for another package, under that one's name.
    manifest.required = _names(line for line in listed if ";" not in line)
    manifest.required += _keys(document, "tool.poetry.dependencies")
    manifest.others = _names(
        strings_in([listed, *(value_at(document, table) for table in _DEVELOPMENT_TABLES)])
    )
    manifest.others += _keys(document, "tool.poetry.dev-dependencies")
    for group in _keys(document, "tool.poetry.group"):
        manifest.others += _keys(document, f"tool.poetry.group.{group}.dependencies")


def _pipfile(manifest: Manifest, text: str) -> None:
    document = tomllib.loads(text)
    manifest.required = _keys(document, "packages")
    manifest.others = _keys(document, "dev-packages")


def _requirements(manifest: Manifest, text: str) -> None:
    # A compiled or frozen list also holds what the direct dependencies need.
    lines = re.findall(r"(?m)^[A-Za-z].*", text)
    is_frozen = "# via" in text or (len(lines) > 20 and all("==" in line for line in lines))
    is_main = re.search(r"(?:^|/)requirements(?:/base|/prod\w*)?\.\w+$", manifest.path)
    (manifest.required if is_main and not is_frozen else manifest.others).extend(
        _names(text.splitlines())
    )


def _settings(manifest: Manifest, text: str) -> None:
    settings = configparser.ConfigParser(interpolation=None, strict=False)
    settings.read_string(text)
    manifest.name = settings.get("metadata", "name", fallback="")
    manifest.required = _names(
        settings.get("options", "install_requires", fallback="").splitlines()
    )
    for section in settings.values():
        for key, value in section.items():
            if key in ("deps", "tests_require") or section.name == "options.extras_require":
                manifest.others += _names(line.rpartition(": ")[2] for line in value.splitlines())


def _setup_script(manifest: Manifest, text: str) -> None:
    with suppress(SyntaxError, MemoryError), warnings.catch_warnings(action="ignore"):
        tree = ast.parse(text)
        lists = (node for node in ast.walk(tree) if isinstance(node, ast.List | ast.Tuple))
        manifest.others = _names(string for node in lists for string in _literals(node))
        for node in ast.walk(tree):
            if isinstance(node, ast.keyword) and node.arg == "install_requires":
                manifest.required = (
                    _names(_literals(node.value)) if isinstance(node.value, ast.List) else []
                )
            elif isinstance(node, ast.keyword) and node.arg == "name":
                manifest.name = manifest.name or next(_literals(node.value), "")


def _literals(root: ast.AST) -> Iterator[str]:
    constants = (node.value for node in ast.walk(root) if isinstance(node, ast.Constant))
    return (value for value in constants if isinstance(value, str))


def _package_json(manifest: Manifest, text: str) -> None:
    manifest.ecosystem = "npm"
    document = json.loads(text)
    manifest.name = str(value_at(document, "name") or "")
    manifest.required = _keys(document, "dependencies")
    for sort in ("dev", "peer", "optional"):
        manifest.others += _keys(document, f"{sort}Dependencies")


def _deno_json(manifest: Manifest, text: str) -> None:
    manifest.ecosystem = "npm"
    manifest.others = re.findall(r'"([^"]+?)/?"\s*:\s*"(?:jsr|npm|https):', text)


def _go_module(manifest: Manifest, text: str) -> None:
    manifest.ecosystem = "go"
    manifest.name = "".join(re.findall(r'(?m)^module\s+"?([^\s"]+)', text)[:1])


_READERS: dict[str, Callable[[Manifest, str], None]] = {
    r"pyproject\.toml": _pyproject,
    r"Pipfile": _pipfile,
    r"(?:[\w.-]*requirements[\w.-]*|requirements/[\w.-]+)\.(?:txt|in)": _requirements,
    r"(?:setup\.cfg|tox\.ini)": _settings,
    r"setup\.py": _setup_script,
    r"package\.json": _package_json,
    r"deno\.jsonc?": _deno_json,
    r"go\.mod": _go_module,
}
_ANY_MANIFEST = re.compile(f"(?:^|/)(?:{'|'.join(_READERS)})$")
