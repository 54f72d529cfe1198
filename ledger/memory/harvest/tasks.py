"""The commands that really test, lint, format and build a repo."""

import re
from collections.abc import Iterator, Sequence

from ledger.codebase.programs import base, flag_name, operands, vocabulary
from ledger.memory.harvest.call_sequence import CallSequence, RuleMatch, ShellStep


def _by_word(**purposes: str) -> dict[str, str]:
    return {word: purpose for purpose, words in purposes.items() for word in words.split()}


_TOOLS = _by_word(
    test="""pytest unittest tox nox jest vitest mocha ava rspec phpunit pest ctest gotestsum bats
        cucumber behave""",
    lint="""eslint oxlint stylelint flake8 pylint rubocop standardrb golangci-lint staticcheck
        shellcheck swiftlint ktlint detekt phpcs phpstan psalm clang-tidy markdownlint
        markdownlint-cli2 yamllint hadolint tflint""",
    format="""prettier black isort gofmt gofumpt goimports rustfmt clang-format swiftformat shfmt
        swift-format stylua pint php-cs-fixer dprint csharpier""",
    typecheck="tsc vue-tsc tsgo mypy pyright basedpyright ty pyrefly svelte-check srb",
    build="ninja msbuild webpack",
)
_TASK_WORDS = _by_word(
    test="test tests spec specs e2e nextest eunit pytest vitest jest rspec",
    lint="lint clippy vet eslint rubocop credo analyze checkstyle detekt ktlint",
    format="fmt format prettier spotless scalafmt",
    typecheck="typecheck types type tsc mypy dialyzer",
    build="build compile assemble package",
    check="check checks verify validate ci precommit",
    generate="generate codegen",
)
# These run tasks that the project defined for itself.
_TASK_RUNNERS = vocabulary(
    """make gmake just task mise npm pnpm yarn bun rake composer turbo nx poe invoke inv mage pdm
    hatch pixi gradlew mvnw"""
)
_TOOLCHAINS = vocabulary(
    """cargo go dotnet mvn gradle sbt mill mix lein bazel bazelisk swift zig stack cabal dune deno
    flutter dart rails xcodebuild meson ruff biome playwright ng next vite manage.py artisan uv
    terraform rebar3"""
)
_SPECIAL = {
    ("cargo", "check"): "typecheck", ("deno", "check"): "typecheck", ("ruff", "check"): "lint",
    ("biome", "check"): "lint", ("mvn", "install"): "build", ("mvnw", "install"): "build",
    ("pre-commit", "run"): "lint", ("cmake", "--build"): "build", ("node", "--test"): "test",
    ("npm", "ci"): None, ("cypress", "run"): "test", ("make", "all"): "build",
}  # fmt: skip
_NOT_THE_TASK = vocabulary("run run-script task xtask clean workspace workspaces")
# These do one job unless a task is named, after one of these flags or else as an operand.
_TASK_FLAGS = {"tox": ("-e",), "nox": ("-s", "--session"), "cmake": ("--target", "-t"), "ninja": ()}
_OTHER_WORK = vocabulary(
    "watch dev serve start install deploy publish release update setup clean ui reset seed db"
)
_SUITES = vocabulary("integration e2e acceptance smoke")
_NEGATIONS = vocabulary("not ignore exclude skip deselect")
_OPTIONAL_WORDS = vocabulary("run run-script npx bunx pnpx")
_SCRIPT_WORDS = vocabulary("run all unit sh py ps1 bash") | _SUITES | set(_TASK_WORDS)
_NOT_A_RUN = vocabulary(
    """--help -h help --version version --list -list --collect-only --co --dry-run --watch --init
    --showConfig --print-config --listTests --no-run linters cache config list init install -u
    --update-snapshots --updateSnapshot"""
)
COSMETIC_FLAGS = vocabulary(
    """-v -vv -vvv -q -qq -s -x -B --verbose --quiet --silent --tb --pretty --color --no-color
    --no-header --reporter --no-coverage -count --nocapture --no-fail-fast --console --nologo
    --verbosity --batch-mode --bail --maxfail --durations -timeout --timeout --message-format
    --output-format --output-on-failure --no-daemon --info --stacktrace --logger"""
)
_COSMETIC_WITH_VALUE = vocabulary(
    "--tb --reporter -count --verbosity --maxfail -timeout --timeout --logger --output-format"
)
_SELECTORS = vocabulary(
    """-run -k -t -g --grep --tests --test --filter --testNamePattern --testPathPattern
    --testPathPatterns --test-name-pattern --example -Dtest --name"""
)
_SETTINGS = vocabulary(
    """-p --project -c --config --configuration --features -tags -m -n --manifest-path -D -W -f -pl
    -j -e -o --target -scheme"""
)
_PICKERS = {
    "npm": ("--workspace", "-w"), "yarn": ("workspace",), "cargo": ("--package", "-p"),
    "mvn": ("--projects", "-pl"), "mvnw": ("--projects", "-pl"), "uv": ("--package",),
    "pnpm": ("--filter", "-F"), "bun": ("--filter", "-F"), "turbo": ("--filter", "-F"),
}  # fmt: skip
_LEADS = {
    "test": "Run the tests", "lint": "Lint", "format": "Format the code", "build": "Build",
    "typecheck": "Check types", "check": "Run the project's checks", "generate": "Generate code",
}  # fmt: skip
_PROGRAMS = _TASK_RUNNERS | _TOOLCHAINS | set(_TOOLS) | {program for program, _ in _SPECIAL}
_SCRIPT_TASKS = vocabulary("test lint fmt format typecheck build")
_SCRIPT_ENDINGS = (".sh", ".py", ".ps1")
_SCRIPT_FOLDERS = ("script/", "scripts/", "bin/")


def find(trail: CallSequence) -> Iterator[RuleMatch]:
    lines, subjects = set(), set()
    for call in trail.calls:
        turn = call.turn
        if turn.action != "run" or turn.outcome != "ok" or (turn.target, turn.cwd) in lines:
            continue
        if not _may_run_a_task(turn.target) or '"run_in_background":true' in turn.input:
            continue
        for step in call.steps:
            finding = _finding(trail, step)
            if not finding or finding.subject in subjects:
                continue
            if step.worked and step.command.then != "&":
                lines.add((turn.target, turn.cwd))
                subjects.add(finding.subject)
                yield finding


def job(step: ShellStep) -> str | None:
    """What a command is for, such as `test` or `lint`."""
    found = purpose(step.words)
    return found[0] if found else None


def purpose(words: Sequence[str]) -> tuple[str, int] | None:
    """What a command is for, and where the word is that says so."""
    program = base(words[0])
    if program in _TASK_FLAGS and (at := _named_task(words, _TASK_FLAGS[program])):
        if found := _task_purpose(words[at]):
            return found, at
        if not re.fullmatch(r"py[\d.]*|all", words[at]):
            return None
    if program in _TOOLS:
        return _TOOLS[program], 0
    if program not in _PROGRAMS:
        is_script = program.endswith(_SCRIPT_ENDINGS) or words[0].removesuffix(program).endswith(
            _SCRIPT_FOLDERS
        )
        if is_script and _SCRIPT_WORDS.issuperset(_parts(program)):
            found = _task_purpose(program)
            return (found, 0) if found else None
        takes_a_task = words[0].startswith("./") and len(words) > 1 and words[1] in _SCRIPT_TASKS
        return (_TASK_WORDS[words[1]], 1) if takes_a_task else None
    if program == "make" and all(word.startswith("-j") for word in words[1:]):
        return "build", 0
    if len(words) == 1:
        return None
    places = [at for at in operands(words) if words[at] not in _NOT_THE_TASK]
    places = places[1:] if words[1] == "workspace" else places
    for at in (1, *places[:1]):
        if (program, words[at]) in _SPECIAL:
            found = _SPECIAL[program, words[at]]
            return (found, at) if found else None
    if places and (program in _TASK_RUNNERS or program in _TOOLCHAINS):
        found = _task_purpose(words[places[0]])
        return (found, places[0]) if found else None
    return None


def _named_task(words: Sequence[str], flags: tuple[str, ...]) -> int | None:
    if flags:
        return next((at for at in range(2, len(words)) if words[at - 1] in flags), None)
    return next((at for at in operands(words) if words[at - 1] not in ("-C", "-j")), None)


def _may_run_a_task(line: str) -> bool:
    """A cheap look at the start of a line. Most lines are turned away here, unsplit."""
    start = line[:400]
    if not _PROGRAMS.isdisjoint(start.replace("/", " ").replace("(", " ").split()):
        return True
    return start.startswith("./") or any(
        mark in start for mark in (*_SCRIPT_ENDINGS, *_SCRIPT_FOLDERS, " -lc ")
    )


def _parts(task: str) -> list[str]:
    return [part.lower() for part in re.findall(r"[A-Za-z][a-z\d]*", task)]


def _task_purpose(task: str) -> str | None:
    if "/" in task or task.endswith((".ts", ".js", ".mjs", ".tsx")):
        return None
    parts = _parts(task)
    if not _OTHER_WORK.isdisjoint(parts):
        return None
    found = [_TASK_WORDS[part] for part in parts if part in _TASK_WORDS]
    # `check:types` and `format:check` are named by their other word.
    return min(found, key=lambda purpose: purpose == "check", default=None)


def _finding(trail: CallSequence, step: ShellStep) -> RuleMatch | None:
    found = purpose(step.words)
    if not found or step.folder is None or not _NOT_A_RUN.isdisjoint(step.words[found[1] + 1 :]):
        return None
    kind, at = found
    head = step.command.typed[: step.start + at + 1]
    arguments, narrow = _arguments(step, len(head))
    if step.name[0] not in _TASK_FLAGS:
        head = [word for word in head if word not in ("-q", "-s", "-B", "--quiet", "--silent")]
    if narrow and kind != "test":
        return None
    line = " ".join([*map(_setting, step.command.env), *head, *arguments])
    folder = "" if _works_from_any_folder(step) else step.folder
    where = f" in `{folder}/`" if folder else ""
    if not trail.portable(line) or not trail.portable(folder) or (narrow and folder.count("/") > 1):
        return None
    lead, weight = _LEADS[kind], _weight(step, bool(folder) or at > 2, arguments)
    parts = _parts(" ".join([step.words[at], *arguments]))
    suite = None if _NEGATIONS.intersection(parts) else min(_SUITES & set(parts), default=None)
    if narrow:
        kind, lead, weight, arguments = "test-some", "Run chosen tests", 0.4, []
    elif kind == "test" and suite:
        kind, lead = f"test-{suite}", f"Run the {suite} tests"
    elif kind == "format" and _only_reports(step):
        lead, weight = "Check formatting", weight - 0.2
    if not narrow and _picks_a_package(step):
        where += ", for one package"
    identity = " ".join(word for word in head + arguments if word not in _OPTIONAL_WORDS)
    return RuleMatch(
        rule="project-command",
        subject=f"command:{kind}:{identity}" + (f"@{folder}" if folder else ""),
        text=f"{lead} with `{line}`{where}.",
        category="fact",
        weight=round(weight, 2),
        quotes=[step.quote],
    )


def _picks_a_package(step: ShellStep) -> bool:
    """Whether it is aimed at a single member of a workspace."""
    words = step.command.words
    program = base(words[0])
    if program in ("gradle", "gradlew"):
        return any(re.fullmatch(r"(?::[\w-]+){2,}", word) for word in words)
    own = words[: words.index("--")] if "--" in words else words
    picks = [at for at, word in enumerate(own) if flag_name(word) in _PICKERS.get(program, ())]
    # A pattern, a list or `...` stands for several.
    return len(picks) == 1 and not re.search(r"[*,]|\.\.\.", " ".join(own[picks[0] :][:2]))


def _works_from_any_folder(step: ShellStep) -> bool:
    """Whether the shell merely happened to be in a subfolder, and the runner looked upwards."""
    went_there = any(other.words[0] == "cd" for other in step.call.steps)
    seeks_top = step.words[0] in ("mise", "just", "task", "rake", "turbo", "nx")
    return step.command.words[:2] == ["pnpm", "--filter"] or (seeks_top and not went_there)


def _weight(step: ShellStep, for_a_part: bool, arguments: list[str]) -> float:
    """The project's own entry point comes first, and whatever narrows a command counts against."""
    program = base(step.words[0])
    weight = 0.9 if program in _TASK_RUNNERS or program not in _PROGRAMS else 0.7
    partial = any(word[0] != "-" and word not in (".", "./...") for word in arguments)
    return weight - 0.15 * (partial or for_a_part)


def _only_reports(step: ShellStep) -> bool:
    parts = _parts(" ".join(step.words))
    return (
        not {"check", "diff", "verify", "lint", "l", "dry"}.isdisjoint(parts) and "w" not in parts
    )


def _setting(assignment: str) -> str:
    name, _, value = assignment.partition("=")
    return assignment if re.fullmatch(r"[\w.-]{0,16}", value) else f"{name}=<value>"


def _arguments(step: ShellStep, start: int) -> tuple[list[str], bool]:
    """The arguments that matter, with placeholders for those that pick out a few files or tests."""
    kept: list[str] = []
    words, typed = step.command.words, step.command.typed
    for at in range(start, len(words)):
        word, before = words[at], words[at - 1]
        flag = flag_name(word)
        # To Gradle, `-x` means "without the task that follows".
        excludes = flag == "-x" and step.name[0].startswith("gradle")
        if (flag in COSMETIC_FLAGS and not excludes) or before in _COSMETIC_WITH_VALUE:
            continue
        if re.match(r"-j[\d$]", word):
            continue
        if before == "-v" and word in ("q", "quiet", "minimal", "normal", "detailed"):
            continue
        if flag in _SELECTORS and "=" in word:
            kept.append(f"{flag}=<name>")
        elif before in _SELECTORS:
            kept.append("<name>")
        elif word[:1] == "-" or word in ("run", "false", "true") or before in _SETTINGS:
            kept.append(typed[at])
        elif placeholder := _selection(word, step):
            if kept[-1:] != [placeholder]:
                kept.append(placeholder)
        else:
            kept.append(typed[at].rstrip("/") or "/")
    if kept[-1:] == ["--"]:
        kept.pop()
    return kept, any(word.endswith(("<name>", "<path>")) for word in kept)


def _selection(word: str, step: ShellStep) -> str | None:
    """The placeholder for an argument that names a file, a deep folder or a test."""
    path = word.removeprefix("./").removesuffix("...").rstrip("/")
    if path in ("", ".", "/") or path.endswith((".sln", ".slnx", ".csproj")) or "**" in path:
        return None
    if "." in base(path) or path.count("/") > 1:
        return "<path>"
    if "/" in word or path in _TASK_WORDS or path in ("src", "lib", "app", "check"):
        return None
    takes_names = base(step.words[0]) in ("cargo", "jest", "vitest", "npm", "pnpm", "yarn", "bun")
    return "<name>" if takes_names else None
