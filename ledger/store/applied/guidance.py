"""What may be published for a repo, and its wording. Stored text stays text in every file."""

import re
import unicodedata
from pathlib import Path

import msgspec
from msgspec import Struct

from ledger.home import Home
from ledger.log.secrets.values import MARKER_START
from ledger.projectors import bootstrap, briefing
from ledger.projectors.briefing import BriefMaterial, BriefSnapshot
from ledger.projectors.engine.reader import Reading
from ledger.projectors.engine.view import Selection
from ledger.projectors.paths import names_a_home
from ledger.projectors.skills import Skill, listed, pitfalls_of
from ledger.store.applied.authorship import Author
from ledger.store.applied.blocks import inline, visible
from ledger.store.applied.targets import TARGETS
from ledger.text.formats import counted, one_line

MAX_FACT_BYTES = 16_000
"""Half of what Codex reads of `AGENTS.md`."""
MAX_NAME_CHARS = 64
MAX_DESCRIPTION_CHARS = 1_024
LISTED_CHARS = 200

_HEADINGS = bootstrap.HEADINGS | {"instruction": "Standing instructions"}
_NEVER_PUBLISHED_WORDS = """
    SELECT id FROM facts
    WHERE subject ^@ 'said:' AND origin <> 'person' AND verdict IS DISTINCT FROM 'approved'
    EXCEPT SELECT id FROM (SELECT id, unnest(aliases) AS alias FROM facts)
    WHERE alias IN (SELECT unnest(facts) FROM history.memory_applied)
"""
_OWNER = re.compile(
    rb'\A(?:\xef\xbb\xbf)?---\r?\n(?:(?!---).*\n)*?  ledger-skill: "(.+)"\r?\n'
    rb'(?:  ledger-author: "(.+)"\r?\n)?'
)


class PublishedFact(Struct, frozen=True):
    """`text` is as it stands in a file."""

    id: str
    text: str
    section: str


class PublishedSkill(Struct, frozen=True):
    id: str
    name: str
    description: str
    body: str
    hits: int
    trials: int
    commits: list[str]
    pitfalls: list[str]


class Guidance(Struct, frozen=True):
    """`facts` has what each agent gets, best first, and under None what all of them get."""

    facts: dict[str | None, list[PublishedFact]]
    skills: list[PublishedSkill]
    author: Author
    private: int
    drafts: int


def gather(
    home: Home, reading: Reading, repo: str, root: Path, *, unasked: bool = False
) -> Guidance:
    """The facts are those that the brief chooses, had it only this repo's to choose from.

    Words typed to an agent were not written for the team, so they are not published `unasked`.
    """
    stored = briefing.SNAPSHOT.load(home, reading.stamp) or briefing.gather(reading)
    withheld = set(reading.column(_NEVER_PUBLISHED_WORDS) if unasked else ())
    candidates = [fact for fact in stored.material(repo).candidates if fact.id not in withheld]
    own = BriefSnapshot({}, {repo: msgspec.Raw(msgspec.json.encode(BriefMaterial(candidates)))})
    texts = {fact.id: fact.text.replace(f"{root}/", "") for fact in candidates}
    ranks = {id: rank for rank, id in enumerate(texts)}
    facts, private = {}, set()
    for agent in (None, *(target.agent for target in TARGETS)):
        lines = bootstrap.compose(own, Selection(repo=repo, agent=agent, max_tokens=2**31)).lines
        private |= {line.id for line in lines if _is_private(texts[line.id])}
        facts[agent] = [
            PublishedFact(line.id, inline(texts[line.id]), line.section)
            for line in sorted(lines, key=lambda line: ranks[line.id])
            if line.id not in private
        ]
    skills = listed(reading, Selection(repo=repo))
    return Guidance(
        facts,
        _published(reading, repo, [skill for skill in skills if skill.offered]),
        Author(reading, repo),
        private=len(private),
        drafts=sum(skill.status == "draft" for skill in skills),
    )


def _published(reading: Reading, repo: str, skills: list[Skill]) -> list[PublishedSkill]:
    """A skill's approval does not cover its pitfalls: each needs its own."""
    lessons = pitfalls_of(reading, repo, skills) if skills else {}
    published = []
    for s in sorted(skills, key=lambda skill: (skill.name, skill.id)):
        approved = (
            it.text
            for it in lessons.get(s.id, [])
            if it.row.verdict == "approved" and it.row.status == "active"
        )
        pitfalls = sorted(text for text in approved if not _is_private(text))
        published.append(
            PublishedSkill(
                s.id, s.name, s.description, s.body, s.hits, s.trials, s.commits, pitfalls
            )
        )
    return published


def _is_private(text: str) -> bool:
    """It held a secret or a private span, or it names someone's home folder."""
    return MARKER_START in text or names_a_home(text)


def fitting(facts: list[PublishedFact], room_bytes: int) -> list[PublishedFact]:
    chosen: list[PublishedFact] = []
    for fact in facts:
        is_first = all(other.section != fact.section for other in chosen)
        heading = f"\r\n## {_HEADINGS[fact.section]}\r\n\r\n" if is_first else ""
        if (size := len(f"{heading}- {fact.text}\r\n".encode())) <= room_bytes:
            chosen.append(fact)
            room_bytes -= size
    return chosen


def skill_item(skill: PublishedSkill, link: str) -> str:
    return f"`{link}`: {inline(one_line(skill.description, LISTED_CHARS))}"


def markdown(facts: list[PublishedFact], skill_items: list[str]) -> str:
    """In the order of the alphabet, so that a change of rank is no change to the file."""
    sections = {
        heading: sorted(fact.text for fact in facts if fact.section == section)
        for section, heading in _HEADINGS.items()
    }
    return "\n\n".join(
        f"## {heading}\n\n" + "\n".join(f"- {item}" for item in items)
        for heading, items in (sections | {"Skills": skill_items}).items()
        if items
    )


def folder_names(skill: PublishedSkill) -> tuple[str, str]:
    """The name that the Agent Skills format allows, and another for when that one is taken."""

    def slug(text: str, max_chars: int) -> str:
        plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
        return "-".join(re.findall(r"[a-z0-9]+", plain))[:max_chars].rstrip("-") or "skill"

    suffix = slug(skill.id, 8)
    return slug(skill.name, MAX_NAME_CHARS), f"{slug(skill.name, MAX_NAME_CHARS - 9)}-{suffix}"


def skill_file(skill: PublishedSkill, name: str, author: str) -> bytes:
    def quoted(text: str) -> str:  # A JSON string is a YAML string.
        return msgspec.json.encode(text).decode()

    description = one_line(visible(skill.description), MAX_DESCRIPTION_CHARS) or name
    evidence = []
    if skill.trials:
        evidence.append(f"{skill.hits} of {counted(skill.trials, 'later commit')} followed this.")
    if skill.commits:
        evidence.append(f"Mined from {', '.join(skill.commits)}.")
    parts = [f"# {skill.name}", skill.description, skill.body.strip()]
    if skill.pitfalls:
        parts += ["## Pitfalls", "\n".join(f"- {inline(text)}" for text in skill.pitfalls)]
    parts.append(" ".join(evidence))
    # Claude Code runs !`command` and a fence that opens with ```! when it loads a skill.
    body = re.sub("```!+", "```", visible("\n\n".join(filter(None, parts))).replace("!`", "! `"))
    return (
        f"---\nname: {quoted(name)}\ndescription: {quoted(description)}\n"
        f"metadata:\n  ledger-skill: {quoted(skill.id)}\n"
        f"  ledger-author: {quoted(author)}\n---\n"
        "<!-- Written by `ledger apply`. Change it with `ledger edit`. -->\n\n"
        f"{body}\n"
    ).encode()


def skill_in(content: bytes) -> tuple[str, str]:
    """The id of the skill in a `SKILL.md` and its author, each empty if it is not there."""
    found = _OWNER.match(content)
    id, author = (
        part.decode(errors="replace") for part in (found.groups(b"") if found else (b"", b""))
    )
    return id, author
