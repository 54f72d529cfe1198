"""The commands that check a change, as the repo itself gives them. None is run here."""

import re
from collections.abc import Iterator, Sequence
from posixpath import basename, dirname, splitext
from typing import NamedTuple

from ledger.codebase.definitions import Definition
from ledger.codebase.files import is_test, is_vendored_or_sample
from ledger.codebase.trees import Tree

_TARGETS = {
    "test": ("test", "tests", "test:unit", "test-unit", "unit-test", "spec"),
    "integration": (
        *("itest", "integration-test", "test-integration", "test:integration"),
        *("e2e", "test-e2e", "test:e2e"),
    ),
    "lint": (
        "lint",
        "check:clippy",
        "clippy",
        "style",
        "check",
        "vet",
        "format:check",
        "fmt-check",
    ),
    "types": ("typecheck", "type-check", "check-types", "typing", "mypy"),
}
_RUNNERS = {
    **{name: name for name in ("make", "just", "task", "rake", "poe")},
    **{name: f"{name} run" for name in ("mise", "pdm", "hatch", "pixi", "composer")},
    "deno": "deno task",
    "tox": "tox -e",
    "nox": "nox -s",
}
_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_PYTHON_TOOLS = ("pytest", "mypy", "pyright", "ruff", "flake8")
_LAUNCHERS = {
    "Gemfile": ("bundle exec", ("rake", "rspec", "rubocop")),
    "uv.lock": ("uv run", _PYTHON_TOOLS),
    "poetry.lock": ("poetry run", _PYTHON_TOOLS),
    "package.json": ("npx", ("eslint", "tsc")),
}
_CI_FILE = re.compile(
    r"\.github/workflows/[^/]+\.ya?ml|\.gitlab-ci\.yml|\.circleci/config\.yml|azure-pipelines\.yml"
)
_SHIPS = re.compile(r"release|publish|deploy")
_GUIDE = re.compile(
    r"(?i)(?:\.github/|\.claude/|docs?/)?(?:contributing|agents|claude|develop\w*|hacking|testing)"
    r"\.(?:md|rst)"
)
_LINE = re.compile(r"(?m)^[ \t]*(?:- )?(?:run: |script: |\$ )?(\S.*?)(?: +#.*)?[ \t]*$")
_PREFIX = r"(?:(?:uv|poetry) run |python3? -m |npx |bundle exec )?"
_TOOLS = {
    "test": r"pytest|rspec|rake$|cargo nextest run|cargo insta test|vendor/bin/phpunit"
    r"|(?:go|cargo|dotnet|deno|bun|mvn|mix|swift|rake|rails|\./mvnw|\./gradlew) test",
    "lint": r"ruff check|flake8|eslint|rubocop|go vet|golangci-lint run|cargo (?:\+\w+ )?clippy",
    "types": r"mypy|pyright|tsc --noEmit",
}
# Any other option or argument may pick a part, or suit only CI: `--doc`, `-k`, `--junitxml`.
_OF_THE_WHOLE = re.compile(
    r"(?: (?:\./\.\.\.|\.|(?:tests?|src|spec)/?|-[vqB]+|-race|-n ?(?:auto|\d+)|--|-D ?warnings"
    r"|--(?:workspace|all|all-targets|all-features|locked|verbose|strict|parallel)))*"
)
_SUFFIXES = {
    r"npm|pnpm|yarn|bun|deno|npx|eslint|tsc": ".js .jsx .mjs .cjs .ts .tsx .mts .vue .svelte",
    r"pytest|tox|nox|ruff|flake8|mypy|pyright": ".py .pyi .pyx",
    r"cargo": ".rs",
    r"go|golangci-lint": ".go",
    r"rake|rspec|rubocop": ".rb",
}
_TOOLCHAINS = {
    r"go\.mod": "go test ./...",
    r"Cargo\.toml": "cargo test",
    r"pom\.xml": "mvn test",
    r"build\.gradle(?:\.kts)?": "gradle test",
    r".+\.(?:slnx?|csproj)": "dotnet test",
    r"pytest\.ini": "pytest",
}
_NEXTEST = "cargo nextest run"
"""It takes the place of `cargo test` where CI runs it, with whatever options."""
_WRAPPERS = {"mvn": "mvnw", "gradle": "gradlew"}
_PYTEST_SETTINGS = {
    "pyproject.toml": "[tool.pytest",
    "setup.cfg": "[tool:pytest",
    "tox.ini": "[pytest",
}
_IN_EACH_PACKAGE = re.compile(
    r"\bpnpm (?:-r|--recursive)\b|--workspaces\b|\b(?:turbo|lerna|yarn workspaces|nx run-many) "
)
_FOR_READERS = re.compile(r"^(?:docs?|website|\.github)/|\.(?:mdx?|rst|adoc|svg|png)$")
_PLAIN_FOLDER = re.compile(r"(?:\w[\w./-]*)?")


class Check(NamedTuple):
    """A command to run in `folder`, and the file that it was found in.

    `tool` is the command less its launcher and options, and `body` is what a task runs.
    """

    purpose: str
    command: str
    source: str
    tool: str
    folder: str = ""
    body: str = ""

    @property
    def delegates(self) -> bool:
        """Whether it only runs the task of its name in each package that has one."""
        return bool(_IN_EACH_PACKAGE.search(self.body))

    @property
    def is_default(self) -> bool:
        """Whether it is only what the toolchain would run, and nobody wrote it down."""
        return any(re.fullmatch(name, basename(self.source)) for name in _TOOLCHAINS)

    @property
    def line(self) -> str:
        return f"cd {self.folder} && {self.command}" if self.folder else self.command


def guides(tree: Tree) -> dict[str, str]:
    """The texts that tell contributors how to work here, by path."""
    return {path: tree.text(path) for path in sorted(filter(_GUIDE.fullmatch, tree.files))}


def ci_files(tree: Tree) -> dict[str, str]:
    return {path: tree.text(path) for path in sorted(filter(_CI_FILE.fullmatch, tree.files))}


def discover(tree: Tree, agents_ran: Sequence[str] = ()) -> list[Check]:
    """First those on which most agree, of task files, CI, contributors' guides and agents.

    Among equals, a task comes before a guide's command, that before CI's, and a toolchain's last.
    """
    advice = guides(tree)
    ci = dict(sorted(ci_files(tree).items(), key=lambda file: bool(_SHIPS.search(file[0]))))
    found = [*_from_targets(tree)]
    for path, text in (advice | ci).items():
        found += _from_text(path, text)
    found += _from_toolchains(tree)
    witnesses = ["\n".join(texts) for texts in (advice.values(), ci.values(), agents_ran)]

    def witnesses_of(*tools: str) -> int:
        spelt = "|".join(map(re.escape, tools)).replace(r"\ run\ ", " (?:run )?")
        named = re.compile(rf"(?<![\w-])(?:{spelt})(?![\w:-])(?!.* --doc\b)")
        return sum(bool(named.search(text)) for text in witnesses)

    def agreement(check: Check) -> tuple[int, int]:
        """Whoever runs the tool that a task wraps agrees with the task."""
        wrapped = re.findall(_TOOLS.get(check.purpose, _TOOLS["test"]), check.body)
        is_task = bool(check.body)
        return is_task + witnesses_of(check.tool, *wrapped), is_task * (
            1 + witnesses_of(check.tool)
        )

    usable = (_launched(tree, check) for check in found if _PLAIN_FOLDER.fullmatch(check.folder))
    return sorted(usable, key=agreement, reverse=True)


def _launched(tree: Tree, check: Check) -> Check:
    """A tool that the project's own environment holds is not on the path."""
    for lock, (launcher, tools) in _LAUNCHERS.items():
        if lock in tree.files and check.command.partition(" ")[0] in tools:
            return check._replace(command=f"{launcher} {check.command}")
    return check


def checks_for(checks: Sequence[Check], places: Sequence[str]) -> list[Check]:
    """One for each purpose, from the innermost folder that holds all of these places."""
    places = [place for place in places if not _FOR_READERS.search(place)]
    if not places:  # No test or linter of the code says anything about such a change.
        return []
    fitting = [
        c for c in checks if not c.folder or all(p.startswith(f"{c.folder}/") for p in places)
    ]
    # A package that has such a task is checked by its own, and one that has none is passed over.
    innermost = max((len(check.folder) for check in fitting), default=0)
    fitting = [c for c in fitting if not c.delegates or len(c.folder) == innermost]
    suffixes = {splitext(place)[1] for place in places}
    fitting = [check for check in fitting if not _is_for_another_language(check, suffixes)]
    # Slower tests are asked for only of a change that adds to them.
    tested = {f" {place.partition('/')[0]}/" for place in places if is_test(place)}
    fitting = [c for c in fitting if c.purpose != "integration" or any(t in c.body for t in tested)]
    # A part's own tasks come before the repo's, but a bare manifest says less than either.
    fitting.sort(key=lambda check: 0 if check.is_default else -len(check.folder))
    if not any(c.purpose == "test" and not c.is_default for c in fitting):
        fitting.sort(key=lambda check: -len(check.folder))
    best = (next((c for c in fitting if c.purpose == purpose), None) for purpose in _TARGETS)
    return [check for check in best if check]


def _is_for_another_language(check: Check, suffixes: set[str]) -> bool:
    program = check.tool.partition(" ")[0]
    used = [tools for tools, own in _SUFFIXES.items() if suffixes.intersection(own.split())]
    is_of_one = any(re.fullmatch(tools, program) for tools in _SUFFIXES)
    return is_of_one and bool(used) and not any(re.fullmatch(tools, program) for tools in used)


def task_line(tree: Tree, target: Definition) -> str | None:
    """The shell line that runs a target from the top of the repo."""
    check = _task(tree, "", target)
    return check.line if check and _PLAIN_FOLDER.fullmatch(check.folder) else None


def _task(tree: Tree, purpose: str, target: Definition) -> Check | None:
    if not (runner := _runner(tree, target)) or not re.fullmatch(r"[\w:.-]+", target.name):
        return None
    folder = re.sub(r"(?:^|/)(?:\.config(?:/|$)|\.?mise\b).*", "", dirname(target.path))
    tool = f"{runner} {target.name}"
    return _launched(tree, Check(purpose, tool, target.path, tool, folder, target.body or tool))


def _from_targets(tree: Tree) -> Iterator[Check]:
    for purpose, names in _TARGETS.items():
        for name in names:
            for target in tree.targets:
                is_usable = target.name == name and not re.search(r"--watch(?![\w=])", target.body)
                if is_usable and (check := _task(tree, purpose, target)):
                    yield check


def _runner(tree: Tree, target: Definition) -> str | None:
    if target.owner != "npm":
        is_included = target.path.endswith((".mk", ".just", ".rake"))
        return None if is_included else _RUNNERS.get(target.owner)
    if "no test specified" in target.body:  # What `npm init` leaves.
        return None
    beside = target.path.removesuffix("package.json")
    locks = (tool for lock, tool in _LOCKS.items() if {lock, beside + lock} & tree.files)
    return f"{next(locks, 'npm')} run"


def _from_text(path: str, text: str) -> Iterator[Check]:
    """The commands of a guide or of CI that check all of the repo from its top, plainest first."""
    parts = re.split(r"\n(?= {0,4}[\w-]+:\n)" if path.endswith("ml") else r"\n(?=#+ )", text)
    elsewhere = re.compile(r"working[-_]directory|(?m:^[ \t$]*cd )")
    if any(part.startswith("  run:") and elsewhere.search(part) for part in parts):
        return
    at_top = "\n".join(part for part in parts if not elsewhere.search(part))
    # A line that goes on below is not the whole command.
    at_top = re.sub(r"(?m)^.*\n(?=\s*--\w)", "", at_top)
    lines = {*_LINE.findall(at_top), *re.findall(r"`([^`\n]+)`", at_top)}
    for line in sorted(lines, key=lambda line: ("--workspace" not in line, len(line), line)):
        for purpose, tools in _TOOLS.items():
            named = re.match(f"{_PREFIX}({tools})", line)
            if not named or not _OF_THE_WHOLE.fullmatch(line, named.end()):
                continue
            # Without packages, Go looks only at the top folder. In prose, one word is a name.
            is_partial = line.startswith("go ") and "./..." not in line
            if not is_partial and (" " in line or f"`{line}`" not in at_top):
                yield Check(purpose, line, path, re.sub(r" \+\w+", "", named[1]))


def _from_toolchains(tree: Tree) -> Iterator[Check]:
    manifests = re.compile("|".join(f"({name})" for name in _TOOLCHAINS))
    for path in sorted(tree.files):
        name, folder = basename(path), dirname(path)
        if (match := manifests.fullmatch(name)) and not is_vendored_or_sample(path):
            command = list(_TOOLCHAINS.values())[(match.lastindex or 1) - 1]
            if name == "Cargo.toml" and any(_NEXTEST in text for text in ci_files(tree).values()):
                command = _NEXTEST
            wrapper = _WRAPPERS.get(command.split()[0], "")
            if wrapper in tree.files:
                yield Check("test", f"./{wrapper} test", path, f"./{wrapper} test")
            else:
                is_workspace = name == "Cargo.toml" and "[workspace]" in tree.text(path)
                whole = command + " --workspace" * is_workspace
                yield Check("test", whole, path, command.removesuffix(" ./..."), folder)
        elif name in _PYTEST_SETTINGS and _PYTEST_SETTINGS[name] in tree.text(path):
            yield Check("test", "pytest", path, "pytest", folder)
