CREATE SCHEMA history;  -- insert-only: a table for each event type
CREATE SCHEMA live;     -- the same events, less those that do not count at the point being read
CREATE SCHEMA materialized; -- saved rows of expensive views; `progress.materialized` names those that are current
CREATE SCHEMA members;  -- a view for each kind of item: (item, kind, event)
CREATE SCHEMA reviewable;  -- a view for each kind of item that people decide on
CREATE SCHEMA searchable;  -- a view for each kind of text that search finds

-- How far the log has been read. It changes in the same transaction as the rows.
-- `long_bytes` is the size of all events that are unusually long, and `traits_digest` is that of
-- `session_traits`. `mentions` is from `catalog.py`. `ViewPosition` has the rest.
CREATE TABLE progress AS
SELECT '' AS fingerprint, '{}' AS mentions, '' AS stamp, '{}' AS links, '' AS generation,
       '{}' AS changes, []::VARCHAR[] AS materialized, 'null' AS facts_saved,
       0::BIGINT AS long_bytes, NULL::HUGEINT AS traits_digest;

-- Events with no row of their own: the body is erased, or this release cannot read it.
CREATE TABLE history.unread (
    writer VARCHAR, seq BIGINT, clock BIGINT, run VARCHAR, stamp BIGINT, type VARCHAR, erased BOOLEAN
);

-- Only the events whose key occurs more than once, so that finding repeats is cheap at any point.
CREATE TABLE history.twins (
    type VARCHAR, key VARCHAR, revision BIGINT, clock BIGINT, writer VARCHAR, seq BIGINT
);

-- `not_counted` at the head. A read of the past shadows it with a temporary table.
CREATE TABLE hidden (writer VARCHAR, seq BIGINT);

-- Whether an event lies past a frontier, which is given as its writers and their last seqs.
CREATE MACRO is_past(w, s, writers, seqs) AS
    s > coalesce((seqs::BIGINT[])[list_position(writers::VARCHAR[], w)], 0);

-- Whether an event is within the frontier being read. With no frontier set, all are.
CREATE MACRO is_known(w, s) AS
    getvariable('writers') IS NULL
    OR s <= (getvariable('seqs')::BIGINT[])[list_position(getvariable('writers')::VARCHAR[], w)];
