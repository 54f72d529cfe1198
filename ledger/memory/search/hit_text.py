"""Hits as people and agents read them."""

from collections.abc import Callable, Iterator

from ledger.memory.search.hits import Hit
from ledger.projectors.work import FATES
from ledger.text.formats import day, one_line, short

LABEL_CHARS = 60
REPLACEMENT_CHARS = 300

Style = Callable[[str, str], str]
"""Dresses a piece of text in its part: `id`, `about`, `warning`, `match` or `text`."""


def render(hits: list[Hit], style: Style = lambda text, _: text) -> str:
    """Format hits as text, each a heading and an excerpt. `style` may add colour."""
    return "\n\n".join("\n  ".join(_lines(hit, style)) for hit in hits)


def _lines(hit: Hit, style: Style) -> Iterator[str]:
    yield _heading(hit, style)
    yield _excerpt(hit, style)
    if later := hit.replacement:
        label = style(f"Later ({short(later.id)}):", "warning")
        yield f"{label} {style(one_line(later.text, REPLACEMENT_CHARS), 'text')}"


def _heading(hit: Hit, style: Style) -> str:
    kind = hit.role or hit.kind.replace("_", " ")
    title = hit.title
    if hit.kind in ("tool_call", "error") and hit.excerpt.startswith("…"):
        title = hit.text.partition("\n")[0]  # The call itself, which the excerpt has left out.
    parts = (hit.source, hit.name, hit.repo_name, title)
    if hit.lesson:
        kind = f"lesson ({hit.lesson}), said by the {hit.role}"
        parts = (None, None, hit.repo_name, None)
    about = [one_line(part, LABEL_CHARS) for part in parts if part]
    warnings = [hit.changed, hit.fate and f"session: {FATES[hit.fate]}"]
    if hit.superseded_by:
        warnings.append(f"superseded by {short(hit.superseded_by)}")
    elif hit.status not in ("active", "noted"):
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
