"""Hits as people and agents read them."""

from collections.abc import Callable

from ledger.memory.search.hits import Hit
from ledger.text.formats import day, one_line, short

LABEL_CHARS = 60

Style = Callable[[str, str], str]
"""Dresses a piece of text in its part: `id`, `about`, `warning`, `match` or `text`."""


def render(hits: list[Hit], style: Style = lambda text, _: text) -> str:
    """Format hits as text, each a heading and an excerpt. `style` may add colour."""
    return "\n\n".join(f"{_heading(hit, style)}\n  {_excerpt(hit, style)}" for hit in hits)


def _heading(hit: Hit, style: Style) -> str:
    kind = hit.role or hit.kind.replace("_", " ")
    title = hit.title
    if hit.kind in ("tool_call", "error") and hit.excerpt.startswith("…"):
        title = hit.text.partition("\n")[0]  # The call itself, which the excerpt has left out.
    parts = (hit.source, hit.name, hit.repo_name, title)
    about = [one_line(part, LABEL_CHARS) for part in parts if part]
    warnings = [hit.changed]
    if hit.superseded_by:
        warnings.append(f"superseded by {short(hit.superseded_by)}")
    elif hit.status != "active":
        warnings.append(hit.status)
    if hit.supersedes:
        warnings.append(f"supersedes {short(hit.supersedes)}")
    return "  ".join(
        [
            style(short(hit.id), "id"),
            style(f"{day(hit.time)}  {' · '.join([kind, *about])}", "about"),
            *(style(f"[{warning}]", "warning") for warning in warnings if warning),
        ]
    )


def _excerpt(hit: Hit, style: Style) -> str:
    pieces, done = [], 0
    for start, end in hit.highlights:
        pieces += [style(hit.excerpt[done:start], "text"), style(hit.excerpt[start:end], "match")]
        done = end
    return "".join([*pieces, style(hit.excerpt[done:], "text")])
