-- needs: events

-- The files that need not be read again.
CREATE VIEW inputs AS
SELECT name, fingerprint, broken_lines, recorded
FROM live.input_read
QUALIFY row_number() OVER (PARTITION BY name ORDER BY clock DESC, writer DESC, seq DESC) = 1;

-- A peer's copies of what was undone, which sync reverted. They share the fate of the originals.
CREATE VIEW late_copies AS
SELECT span.writer, unnest(range(span.first, span.last + 1)) AS seq
FROM (
    SELECT unnest("off") AS span FROM history.events_switched
    WHERE run IN (SELECT run FROM history.run_started WHERE kind = 'sync')
);

-- The keys that ingest must not add again. Reverting a whole import frees its keys, so that it can
-- be done over. An event that was erased, or reverted on its own, is `withdrawn`.
CREATE MACRO used_keys(wanted) AS TABLE
SELECT key, max(revision) AS revision, bool_and(reverted.seq IS NOT NULL) AS withdrawn
FROM history.outlines LEFT JOIN reverted USING (writer, seq)
WHERE key IN (SELECT unnest(wanted))
  AND (reverted.seq IS NULL OR run IN (SELECT run FROM live.run_started)
       AND (writer, seq) NOT IN (SELECT (writer, seq) FROM late_copies))
GROUP BY key
UNION ALL
SELECT key, 0, true
FROM (SELECT unnest(wanted) AS key)
WHERE key_digest(key) IN (FROM erased_keys);

-- The keys whose latest account was reverted or rolled back. Only a person's import restores them.
CREATE VIEW undone_keys AS
SELECT key, max(revision) AS revision, make_timestamp(max(stamp)) AS recorded,
       arg_max(session, clock) AS session, arg_max(evidence[1].ref, clock) AS cited
FROM (
    SELECT *, (writer, seq) IN (SELECT (writer, seq) FROM reverted) AS is_reverted
    FROM history.outlines
    WHERE key IN (SELECT key FROM history.outlines SEMI JOIN reverted USING (writer, seq))
)
GROUP BY key
HAVING arg_max(is_reverted, (clock, writer, seq)) AND arg_max(is_reverted, (revision, NOT is_reverted));

-- The version of the readers and rules with which each import or harvest was made.
CREATE VIEW rule_versions AS
SELECT run, kind, try_cast(regexp_extract(fingerprint, '^rules (\d+)$', 1) AS BIGINT) AS version
FROM history.run_started
WHERE kind IN ('ingest', 'harvest');

-- The stretches of conversations in which an older reader's turn was erased or reverted. Today's
-- reader may give that turn another key, so it is known by lying between the same two lines.
CREATE MACRO removed_stretches(current_version) AS TABLE
WITH turns AS (
    SELECT writer, seq, clock, stamp, run, session, line FROM history.message_recorded
    UNION ALL SELECT writer, seq, clock, stamp, run, session, line FROM history.tool_called
    UNION ALL SELECT writer, seq, clock, stamp, run, session, 0 FROM history.session_recorded
    UNION ALL
    SELECT writer, seq, clock, stamp, run, if(type = 'session.recorded', '', NULL), NULL
    FROM history.unread
    WHERE erased AND type IN ('session.recorded', 'message.recorded', 'tool.called')
), placed AS (
    SELECT writer, seq, clock, stamp, run, session IS NULL AS is_erased,
           last_value(session IGNORE NULLS) OVER earlier AS conversation,
           coalesce(line, last_value(line IGNORE NULLS) OVER earlier) AS first_line,
           if(
               first_value(session IGNORE NULLS) OVER later = conversation,
               first_value(line IGNORE NULLS) OVER later, NULL
           ) AS next_line
    FROM turns JOIN rule_versions USING (run)
    WHERE version < current_version
    WINDOW earlier AS (PARTITION BY run ORDER BY seq),
           later AS (PARTITION BY run ORDER BY seq ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING)
)
SELECT conversation AS session, first_line, next_line, is_erased, make_timestamp(stamp) AS recorded,
       is_erased OR run IN (SELECT run FROM live.run_started) AS is_final
FROM placed
WHERE first_line IS NOT NULL AND (is_erased OR (writer, seq) IN (SELECT (writer, seq) FROM reverted));
