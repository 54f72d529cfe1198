"""The replies that a local model is held to. It can write only the ids that it was shown."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from msgspec import Meta, defstruct

from ledger.pipeline.study.batch_context import StudyBatch
from ledger.schemas.studies import Phase

TOKENS_PER_STATEMENT = 180


def reply_type(briefing: StudyBatch, edits: int, chars: int) -> Any:
    """A submission of at most `edits`, each with quotes, and notes of at most `chars`."""
    quote = Annotated[str, Meta(min_length=3, max_length=100)]
    cited = defstruct("cited", [("id", _one_of(i.id for i in briefing.items)), ("quote", quote)])
    evidence, reason = ("evidence", _some(cited, 1, 3)), ("reason", _text(200))
    section, theme = ("section", _one_of(briefing.sections)), ("theme", _text(40))
    rank = ("rank", Annotated[int, Meta(ge=1, le=99)] | None, None)
    kinds = _edit("add", evidence, ("text", _text(300)), section, theme, rank)
    if briefing.understanding:
        claim = ("claim", _one_of(known.id for known in briefing.understanding))
        kinds |= _edit("confirm", claim, evidence) | _edit("contradict", claim, evidence, reason)
        kinds |= _edit("revise", claim, evidence, reason, ("text", _text(300)))
        kinds |= _edit("retire", claim, reason) | _edit("restructure", claim, section, theme, rank)
    fields = {
        "assessment": _text(chars // 2),
        "edits": _some(kinds, 0, edits),
        "notes": _text(chars),
        "reflection": _text(chars // 2),
        "next_focus": _text(chars // 2),
        "phase": Phase,
        "confidence": float,
    }
    return defstruct("reply", list(fields.items()))


def draft_type(claims: list[str], max_tokens: int) -> Any:
    """A synthesis that fits a reply of `max_tokens`."""
    fields = [
        ("claims", _some(_one_of(claims), 1, 4)),
        ("heading", _text(40)),
        ("text", _text(320)),
    ]
    most = max(1, max_tokens // TOKENS_PER_STATEMENT)
    return defstruct("draft", [("statements", _some(defstruct("said", fields), 1, most))])


def _text(max_chars: int) -> Any:
    return Annotated[str, Meta(max_length=max_chars)]


def _some(kind: Any, least: int, most: int) -> Any:
    return Annotated[list[kind], Meta(min_length=least, max_length=most)]


def _one_of(values: Iterable[str]) -> Any:
    return Literal[tuple(values)]


def _edit(op: str, *fields: Any) -> Any:
    return defstruct(op, fields, tag_field="op", tag=op)
