"""What an archive holds, by counting alone. Direct messages appear only in the inventory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import groupby
from typing import get_args

from msgspec import Struct
from msgspec.structs import astuple

from ledger.projectors.archive_themes import distinctive
from ledger.projectors.engine.reader import Reading
from ledger.projectors.engine.view import Item, Selection, View
from ledger.schemas.posts import PostKind
from ledger.text.formats import day
from ledger.text.markdown import literal

ROWS_SHOWN = 20
THEME_CHARS = 1000
UNDATED = "undated"
_PERIODS = ((timedelta(days=45), "%Y-%m-%d"), (timedelta(days=1100), "%Y-%m"))

_WITHIN = """
    ($since::TIMESTAMP IS NULL OR time >= $since) AND ($until::TIMESTAMP IS NULL OR time <= $until)
"""
_DAYS = f"""
    SELECT kind, speaker, count(*) AS items, min(time) AS first, max(time) AS last,
           list(text[:$chars]) FILTER (kind <> 'dm' AND author <> 'assistant') AS texts
    FROM study_items WHERE {_WITHIN}
    GROUP BY kind, speaker, time::DATE
"""
_POSTS = f"""
    WITH public AS (
        FROM posts WHERE kind <> 'dm' AND {_WITHIN}
    ), files AS (
        FROM media WHERE post_source_id IN (SELECT source_id FROM public)
    )
"""
_FILES = """
    SELECT kind || ' file' AS kind, count(*) AS items, min(time) AS first, max(time) AS last
    FROM files GROUP BY kind
"""
_PEOPLE = """
    SELECT min(name) AS name, count(DISTINCT id) AS items,
           count(DISTINCT id) FILTER (how = 'reply') AS replies,
           count(DISTINCT id) FILTER (how = 'mention') AS mentions,
           count(DISTINCT id) FILTER (how = 'share') AS shared
    FROM (
        SELECT id, '@' || reply_to_author AS name, 'reply' AS how FROM public WHERE own
        UNION ALL SELECT id, '@' || unnest(mentions), 'mention' FROM public WHERE own
        UNION ALL SELECT id, '@' || author, 'share' FROM public WHERE NOT own
    )
    -- The owner is known by the profile, and under any earlier name by their threads.
    WHERE lower(name) NOT IN (
        SELECT '@' || lower(author) FROM posts WHERE kind = 'profile' AND author IS NOT NULL
        UNION ALL
        SELECT '@' || lower(reply_to_author) FROM posts
        WHERE reply_to_author IS NOT NULL AND reply_to IN (SELECT source_id FROM posts WHERE own)
    ) AND name IS NOT NULL
    GROUP BY lower(name) ORDER BY items DESC, name LIMIT $limit
"""
_HASHTAGS = """
    , tagged AS (
        SELECT DISTINCT id, source_id, own, time, lower(tag) AS tag
        FROM (SELECT *, unnest(hashtags) AS tag FROM public WHERE replaced_by IS NULL)
    ), attached AS (
        SELECT post_source_id AS source_id, count(*) FILTER (kind = 'image') AS images,
               count(*) FILTER (kind = 'video') AS videos
        FROM files GROUP BY 1
    ), wanted AS (
        SELECT lower(unnest($tags::VARCHAR[])) AS tag
        UNION SELECT tag FROM tagged WHERE len($tags::VARCHAR[]) = 0
    )
    SELECT tag, count(id) AS posts, count(*) FILTER (own) AS own_posts,
           count(images) AS posts_with_media, coalesce(sum(images), 0) AS images,
           coalesce(sum(videos), 0) AS videos, min(time) AS first, max(time) AS last
    FROM wanted LEFT JOIN tagged USING (tag) LEFT JOIN attached USING (source_id)
    GROUP BY tag ORDER BY posts DESC, tag LIMIT $limit
"""


class Holding(Struct, frozen=True):
    kind: str
    items: int
    first: datetime | None
    last: datetime | None


class Period(Struct, frozen=True):
    period: str
    items: int
    kinds: dict[str, int]
    themes: list[str]


class Contact(Struct, frozen=True):
    """`shared` counts their posts that the owner passed on, and `turns` what they said in chats."""

    name: str
    items: int
    replies: int = 0
    mentions: int = 0
    shared: int = 0
    turns: int = 0


class HashtagUse(Struct, frozen=True):
    tag: str
    posts: int
    own_posts: int
    posts_with_media: int
    images: int
    videos: int
    first: datetime | None
    last: datetime | None


class ArchiveSummary(Struct, frozen=True):
    inventory: list[Holding]
    activity: list[Period]
    people: list[Contact]
    hashtags: list[HashtagUse]


class _Day(Holding, frozen=True):
    """What one speaker, or all who have no name, wrote of one kind on one day."""

    speaker: str | None
    texts: list[str] | None


def load(reading: Reading, selection: Selection) -> ArchiveSummary:
    """`selection.name` lists the hashtags to measure. Without it, the most used are."""
    tags = (selection.name or "").replace(",", " ").replace("#", " ").split()
    limit = selection.limit or ROWS_SHOWN
    given: dict[str, object] = {"since": selection.since, "until": selection.until}
    days = reading.fetch(_Day, _DAYS, chars=THEME_CHARS, **given)
    inventory, people, hashtags = _inventory(days), _speakers(days), []
    if tags or any(held.kind in get_args(PostKind) for held in inventory):
        inventory += reading.fetch(Holding, _POSTS + _FILES, **given)
        people += reading.fetch(Contact, _POSTS + _PEOPLE, limit=limit, **given)
        most = len(tags) or limit
        hashtags = reading.fetch(HashtagUse, _POSTS + _HASHTAGS, tags=tags, limit=most, **given)
    return ArchiveSummary(
        sorted(inventory, key=lambda held: (-held.items, held.kind)),
        _activity([each for each in days if each.kind not in ("dm", "profile")]),
        sorted(people, key=lambda person: (-person.items, person.name))[:limit],
        hashtags,
    )


def _inventory(days: list[_Day]) -> list[Holding]:
    return [
        Holding(kind, _total(own), *_span(own))
        for kind, own in _grouped(days, lambda each: each.kind).items()
    ]


def _speakers(days: list[_Day]) -> list[Contact]:
    by_name = _grouped(days, lambda each: (each.speaker or "").lower())
    return [
        Contact(min(each.speaker or "" for each in own), _total(own), turns=_total(own))
        for name, own in by_name.items()
        if name
    ]


def _activity(days: list[_Day]) -> list[Period]:
    first, last = _span(days)
    span = last - first if first and last else timedelta()
    format = next((format for most, format in _PERIODS if span <= most), "%Y")
    periods = _grouped(days, lambda each: f"{each.first:{format}}" if each.first else UNDATED)
    themes = distinctive(
        {
            period: [text for each in own for text in each.texts or ()]
            for period, own in periods.items()
            if period != UNDATED
        }
    )
    return [
        Period(
            period,
            _total(own),
            {held.kind: held.items for held in _inventory(own)},
            themes.get(period, []),
        )
        for period, own in periods.items()
    ]


def _grouped(days: list[_Day], key: Callable[[_Day], str]) -> dict[str, list[_Day]]:
    return {name: list(own) for name, own in groupby(sorted(days, key=key), key)}


def _total(days: list[_Day]) -> int:
    return sum(each.items for each in days)


def _span(days: list[_Day]) -> tuple[datetime | None, datetime | None]:
    times = [time for each in days for time in (each.first, each.last) if time]
    return min(times, default=None), max(times, default=None)


def media_manifest(reading: Reading) -> list[dict[str, object]]:
    """The files of the posts, which stay where they are."""
    query = "SELECT path, kind, time, post_source_id AS post, text, hashtags FROM files"
    return reading.rows(f"{_POSTS} {query} ORDER BY time, path", since=None, until=None)


def render(archive: ArchiveSummary) -> str:
    """Format the archive's tables as text."""
    if not archive.inventory:
        return "There are no posts, conversations or notes to count. See `ledger ingest --help`."
    tables: dict[str, Sequence[Struct]] = {
        "Inventory": archive.inventory,
        "Activity and distinctive themes": archive.activity,
        "People": archive.people,
        "Hashtags and media": archive.hashtags,
    }
    parts = [f"## {title}\n\n{_table(rows)}" for title, rows in tables.items() if rows]
    return "\n\n".join(["# Archive", *parts])


def _table(rows: Sequence[Struct]) -> str:
    header = [name.replace("_", " ").capitalize() for name in rows[0].__struct_fields__]
    lines: list[Iterable[str]] = [header, ["---"] * len(header)]
    lines += [map(_cell, astuple(row)) for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(value: object) -> str:
    match value:
        case int():
            return f"{value:,}"
        case datetime():
            return day(value)
        case dict():
            return ", ".join(f"{kind} {count:,}" for kind, count in value.items())
        case list():
            return ", ".join(value)
    return literal(str(value or ""))


def _items(archive: ArchiveSummary) -> Iterator[Item]:
    counts = [(held.kind, held.items) for held in archive.inventory]
    counts += [(period.period, period.items) for period in archive.activity]
    counts += [(person.name, person.items) for person in archive.people]
    counts += [(f"#{tag.tag}", tag.posts) for tag in archive.hashtags]
    return (Item(name, f"{name}: {count:,}") for name, count in counts)


VIEW = View(
    "An archive's inventory, activity, people, themes and hashtags",
    load,
    render,
    _items,
    {"markdown": render},
    takes=("name", "since", "until", "limit"),
)
