"""What a command's words mean: the program behind a launcher, its subcommands, its outline."""

import re
from collections.abc import Sequence


def vocabulary(words: str) -> frozenset[str]:
    """A set written as prose, which keeps long tables short."""
    return frozenset(words.split())


# Each runs the program that follows it, or that follows one of the given words.
_LAUNCHERS = {
    **dict.fromkeys(vocabulary("npx bunx pnpx uvx xcrun corepack bash sh php"), ()),
    **dict.fromkeys(vocabulary("uv poetry pipenv pipx rye conda micromamba"), ("run",)),
    **dict.fromkeys(vocabulary("bundle npm pnpm yarn mise rbenv asdf"), ("exec", "dlx")),
    **dict.fromkeys(vocabulary("pdm hatch pixi devbox"), ("run",)),
    "ddev": ("exec",),
}
_NIX_COMMAND = ("-c", "--command")
_MAX_LAUNCHER_WORDS = 16
_TAKES_A_VALUE = vocabulary(
    """--filter -F -C --prefix --cwd --dir --directory --workspace -w --with --extra --group
    --python --project --package -p -pl -P -f --file -c --config --manifest-path -R --repo -n
    --features -tags --from -e -u -scheme -destination -workspace -project -configuration -sdk"""
)
_SUBCOMMANDS = vocabulary(
    """git gh glab docker podman kubectl helm terraform aws gcloud az npm pnpm yarn bun deno cargo
    rustup go dotnet pip pip3 uv poetry pdm hatch conda bundle gem rails rake mix composer make just
    task mise brew ruff biome golangci-lint playwright vitest prisma swift flutter dart bazel mvn
    mvnw gradle gradlew sbt turbo nx pre-commit manage.py artisan rebar3 meson"""
)
RUNS_OWN_CODE = (["go", "run"], ["cargo", "run"], ["dotnet", "run"], ["tsx"], ["ts-node"])
"""These hand their arguments on to the project's own code, whose flags change by the hour."""

GIT_CLIENTS = ("git", "gh", "glab")
"""Their interface owes nothing to a project's plugins, pinned versions or operating system."""

_GROUPS = vocabulary("run stash worktree remote submodule compose mod tool pip")
_NOUN_THEN_VERB = vocabulary("gh glab aws gcloud az")


def base(word: str) -> str:
    """A program's name without its folder."""
    return word.rpartition("/")[2]


def flag_name(word: str) -> str:
    """Return an option without its value: `--out` for `--out=x`."""
    return word.partition("=")[0]


def operands(words: Sequence[str], start: int = 1) -> list[int]:
    """Where the words are that are neither flags nor the values of well-known flags."""
    return [
        index
        for index in range(start, len(words))
        if words[index][:1] not in "-+"
        and not (words[index - 1] in _TAKES_A_VALUE and (index + 1 < len(words) or index > 2))
    ]


def launched(words: Sequence[str]) -> int:
    """Where the real program starts: 2 in `uv run pytest`, 0 in `pytest`."""
    start = 0
    while skipped := _launcher_length(words[start : start + _MAX_LAUNCHER_WORDS]):
        start += skipped
    return start


def _launcher_length(words: Sequence[str]) -> int:
    program = base(words[0])
    start = 0
    if program.startswith("python") or program == "py":
        if len(words) > 1 and words[1].endswith(".py"):
            start = 1
        elif len(words) > 2 and words[1] == "-m":
            start = 2
    elif program == "nix":
        start = next((at + 1 for at, word in enumerate(words[:-1]) if word in _NIX_COMMAND), 0)
    elif program == "sail" and len(words) > 2 and words[1] in ("artisan", "composer", "npm"):
        start = 1
    elif program in _LAUNCHERS:
        places = operands(words)
        if not _LAUNCHERS[program]:
            start = places[0] if places else 0
        elif len(places) > 1 and words[places[0]] in _LAUNCHERS[program]:
            start = places[1]
    elif program in ("docker", "docker-compose", "podman"):
        places = [index for index in operands(words) if words[index] != "compose"]
        if len(places) > 2 and words[places[0]] in ("exec", "run"):
            start = places[2]
    return start


def name(words: Sequence[str]) -> list[str]:
    """The program and its subcommands, such as `gh pr diff`, from the words after any launcher."""
    program = base(words[0])
    found = [program]
    if program in _SUBCOMMANDS:
        for index in operands(words)[:2]:
            word = words[index]
            if not re.fullmatch(r":?[a-z][\w:-]{0,40}", word):
                break
            found.append(word)
            if program not in _NOUN_THEN_VERB and word not in _GROUPS:
                break
            if word == "api" or (word == "run" and program in ("docker", "go", "golangci-lint")):
                break
    return found


def outline(words: Sequence[str]) -> str:
    """A command with placeholders for all that is particular to one use: `git show <arg> -p`."""
    named = name(words)
    parts = named[:1]
    for word in words[1:]:
        if word in named[1:] or re.fullmatch(r"--?(?:[A-Za-z][\w-]{0,40})?", word):
            parts.append(word)
        elif re.match(r"--?[A-Za-z][\w-]{0,40}=", word):
            parts.append(flag_name(word) + "=<value>")
        else:
            parts.append("<n>" if word.isdigit() else "<arg>")
    return " ".join(parts)
