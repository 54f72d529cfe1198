"""What agents did in a repo, in terms of this checkout's files."""

from collections.abc import Iterable

from msgspec import Struct

from ledger.analysis.protocol import Context
from ledger.projectors.engine.text import one_line
from ledger.projectors.paths import from_repo_root
from ledger.schemas.base import Evidence

CITED_CALLS = 5
QUOTE_CHARS = 200

_CALLS = """
    SELECT ref, coalesce(parent, session_id) AS conversation, action, target, output_chars,
           if($with_output, output, '') AS output, duration_ms, coalesce(head.cwd, call.cwd) AS cwd
    FROM tool_calls AS call JOIN session_heads AS head ON head.id = session_id
    WHERE repo IS NOT DISTINCT FROM $repo AND ({condition})
    ORDER BY call.time DESC, ref
"""


class Call(Struct, frozen=True):
    """A tool call. `cwd` is the folder that its conversation began in."""

    ref: str
    conversation: str
    action: str
    target: str
    output: str
    output_chars: int
    duration_ms: int | None
    cwd: str | None

    def cited(self, words: str) -> Evidence:
        return Evidence(self.ref, one_line(from_repo_root(words, self.cwd), QUOTE_CHARS))


def calls(context: Context, condition: str, *, with_output: bool = False) -> list[Call]:
    """The repo's calls that meet a condition on `tool_calls`, latest first."""
    with context.store.read() as reading:
        query = _CALLS.format(condition=condition)
        return reading.fetch(Call, query, repo=context.repo, with_output=with_output)


def file_of(context: Context, call: Call, named: str) -> str | None:
    """The checkout's file that a call named, though it ran in another clone or a subfolder."""
    named, cwd = named.replace("\\", "/"), (call.cwd or "").replace("\\", "/")
    is_absolute = named.startswith("/") or named[1:3] == ":/"
    whole = named if is_absolute else f"{cwd}/{named.removeprefix('./')}"
    root = f"{context.code.root}/"
    if whole.removeprefix(root) in context.code.tree.files:
        return whole.removeprefix(root)
    if not whole.startswith(f"{cwd}/"):
        return None
    # The top of that clone is the conversation's folder, or one above it.
    parts = whole.split("/")
    tails = ("/".join(parts[start:]) for start in range(1, cwd.count("/") + 2))
    return next((tail for tail in tails if tail in context.code.tree.files), None)


def conversations(found: Iterable[Call]) -> int:
    return len({call.conversation for call in found})
