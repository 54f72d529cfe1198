"""What a peer recorded of the same things that someone undid, when neither knew of the other."""

from ledger.memory.audit.targets import Targets

# A copy is late if the switch's author had not seen it. It stays if they left another one standing,
# if a person asked for it afterwards, or if any switch has named it.
_LATE = """
    WITH named AS (
        SELECT span.writer, unnest(range(span.first, span.last + 1)) AS seq, seen,
               switch.writer AS undoer, clock AS undone_clock, recorded AS undone_at
        FROM (SELECT *, unnest("off") AS span FROM live.events_switched) AS switch
    ), twins AS (
        SELECT captured.id, imported.key AS same
        FROM captured_twins AS captured JOIN known_events AS imported ON imported.id = twin
    ), things AS (
        SELECT event.*, coalesce(same, key) AS thing,
               (writer, seq) IN (SELECT (writer, seq) FROM reverted) AS is_off
        FROM known_events AS event LEFT JOIN twins USING (id)
        WHERE key IS NOT NULL AND type <> 'repo.linked'
    ), undone AS (
        SELECT thing, ref, seen, undoer, undone_clock, undone_at
        FROM things JOIN named USING (writer, seq) WHERE is_off AND cardinality(seen) > 0
    ), copies AS (
        SELECT copy.id, type, time, clock, run, writer, seq, undone.*
        FROM things AS copy JOIN undone USING (thing) WHERE NOT is_off
    ), standing AS (
        SELECT thing, undone_clock FROM copies
        WHERE seq <= coalesce(seen[writer], 0) OR writer = undoer
           OR clock > undone_clock AND run IN (
               SELECT run FROM history.run_started WHERE kind = 'ingest' AND NOT automatic
           )
    )
    SELECT id FROM copies ANTI JOIN standing USING (thing, undone_clock)
    ANTI JOIN named USING (writer, seq)
    WHERE type <> 'fact.stated' OR time <= undone_at  -- Else it was learned from a later turn.
    UNION ALL
    SELECT id
    FROM (SELECT id, writer, seq, unnest(evidence).ref AS ref FROM live.fact_stated) AS sighting
    JOIN undone USING (ref) ANTI JOIN named USING (writer, seq)
    WHERE seq > coalesce(seen[writer], 0) AND writer <> undoer
      AND thing NOT IN (SELECT thing FROM standing)
"""
_HEADS_OF_TURNS_THAT_STAY = """
    DELETE FROM targets WHERE type = 'session.recorded' AND session IN (
        SELECT session FROM known_events
        ANTI JOIN targets USING (writer, seq) ANTI JOIN reverted USING (writer, seq)
        WHERE type IN ('message.recorded', 'tool.called')
    )
"""


def add_late_copies(targets: Targets) -> None:
    """The reading must show hidden events."""
    targets.add(f"id IN ({_LATE})")
    targets.reading.execute(_HEADS_OF_TURNS_THAT_STAY)
