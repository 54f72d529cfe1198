"""The commands that check a change, as the repo itself gives them. None is run here."""

import re
from collections.abc import Iterator, Sequence
from posixpath import basename, dirname
from typing import NamedTuple

from ledger.codebase.definitions import Definition
from ledger.codebase.files import is_vendored_or_sample
from ledger.codebase.trees import Tree

_TARGETS = {
    "test": ("test", "tests", "test:unit", "test-unit", "spec"),
    "lint": ("lint", "style", "check", "clippy", "vet", "format:check", "fmt-check"),
    "types": ("typecheck", "type-check", "typing", "mypy", "types"),
}
_RUNNERS = {
    **{name: name for name in ("make", "just", "task", "rake", "poe")},
    **{name: f"{name} run" for name in ("mise", "pdm", "hatch", "pixi", "composer")},
    "deno": "deno task",
    "tox": "tox -e",
    "nox": "nox -s",
}
_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_CI_FILE = re.compile(
    r"\.github/workflows/[^/]+\.ya?ml|\.gitlab-ci\.yml|\.circleci/config\.yml|azure-pipelines\.yml"
)
# Only whole commands of plain words: a variable or pipe would not work outside the CI job.
_CI_LINE = re.compile(r"(?m)^[ \t]*(?:- )?(?:run: |script: )?([\w./][\w ./=:,-]*?)[ \t]*$")
_PREFIX = r"(?:(?:uv|poetry) run |python3? -m |npx |bundle exec )?"
_CI_COMMANDS = {
    "test": rf"{_PREFIX}(?:pytest|rspec|rake$"
    r"|(?:go|cargo|dotnet|deno|mvn|mix|swift|rake|rails|\./mvnw|\./gradlew) test)\b",
    "lint": rf"{_PREFIX}(?:ruff check|flake8|eslint|rubocop|go vet|golangci-lint|cargo clippy)\b",
    "types": rf"{_PREFIX}(?:mypy|pyright|tsc --noEmit)\b",
}
_TOOLCHAINS = {
    r"go\.mod": "go test ./...",
    r"Cargo\.toml": "cargo test",
    r"pom\.xml": "mvn test",
    r"build\.gradle(?:\.kts)?": "gradle test",
    r".+\.(?:slnx?|csproj)": "dotnet test",
    r"pytest\.ini": "pytest",
}
_WRAPPERS = {"mvn": "mvnw", "gradle": "gradlew"}
_PYTEST_SETTINGS = {
    "pyproject.toml": "[tool.pytest",
    "setup.cfg": "[tool:pytest",
    "tox.ini": "[pytest",
}
_PLAIN_FOLDER = re.compile(r"(?:\w[\w./-]*)?")


class Check(NamedTuple):
    """A command to run in `folder`, and the file that it was found in."""

    purpose: str
    command: str
    source: str
    folder: str = ""

    @property
    def line(self) -> str:
        return f"cd {self.folder} && {self.command}" if self.folder else self.command


def discover(tree: Tree) -> list[Check]:
    """The repo's own targets come first, then what its CI runs, then its toolchain's command."""
    found = [*_from_targets(tree), *_from_ci(tree), *_from_toolchains(tree)]
    return [check for check in found if _PLAIN_FOLDER.fullmatch(check.folder)]


def checks_for(checks: Sequence[Check], places: Sequence[str]) -> list[Check]:
    """One for each purpose, from the innermost folder that holds all of these places."""
    fitting = [
        c for c in checks if not c.folder or all(p.startswith(f"{c.folder}/") for p in places)
    ]
    fitting.sort(key=lambda check: -len(check.folder))
    best = (next((c for c in fitting if c.purpose == purpose), None) for purpose in _TARGETS)
    return [check for check in best if check]


def _from_targets(tree: Tree) -> Iterator[Check]:
    for purpose, names in _TARGETS.items():
        for name in names:
            for target in tree.targets:
                if target.name == name and (runner := _runner(tree, target)):
                    folder = re.sub(r"(?:^|/)(?:\.config/|\.?mise\b).*", "", dirname(target.path))
                    yield Check(purpose, f"{runner} {name}", target.path, folder)


def _runner(tree: Tree, target: Definition) -> str | None:
    if target.owner != "npm":
        is_included = target.path.endswith((".mk", ".just", ".rake"))
        return None if is_included else _RUNNERS.get(target.owner)
    if "no test specified" in target.body:  # What `npm init` leaves.
        return None
    beside = target.path.removesuffix("package.json")
    locks = (tool for lock, tool in _LOCKS.items() if {lock, beside + lock} & tree.files)
    return f"{next(locks, 'npm')} run"


def _from_ci(tree: Tree) -> Iterator[Check]:
    for path in sorted(filter(_CI_FILE.fullmatch, tree.files)):
        text = tree.text(path)
        if "working-directory" not in text and "working_directory" not in text:
            for line in sorted(_CI_LINE.findall(text), key=len):
                for purpose, pattern in _CI_COMMANDS.items():
                    if re.match(pattern + "(?![:=.-])", line):
                        yield Check(purpose, line, path)


def _from_toolchains(tree: Tree) -> Iterator[Check]:
    manifests = re.compile("|".join(f"({name})" for name in _TOOLCHAINS))
    for path in sorted(tree.files):
        name, folder = basename(path), dirname(path)
        if (match := manifests.fullmatch(name)) and not is_vendored_or_sample(path):
            command = list(_TOOLCHAINS.values())[(match.lastindex or 1) - 1]
            wrapper = _WRAPPERS.get(command.split()[0], "")
            if wrapper in tree.files:
                yield Check("test", f"./{wrapper} test", path)
            else:
                yield Check("test", command, path, folder)
        elif name in _PYTEST_SETTINGS and _PYTEST_SETTINGS[name] in tree.text(path):
            yield Check("test", "pytest", path, folder)
