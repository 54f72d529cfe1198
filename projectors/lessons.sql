-- needs: facts

-- Facts as they stood when `until` had happened: what retired one later has not happened yet.
-- A rejection says that the fact was wrong all along. `ended` is when a retired one gave way.
CREATE MACRO facts_until(until) AS TABLE
WITH taken_back AS (
    -- A sighting cites last the turn that reversed it.
    SELECT fact AS id, max(turn.time) AS reversed
    FROM sightings JOIN history.outlines AS turn ON turn.key = sightings.evidence[-1].ref
    WHERE lesson.reversal IS NOT NULL AND until IS NOT NULL
    GROUP BY fact
), dated AS (
    SELECT own.*, heir.id AS heir, CASE
               WHEN own.status NOT IN ('superseded', 'deprecated') THEN NULL
               WHEN own.own_status = own.status THEN own.decided
               ELSE coalesce(
                   reversed,
                   if(heir.first_seen > own.last_seen, heir.first_seen, heir.last_seen),
                   own.last_seen
               )
           END AS ended
    FROM facts AS own
    LEFT JOIN taken_back USING (id)
    LEFT JOIN facts AS heir ON heir.id = own.superseded_by
    WHERE own.first_seen <= coalesce(until, own.first_seen)
)
SELECT * REPLACE (
    CASE
        WHEN ended IS NULL OR until IS NULL OR ended <= until THEN status
        WHEN own_status <> status THEN own_status
        WHEN origin IN ('person', 'instruction') THEN 'active'
        WHEN lesson IS NOT NULL THEN 'noted'
        ELSE if(conversations > 1 AND origin = 'rule', 'active', 'draft')
    END AS status,
    if(last_seen > until, first_seen, last_seen) AS last_seen,
    if(until IS NULL, freshness, NULL) AS freshness
)
FROM dated;
