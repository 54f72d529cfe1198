"""Where each agent looks for instructions and skills."""

from collections.abc import Iterable

from msgspec import Struct

from ledger.errors import InvalidInputError


class Target(Struct, frozen=True):
    """`agent` is the name that facts are scoped by. `files` may hold the block, the usual first."""

    name: str
    agent: str
    files: tuple[str, ...]
    skills: str


CLAUDE_RULE = ".claude/rules/ledger.md"
CURSOR_RULE = ".cursor/rules/ledger.mdc"
COPILOT_RULE = ".github/instructions/ledger.instructions.md"
PREAMBLES = {
    CURSOR_RULE: "---\ndescription: Facts and skills of this repository\nalwaysApply: true\n---\n",
    COPILOT_RULE: '---\napplyTo: "**"\n---\n',
}
"""What opens a file that we create."""

CODEX = Target("codex", "codex", ("AGENTS.md", "AGENTS.override.md"), ".agents/skills")
CLAUDE = Target(
    "claude", "claude-code", ("CLAUDE.md", ".claude/CLAUDE.md", CLAUDE_RULE), ".claude/skills"
)
CURSOR = Target("cursor", "cursor", (CURSOR_RULE,), ".cursor/skills")
COPILOT = Target(
    "copilot", "copilot", (".github/copilot-instructions.md", COPILOT_RULE), ".github/skills"
)
TARGETS = (CODEX, CLAUDE, CURSOR, COPILOT)
CHOICES = f"{', '.join(target.name for target in TARGETS)} or all"


def targets_named(names: Iterable[str]) -> list[Target]:
    """Return the targets with these names, which may be `all` or joined by commas."""
    wanted = {part.strip().lower() for name in names for part in name.split(",")}
    known = {"all", *(name for target in TARGETS for name in (target.name, target.agent))}
    if unknown := sorted(wanted - known):
        raise InvalidInputError(f"There is no target {unknown[0]!r}.", f"Choose from {CHOICES}.")
    return [target for target in TARGETS if wanted & {"all", target.name, target.agent}]
