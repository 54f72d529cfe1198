"""A finding for each changed file, and for each fact or skill that the change touches."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from msgspec import Struct

from ledger.analysis.analyzers.diff.changes import ChangedFile, SymbolChange, read_change
from ledger.analysis.code.checkout import Checkout
from ledger.analysis.protocol import Context, Finding
from ledger.codebase.files import is_test
from ledger.memory.staleness.mentions import Mention, mentions
from ledger.schemas.base import Evidence
from ledger.schemas.skills import SkillStep
from ledger.text.formats import one_line, short

TITLE_CHARS = 100
SYMBOLS_LISTED = 200

_FACTS = """
    SELECT id, text, statement AS ref FROM facts
    WHERE repo = $repo AND status IN ('active', 'draft', 'contested') ORDER BY id
"""
_SKILLS = """
    SELECT skill.id, name AS text, mined.ref, mined.steps, mined.place
    FROM skills AS skill JOIN live.skill_mined AS mined ON mined.skill = skill.id
    WHERE skill.repo = $repo AND skill.status IN ('approved', 'draft')
    QUALIFY row_number() OVER (PARTITION BY skill.id ORDER BY clock DESC, writer DESC, seq DESC) = 1
    ORDER BY skill.id
"""


class _Known(Struct, frozen=True):
    id: str
    text: str
    ref: str
    place: str = ""
    steps: list[SkillStep] = []


def describe_change(context: Context) -> Iterator[Finding]:
    changes = read_change(context.code, context.change)
    with context.store.read() as reading:
        facts = reading.fetch(_Known, _FACTS, repo=context.repo)
        skills = reading.fetch(_Known, _SKILLS, repo=context.repo)
    yield from map(_file, changes)
    for fact in facts:
        yield from _fact(fact, changes, context.code)
    for skill in skills:
        yield from _skill(skill, changes)


def _file(change: ChangedFile) -> Finding:
    size = "binary" if change.binary else f"+{change.added} -{change.removed}"
    origin = f" from `{change.old_path}`" if change.status == "renamed" else ""
    breaks = [
        each.symbol.full_name
        for each in change.symbols
        if each.symbol.public and (each.status == "removed" or each.old_header)
        if not is_test(change.path)
    ]
    return Finding(
        rule=f"file-{change.status}",
        title=f"`{change.path}` {change.status}{origin} ({size})",
        action=f"Check the callers of `{'`, `'.join(breaks[:3])}`." if breaks else "Review it.",
        path=change.path,
        line=change.line,
        observed=tuple(map(_described, change.symbols[:SYMBOLS_LISTED])) or (size,),
        score=change.added + change.removed,
    )


def _described(change: SymbolChange) -> str:
    symbol = change.symbol
    signature = f": {change.old_header} → {symbol.header}" if change.old_header else ""
    return f"{change.status} {symbol.noun} {symbol.full_name}{signature}"


def _fact(fact: _Known, changes: list[ChangedFile], code: Checkout) -> Iterator[Finding]:
    named = mentions(fact.text, str(code.root))
    touched = [
        (change, *hit) for change in changes for m in named for hit in _hits(code, m, change)
    ]
    if touched:
        change, _, is_gone = max(touched, key=lambda touch: touch[2])
        yield Finding(
            rule="touches-fact",
            subject=fact.id,
            title=f"{'Removes' if is_gone else 'Changes'} what a fact names: "
            + one_line(fact.text, TITLE_CHARS),
            action=f"If it no longer holds, `ledger edit {short(fact.id)}` or deprecate it.",
            severity="high" if is_gone else "medium",
            path=change.path,
            line=change.line,
            observed=tuple(dict.fromkeys(what for _, what, _ in touched))[:SYMBOLS_LISTED],
            evidence=(Evidence(fact.ref, fact.text),),
        )


def _hits(code: Checkout, mention: Mention, change: ChangedFile) -> Iterator[tuple[str, bool]]:
    """What the change does to the thing mentioned, and whether that is then gone."""
    if mention.kind == "path" and f"/{change.old_path}".endswith(f"/{mention.name}"):
        yield f"{change.status} {change.old_path}", change.status in ("removed", "renamed")
    elif mention.kind == "path" and change.old_path.startswith(f"{mention.name}/"):
        # A folder changes with every commit, and only its end says anything about a fact.
        if change.status in ("removed", "renamed") and not code.tree.has(mention.name):
            yield f"{change.status} {change.old_path}", True
    elif mention.kind == "symbol":
        for each in change.symbols:
            if each.symbol.name == mention.name:
                yield _described(each), each.status == "removed"


def _skill(skill: _Known, changes: list[ChangedFile]) -> Iterator[Finding]:
    def touching(place: str) -> list[ChangedFile]:
        depth = place.count("/")
        return [c for c in changes if c.path.count("/") == depth and fnmatchcase(c.path, place)]

    if touched := touching(skill.place):
        skipped = [s.place for s in skill.steps if not s.optional and not touching(s.place)]
        done = (f"{change.status} {change.path}" for change in touched[:3])
        yield Finding(
            rule="touches-skill",
            subject=skill.id,
            title=f"Touches the skill: {skill.text}",
            action=f"If this is such a change, it also takes `{'`, `'.join(skipped)}`."
            if skipped
            else f"Compare it with `ledger show {short(skill.id)}`.",
            severity="medium",
            path=touched[0].path,
            line=touched[0].line,
            observed=tuple(done),
            evidence=(Evidence(skill.ref, skill.text),),
        )
