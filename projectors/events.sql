-- Every event known at the point being read, whether or not it counts.
CREATE VIEW known_events AS
SELECT writer || ':' || seq AS id, type, coalesce(time, make_timestamp(stamp)) AS time,
       make_timestamp(stamp) AS recorded, run, key, revision, coalesce(key, id) AS ref,
       session, repo, evidence, writer, seq, clock
FROM history.outlines
WHERE is_known(writer, seq);

CREATE VIEW events AS
SELECT * EXCLUDE (evidence) FROM known_events ANTI JOIN hidden USING (writer, seq);

CREATE VIEW reverted AS
WITH spans AS (
    SELECT unnest("off") AS span, true AS is_off, clock, writer, seq FROM history.events_switched
    UNION ALL
    SELECT unnest("on"), false, clock, writer, seq FROM history.events_switched
), switches AS (
    SELECT span.writer AS target_writer, unnest(range(span.first, span.last + 1)) AS target_seq,
           is_off, row_number() OVER (ORDER BY clock, writer, seq) AS turn
    FROM spans
    WHERE is_known(spans.writer, spans.seq)
)
SELECT target_writer AS writer, target_seq AS seq
FROM switches
GROUP BY ALL
HAVING arg_max(is_off, turn);

-- The keys that a newer reading or harvest no longer yields, and up to which revision.
CREATE VIEW retracted_keys AS
SELECT evidence[1].ref AS key, any_value(session) AS session, max(revision) AS revision
FROM history.event_retracted ANTI JOIN reverted USING (writer, seq)
WHERE is_known(writer, seq)
GROUP BY evidence[1].ref;

-- A retracted sighting may yet be held by a person's decision, so `all_sightings` judges those.
CREATE VIEW not_counted AS
FROM reverted
UNION ALL
SELECT writer, seq
FROM history.outlines AS event JOIN retracted_keys AS retracted USING (key)
WHERE event.revision <= retracted.revision AND type <> 'fact.stated'
UNION ALL
SELECT writer, seq
FROM history.twins ANTI JOIN reverted USING (writer, seq)
WHERE is_known(writer, seq)
QUALIFY row_number() OVER (PARTITION BY type, key ORDER BY revision DESC, clock, writer, seq) > 1;

-- Erased events whose bodies are still in the log: the erasure was cut short, or has just arrived.
CREATE VIEW pending_erasures AS
SELECT writer, seq
FROM (
    SELECT span.writer, unnest(range(span.first, span.last + 1)) AS seq
    FROM (SELECT unnest(erased) AS span FROM history.events_erased)
)
SEMI JOIN history.outlines USING (writer, seq)
ANTI JOIN (FROM history.unread WHERE erased) USING (writer, seq);

CREATE MACRO key_digest(key) AS sha256(key)[:24];

CREATE VIEW erased_keys AS SELECT unnest(key_digests) AS digest FROM history.events_erased;

CREATE VIEW runs AS
SELECT run AS id, kind, inputs, fingerprint, recorded AS started FROM live.run_started;

CREATE VIEW marks AS
SELECT name, frontier, "by", recorded, id
FROM live.point_marked
QUALIFY row_number() OVER (PARTITION BY name ORDER BY clock DESC, writer DESC, seq DESC) = 1;

CREATE VIEW members.runs AS
SELECT run AS item, 'run' AS kind, id AS event FROM live.run_started;

-- A table of (writer, seq) as runs of consecutive events.
CREATE MACRO spans_of(source) AS TABLE
SELECT writer, min(seq) AS first, max(seq) AS last
FROM (
    SELECT writer, seq, seq - row_number() OVER (PARTITION BY writer ORDER BY seq) AS stretch
    FROM (SELECT DISTINCT writer, seq FROM query_table(source))
)
GROUP BY writer, stretch
ORDER BY ALL;

-- The switches that name any event of a table, each beside that event's row.
CREATE MACRO switches_of(source) AS TABLE
SELECT switch.id, switch.run, named
FROM (SELECT id, run, unnest("off" || "on") AS span FROM live.events_switched) AS switch
JOIN query_table(source) AS named
ON named.writer = span.writer AND named.seq BETWEEN span.first AND span.last;
