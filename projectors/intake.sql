-- needs: events

-- The files that need not be read again.
CREATE VIEW inputs AS
SELECT name, fingerprint, broken_lines, recorded
FROM live.input_read
QUALIFY row_number() OVER (PARTITION BY name ORDER BY clock DESC, writer DESC, seq DESC) = 1;

-- The keys that ingest must not add again. Reverting a whole import frees its keys, so that it can
-- be done over. An event that was erased, or reverted on its own, is `withdrawn`.
CREATE MACRO spent_keys(wanted) AS TABLE
SELECT key, max(revision) AS revision, bool_and(reverted.seq IS NOT NULL) AS withdrawn
FROM history.outlines LEFT JOIN reverted USING (writer, seq)
WHERE key IN (SELECT unnest(wanted))
  AND (reverted.seq IS NULL OR run IN (SELECT run FROM live.run_started))
GROUP BY key
UNION ALL
SELECT key, 0, true
FROM (SELECT unnest(wanted) AS key)
WHERE key_digest(key) IN (FROM erased_keys);
