"""The views' texts as the index takes them. DuckDB does what it can, in bulk and off the GIL."""

from collections.abc import Iterator

from tantivy import Document

from ledger.projectors.engine.reader import Reading
from ledger.projectors.search import words
from ledger.projectors.search.index import (
    ASKS,
    BY_PERSON,
    CALL_BIT,
    CLASSES,
    IN_REPO,
    LENGTH_SHIFT,
    TAG_SPACE,
    TURN_BITS,
    IndexEntry,
)

FETCH_ROWS = 1024
SLICE_BYTES = 32_000_000
MAX_SLICES = 64
"""That many hold 2,048 events of the greatest size."""
DERIVED = ""
"""The one bucket of all that is derived, which any event can change."""

Row = tuple[int, int, str, list[str], str | None, str, int, int | None, bytes]
"""A digest and a place, which tell whether the index has the rest already."""

_RAW = """
    SELECT *, 'raw' AS layer
    FROM (FROM search_turns($buckets) UNION ALL BY NAME FROM search_records($buckets))
"""
_DERIVED = f"SELECT *, '{DERIVED}' AS bucket FROM searchable_items"
_ALL_COLUMNS = f"""
    SELECT {", ".join(f"NULL AS {name}" for name in IndexEntry.__struct_fields__)},
           NULL AS agent, NULL AS edits, NULL AS shared, NULL AS context,
           NULL::UBIGINT AS thread, NULL::BIGINT AS turn
    LIMIT 0
"""
_STORED = ", ".join(
    "strftime(time, '%Y-%m-%dT%H:%M:%S.%fZ')" if name == "time" else name
    for name in IndexEntry.__struct_fields__
)
_COLUMNS = rf"""
    CASE
        WHEN thread IS NULL THEN hash(kind, id, text) >> 1
        ELSE (thread >> {TURN_BITS + 1} << {TURN_BITS})
             + (turn + if(kind = 'message', 0, {CALL_BIT}))::UBIGINT
    END AS place,
    -- Many a text is ASCII but for the mark of a cut, and ASCII needs no normalising.
    concat_ws(' ', title, text).replace('…', '...') AS words,
    regexp_extract_all(words, '{words.IDENTIFIER}') AS identifiers,
    context,
    concat_ws(
        chr(0), 'bucket:' || bucket, 'kind:' || kind,
        'layer:' || lower(coalesce(layer, 'derived')),
        'repo:' || coalesce(repo, if(kind = 'fact', '', NULL)), 'agent:' || lower(agent),
        'source:' || lower(source), 'name:' || lower(split_part(name, ' ', 1)),
        if(shared, 'shared:yes', NULL),
        if(edits, 'edits:' || path, NULL),
        if(bucket = '{DERIVED}' OR kind = 'message', 'id:' || id, NULL),
        if(status = 'superseded', 'reversed:', NULL)
            || array_to_string(quotes, chr(0) || 'reversed:')
    ).regexp_replace('\s', '{TAG_SPACE}', 'g').replace(chr(0), ' ') AS tags,
    (length(text) << {LENGTH_SHIFT}) + if(contains(text[-80:], '?'), {ASKS}, 0)
    + if(role IN ('user', 'person'), {BY_PERSON}, 0) + if(repo IS NULL, 0, {IN_REPO}) + CASE
        WHEN kind = 'message' THEN {CLASSES.index("message")}
        WHEN kind = 'tool_call' THEN {CLASSES.index("tool_call")}
        WHEN kind = 'error' THEN {CLASSES.index("error")}
        WHEN bucket <> '{DERIVED}' THEN {CLASSES.index("record")}
        WHEN status IN ('draft', 'deprecated') THEN {CLASSES.index("doubtful")}
        WHEN lesson IS NOT NULL THEN {CLASSES.index("lesson")}
        ELSE {CLASSES.index("derived")}
    END AS shape,
    epoch_ms(time) AS time_ms,
    encode(json_array({_STORED})) AS entry
"""


def raw(reading: Reading, buckets: list[str]) -> Iterator[list[Row]]:
    """DuckDB copies 2,048 texts at a time, however long. So long ones are taken in slices."""
    [long_bytes] = reading.column("SELECT long_bytes FROM progress")
    slices = min(1 + long_bytes // SLICE_BYTES, MAX_SLICES)
    for number in range(slices):
        yield from _rows(reading, f"{_RAW} WHERE hash(id) % {slices} = {number}", buckets=buckets)


def derived(reading: Reading) -> Iterator[list[Row]]:
    return _rows(reading, _DERIVED)


def document(row: Row) -> Document:
    digest, place, text, identifiers, context, tags, shape, time_ms, entry = row
    made = Document()
    made.add_text("words", words.spaced(text))
    if identifiers:
        made.add_text("words", " ".join(map(words.parts, identifiers)))
    if context:
        made.add_text("context", words.spaced(context))
    made.add_text("tags", tags)
    if spellings := words.spellings(text):
        made.add_text("tags", " ".join(f"word:{spelling}" for spelling in spellings))
    made.add_unsigned("place", place)
    made.add_unsigned("digest", digest)
    made.add_unsigned("shape", shape)
    if time_ms is not None:
        made.add_integer("time", time_ms)
    made.add_bytes("entry", entry)
    return made


def _rows(reading: Reading, source: str, **parameters: object) -> Iterator[list[Row]]:
    result = reading.connection.execute(
        f"""SELECT hash(place, context, tags, entry) >> 1, * FROM (
                SELECT {_COLUMNS} FROM ({source} UNION ALL BY NAME ({_ALL_COLUMNS}))
                WHERE text <> ''
            )""",
        parameters,
    )
    while rows := result.fetchmany(FETCH_ROWS):
        yield rows
