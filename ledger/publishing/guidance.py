"""What may be published for a repo, and its wording. Stored text stays text in every file."""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ledger.log.secret_values import MARKER_START
from ledger.projectors.engine.reading import Reading
from ledger.projectors.engine.text import counted, one_line
from ledger.projectors.paths import names_a_home

MAX_FACT_BYTES = 16_000
"""Half of what Codex reads of `AGENTS.md`."""
MAX_NAME_CHARS = 64
MAX_DESCRIPTION_CHARS = 1_024
LISTED_CHARS = 200

_HEADINGS = {
    "fact": "Facts",
    "pattern": "Patterns",
    "pitfall": "Pitfalls",
    "tool-quirk": "Tool quirks",
    "question": "Open questions",
}
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")
_OWNER = re.compile(rb'\A(?:\xef\xbb\xbf)?---\r?\n(?:(?!---).*\n)*?  ledger-skill: "(.+)"\r?\n')


class Fact(Struct, frozen=True):
    id: str
    text: str
    category: str
    agent: str | None


class Skill(Struct, frozen=True):
    id: str
    name: str
    description: str
    body: str
    hits: int
    trials: int
    commits: list[str]


class Guidance(Struct, frozen=True):
    """`known_skills` has every skill that this ledger ever mined, whatever became of it."""

    facts: list[Fact]
    skills: list[Skill]
    known_skills: set[str]
    private: int
    omitted: int
    drafts: int


def gather(reading: Reading, repo: str | None, root: Path) -> Guidance:
    active = reading.fetch(
        Fact,
        """SELECT id, text, category, agent FROM facts
           WHERE repo = $repo AND status = 'active' AND freshness IS DISTINCT FROM 'stale'
           ORDER BY confidence DESC, weight DESC, id""",
        repo=repo,
    )
    relative = (replace(fact, text=fact.text.replace(f"{root}/", "")) for fact in active)
    public = [fact for fact in relative if not _is_private(fact.text)]
    facts, room = [], MAX_FACT_BYTES
    for fact in public:
        if (size := len(fact.text.encode()) + len("- \n")) <= room:
            facts.append(fact)
            room -= size
    rows = reading.rows("FROM skills WHERE repo = $repo ORDER BY name, id", repo=repo)
    return Guidance(
        sorted(facts, key=lambda fact: fact.text),
        [msgspec.convert(row, Skill) for row in rows if row["offered"]],
        set(reading.column("SELECT skill FROM history.skill_mined")),
        private=len(active) - len(public),
        omitted=len(public) - len(facts),
        drafts=sum(row["status"] == "draft" for row in rows),
    )


def _is_private(text: str) -> bool:
    """It held a secret or a private span, or it names someone's home folder."""
    return MARKER_START in text or names_a_home(text)


def block(guidance: Guidance, agent: str | None, links: Mapping[str, str]) -> str:
    """`links` says, by a skill's id, how to refer to it."""
    lines = ["<!-- Written by `ledger apply`. Changes between the markers are overwritten. -->"]
    for category, heading in _HEADINGS.items():
        facts = [f for f in guidance.facts if f.category == category and f.agent in (None, agent)]
        if facts:
            lines += ["", f"## {heading}", "", *(f"- {_inline(fact.text)}" for fact in facts)]
    if guidance.skills:
        lines += ["", "## Skills", ""]
        for skill in guidance.skills:
            lines.append(
                f"- {links[skill.id]}: {_inline(one_line(skill.description, LISTED_CHARS))}"
            )
    return "\n".join(lines) + "\n"


def folder_names(skill: Skill) -> tuple[str, str]:
    """The name that the Agent Skills format allows, and another for when that one is taken."""

    def slug(text: str, max_chars: int) -> str:
        plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
        return "-".join(re.findall(r"[a-z0-9]+", plain))[:max_chars].rstrip("-") or "skill"

    suffix = slug(skill.id, 8)
    return slug(skill.name, MAX_NAME_CHARS), f"{slug(skill.name, MAX_NAME_CHARS - 9)}-{suffix}"


def skill_file(skill: Skill, name: str) -> bytes:
    def quoted(text: str) -> str:  # A JSON string is a YAML string.
        return msgspec.json.encode(text).decode()

    description = one_line(_visible(skill.description), MAX_DESCRIPTION_CHARS) or name
    evidence = []
    if skill.trials:
        evidence.append(f"{skill.hits} of {counted(skill.trials, 'later commit')} followed this.")
    if skill.commits:
        evidence.append(f"Mined from {', '.join(skill.commits)}.")
    parts = [f"# {skill.name}", skill.description, skill.body.strip(), " ".join(evidence)]
    # Claude Code runs !`command` and a fence that opens with ```! when it loads a skill.
    body = re.sub("```!+", "```", _visible("\n\n".join(filter(None, parts))).replace("!`", "! `"))
    return (
        f"---\nname: {quoted(name)}\ndescription: {quoted(description)}\n"
        f"metadata:\n  ledger-skill: {quoted(skill.id)}\n---\n"
        "<!-- Written by `ledger apply`. Change it with `ledger edit`. -->\n\n"
        f"{body}\n"
    ).encode()


def skill_in(content: bytes) -> str | None:
    """The id of the skill that a `SKILL.md` was written from, if ledger wrote it."""
    found = _OWNER.match(content)
    return found[1].decode(errors="replace") if found else None


def _visible(text: str) -> str:
    return _UNSEEN.sub("", text)


def _inline(text: str) -> str:
    """One line that opens no comment, closes no block, and imports no file as `@path` would."""
    text = one_line(_visible(text)).replace("<!--", "&lt;!--").replace("-->", "--&gt;")
    return re.sub(r"(`+)[^`]+\1|(?<!\S)(@[^\s`]+)", lambda m: f"`{m[2]}`" if m[2] else m[0], text)
