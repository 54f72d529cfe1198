"""The other events that hold what an erased event held."""

from msgspec.structs import replace

from ledger.memory.audit.targets import Targets, place_columns
from ledger.projectors.engine.reader import EventRow, Reading
from ledger.schemas.documents import DocumentRecorded
from ledger.schemas.history import key_digest
from ledger.sources.keys import words_key
from ledger.sources.records import Turn

MIN_CONTAINED_CHARS = 12
"""A shorter message, such as "continue", stands inside many others by chance."""

_SAME_WORDS = """
    SELECT writer, seq FROM history.all_events AS copy
    SEMI JOIN (FROM history.all_events SEMI JOIN targets USING (writer, seq)) AS erased
    ON copy.text = erased.text AND copy.type = erased.type
       AND copy.session IS NOT DISTINCT FROM erased.session
       AND copy.repo IS NOT DISTINCT FROM erased.repo
    WHERE item IS NULL
"""
# The archive keeps a message as the host sent it: in pages, and with all that the host added.
_ARCHIVED_MESSAGES = f"""
    SELECT writer, seq FROM history.context_archived SEMI JOIN (
        SELECT archive
        FROM (
            SELECT archive, session, role, string_agg(text, '' ORDER BY page) AS whole
            FROM history.context_archived ANTI JOIN targets USING (writer, seq)
            WHERE tool = '' GROUP BY archive, session, role
        ) AS copy
        JOIN (FROM history.message_recorded SEMI JOIN targets USING (writer, seq)) AS erased
        ON copy.session = erased.session
           AND (copy.role = 'assistant') = (erased.role = 'assistant')
        WHERE if(length(text) < {MIN_CONTAINED_CHARS}, whole = text, contains(whole, text))
    ) USING (archive)
"""
_MEDIA_OF_POSTS = """
    SELECT writer, seq FROM history.media_recorded
    WHERE (source, post) IN (
        SELECT (source, source_id) FROM history.post_recorded SEMI JOIN targets USING (writer, seq)
    )
"""
# Events with an `item` field, such as decisions, speak of an item that other events made. They go
# when the last of those goes, or when they repeat words that now stand nowhere else.
_ABOUT_ERASED_ITEMS = f"""
    WITH items AS (
        -- A fact may have had another id when the event was made.
        SELECT coalesce(merged.fact, item) AS item, event, {place_columns("event")}
        FROM item_events LEFT JOIN fact_aliases AS merged ON merged.alias = item
    ), touched AS MATERIALIZED (
        FROM items WHERE item IN (SELECT item FROM items WHERE event IN (SELECT id FROM targets))
    ), members AS (
        SELECT touched.item, event, text, body.item IS NULL AS makes,
               event IN (SELECT id FROM targets) AS erased
        FROM touched
        JOIN (FROM history.all_events SEMI JOIN touched USING (writer, seq)) AS body
        USING (writer, seq)
    )
    SELECT event FROM members
    QUALIFY bool_and(erased) FILTER (makes) OVER (PARTITION BY item)
         OR bool_and(erased) FILTER (makes) OVER (PARTITION BY item, text) AND text IS NOT NULL
"""
# The turns that a fact quotes, and whatever else says it word for word where it applied.
_WORDS_OF_FACTS = f"""
    WITH erased AS (
        SELECT evidence, known.repo, lower(rtrim(text, '.')) AS words
        FROM history.fact_stated AS fact SEMI JOIN targets USING (writer, seq)
        LEFT JOIN repo_names AS known ON alias = fact.repo
    ), texts AS (
        SELECT id, text, repo FROM observations
        UNION ALL SELECT id, text, repo FROM live.explanation_recorded
        UNION ALL SELECT id, unnest([text, title]), NULL FROM live.document_recorded
        UNION ALL
        SELECT said.id, text, repo FROM (
            SELECT id, session, text FROM live.message_recorded
            UNION ALL SELECT id, session, output FROM live.tool_called
            UNION ALL SELECT id, session, input || target FROM live.tool_called
            UNION ALL SELECT id, session, text FROM live.context_archived
            UNION ALL SELECT id, session, title FROM live.session_recorded
        ) AS said
        LEFT JOIN (SELECT DISTINCT id AS session, repo FROM session_heads) USING (session)
    )
    SELECT id FROM known_events
    WHERE (session IS NOT NULL OR type = 'explanation.recorded') AND ref IN (
        SELECT ref FROM (SELECT unnest(evidence, recursive := true) FROM erased)
        WHERE quote <> ''
    )
    UNION ALL
    SELECT id FROM texts JOIN (SELECT DISTINCT repo, words FROM erased) AS erased
    ON contains(lower(text), words) AND coalesce(texts.repo = erased.repo, true)
    WHERE length(words) >= {MIN_CONTAINED_CHARS}
"""
# Hosts make a title from the opening request, or take it from a message.
_TITLES = """
    (writer, seq) IN (
        SELECT (head.writer, head.seq)
        FROM history.session_recorded AS head
        JOIN (
            SELECT writer, seq, session, text,
                   rank() OVER (PARTITION BY session, role ORDER BY time, line) = 1
                       AND role = 'user' AS opens
            FROM history.message_recorded WHERE session IN (SELECT session FROM targets)
        ) AS said USING (session)
        SEMI JOIN targets ON (targets.writer, targets.seq) = (said.writer, said.seq)
        WHERE title IS NOT NULL AND (
            opens OR contains(lower(text), lower(rtrim(title, '.…')))
            OR contains(lower(title), lower(rtrim(text, '.')))
        )
    )
"""
# A note's title is its heading, and each of its parts repeats it.
_NOTE_TITLES = """
    (writer, seq) IN (
        SELECT (writer, seq) FROM history.document_recorded WHERE (document, title) IN (
            SELECT (document, title) FROM history.document_recorded
            SEMI JOIN targets USING (writer, seq) WHERE part = 0 AND contains(text, title)
        )
    )
"""
# An erased line keeps its stamp, and a transcript dates a turn at about the time of its hook.
_NEAR_ERASED_CAPTURES = """
    FROM known_events
    WHERE type IN ('message.recorded', 'tool.called') AND NOT key ^@ 'hook:'
      AND session IN (SELECT session FROM history.session_recorded WHERE run IS NULL)
      AND epoch_us(time) // 3600000000 IN (
          SELECT unnest([stamp // 3600000000 + hours FOR hours IN [-1, 0, 1]]) FROM history.unread
          WHERE erased AND run IS NULL AND type IN ('message.recorded', 'tool.called')
      )
"""


def add_imports_of_erased_captures(targets: Targets) -> None:
    """A peer may have read from a transcript the turn that was erased as its hook captured it."""
    if entries := targets.reading.entries(EventRow, _NEAR_ERASED_CAPTURES):
        erased = set(targets.reading.column("FROM erased_keys"))
        turns = {entry.id: entry.event for entry in entries if isinstance(entry.event, Turn)}
        ids = [id for id, turn in turns.items() if key_digest(words_key(turn)) in erased]
        targets.add_ids("SELECT unnest($ids::VARCHAR[])", "copy", ids=ids)


def untitle_notes(targets: Targets) -> list[DocumentRecorded]:
    """Add the other parts of notes whose heading goes, and return them without it."""
    parts = targets.reading.fetch(
        DocumentRecorded,
        f"FROM live.document_recorded ANTI JOIN targets USING (writer, seq) WHERE {_NOTE_TITLES}"
        " AND (writer, seq) NOT IN (SELECT (writer, seq) FROM not_counted)",
    )
    targets.add(_NOTE_TITLES, "title")
    return [replace(part, title=None) for part in parts]


def add_words_of_facts(targets: Targets) -> None:
    targets.add_ids(_WORDS_OF_FACTS, "source")


def add_titles(targets: Targets) -> None:
    """The records of conversations whose titles may repeat a message that goes."""
    if targets.add(_TITLES, "title"):
        targets.add_twins("title")


def add_copies(targets: Targets) -> None:
    """Add repeats, copies and descendants, then theirs, until there are no more."""
    copies = " UNION ALL ".join((_SAME_WORDS, _ARCHIVED_MESSAGES, _MEDIA_OF_POSTS))
    while (
        targets.add_twins()
        + targets.add_ids(f"SELECT writer || ':' || seq FROM ({copies})", "copy")
        + targets.add_citing(
            "SELECT ref FROM targets UNION SELECT unnest($words::VARCHAR[])",
            words=captured_words(targets.reading),
        )
        + targets.add_ids(_ABOUT_ERASED_ITEMS, "about")
    ):
        pass


def captured_words(reading: Reading) -> list[str]:
    """The `words_key` of each target that a hook captured under a key of its own.

    An import or a compaction of the same turn cannot work that key out.
    """
    entries = reading.entries(EventRow, "FROM targets WHERE key LIKE 'hook:%'")
    return [words_key(entry.event) for entry in entries if isinstance(entry.event, Turn)]
