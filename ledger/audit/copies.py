"""The other events that hold what an erased event held."""

from ledger.audit.targets import Targets
from ledger.projectors.engine.reading import Entry, Reading
from ledger.sources.keys import words_key
from ledger.sources.records import Turn

MIN_CONTAINED_CHARS = 12
"""A shorter message, such as "continue", stands inside many others by chance."""

_SAME_WORDS = """
    (writer, seq) IN (
        SELECT (copy.writer, copy.seq)
        FROM history.all_events AS copy
        JOIN (FROM history.all_events SEMI JOIN targets USING (writer, seq)) AS erased
        ON copy.text = erased.text AND copy.type = erased.type
           AND copy.session IS NOT DISTINCT FROM erased.session
           AND copy.repo IS NOT DISTINCT FROM erased.repo AND copy.item IS NULL
    )
"""
# The archive keeps a message as the host sent it: in pages, and with all that the host added.
_ARCHIVED_MESSAGES = f"""
    (writer, seq) IN (
        SELECT (writer, seq) FROM history.context_archived SEMI JOIN (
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
    )
"""
_MEDIA_OF_POSTS = """
    (writer, seq) IN (
        SELECT (writer, seq) FROM history.media_recorded
        WHERE (source, post) IN (
            SELECT (source, source_id)
            FROM history.post_recorded SEMI JOIN targets USING (writer, seq)
        )
    )
"""
# Events with an `item` field, such as decisions, speak of an item that other events made. They go
# when the last of those goes, or when they repeat words that now stand nowhere else.
_ABOUT_ERASED_ITEMS = """
    id IN (
        WITH items AS (
            -- A fact may have had another id when the event was made.
            SELECT coalesce(merged.fact, item) AS item, event
            FROM item_events LEFT JOIN fact_aliases AS merged ON merged.alias = item
        ), members AS (
            SELECT items.item, id, text, body.item IS NULL AS makes,
                   id IN (SELECT id FROM targets) AS erased
            FROM items
            JOIN (SELECT writer || ':' || seq AS id, item, text FROM history.all_events) AS body
            ON id = event
            WHERE items.item IN (SELECT item FROM items WHERE event IN (SELECT id FROM targets))
        )
        SELECT id FROM members
        QUALIFY bool_and(erased) FILTER (makes) OVER (PARTITION BY item)
             OR bool_and(erased) FILTER (makes) OVER (PARTITION BY item, text) AND text IS NOT NULL
    )
"""


def add_copies(targets: Targets) -> None:
    """Add repeats, copies and descendants, then theirs, until there are no more."""
    copies = " OR ".join((_SAME_WORDS, _ARCHIVED_MESSAGES, _MEDIA_OF_POSTS))
    while (
        targets.add_twins()
        + targets.add(copies)
        + targets.add_citing(
            "SELECT ref FROM targets UNION SELECT unnest($words::VARCHAR[])",
            words=captured_words(targets.reading),
        )
        + targets.add(_ABOUT_ERASED_ITEMS)
    ):
        pass


def captured_words(reading: Reading) -> list[str]:
    """The `words_key` of each target that a hook captured under a key of its own.

    An import or a compaction of the same turn cannot work that key out.
    """
    entries = reading.entries(Entry, "FROM targets WHERE key LIKE 'hook:%'")
    return [words_key(entry.event) for entry in entries if isinstance(entry.event, Turn)]
