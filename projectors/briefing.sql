-- needs: facts, sharing

-- Age is measured from the scope's own latest fact: a projector has no clock, and a repo left alone
-- for a year has not become less known. What a person stands behind does not fade.
-- With the view named by a parameter, DuckDB does not plan it when the macro is created.
CREATE MACRO brief_facts(since, until, most, source := 'facts') AS TABLE
WITH scored AS (
    SELECT *, coalesce(repo, '') AS scope,
           status = 'active' AND freshness IS DISTINCT FROM 'stale' AS is_served,
           -- A weak observation is worth a note when it comes up, but not a line in every brief.
           weight < 0.35 AND origin = 'rule' AND verdict IS NULL AS is_weak,
           date_diff('day', last_seen, max(last_seen) OVER (PARTITION BY repo)) AS age_days,
           weight * confidence * CASE
               WHEN origin = 'person' OR verdict = 'approved' THEN 2
               WHEN origin = 'instruction' THEN 1.5
               ELSE (0.5 + 0.5 * pow(0.5, age_days / 60)) * (1 + ln(1 + conversations) / 10)
           END AS score
    FROM query_table(source) LEFT JOIN machine_facts USING (id)
    WHERE last_seen >= coalesce(since, last_seen) AND first_seen <= coalesce(until, first_seen)
)
SELECT scope,
       coalesce(list(
           struct_pack(
               id, text, category, subject, agent, conversations, score, overrides,
               places := coalesce(places, []),
               drift := if(freshness = 'drifting', freshness_reason, NULL),
               origin := CASE
                   WHEN verdict IS DISTINCT FROM 'approved' OR origin = 'instruction' THEN origin
                   WHEN lesson.kind = 'preference' THEN 'instruction'
                   ELSE 'person'
               END
           ) ORDER BY score DESC, last_seen DESC, id
       ) FILTER (is_served AND NOT is_weak), [])[:most] AS candidates,
       greatest(count(*) FILTER (is_served AND NOT is_weak) - most, 0)
           + count(*) FILTER (is_served AND is_weak) AS beyond_candidates,
       count(*) FILTER (status = 'draft') AS drafts
FROM scored
GROUP BY scope;

CREATE MACRO brief_work(since, until, most) AS TABLE
WITH turns AS (
    SELECT session_id AS id, max(time) AS ended
    FROM messages
    WHERE coalesce(time >= since, true) AND coalesce(time <= until, true)
    GROUP BY session_id
    HAVING NOT coalesce(bool_and(scripted) FILTER (role = 'user'), false)
), latest AS (
    SELECT id, repo, ended, coalesce(root, cwd) AS cwd, branch, title,
           count(*) OVER (PARTITION BY repo) AS sessions
    FROM session_heads JOIN turns USING (id)
    JOIN (SELECT id AS event, root FROM live.session_recorded) USING (event)
    WHERE repo IS NOT NULL AND parent IS NULL AND ended IS NOT NULL
    QUALIFY row_number() OVER (PARTITION BY repo ORDER BY ended DESC, id) <= most * 3
), statements AS (
    -- These words are facts, and must not outlive a fact's retirement by being quoted here.
    SELECT evidence[1].ref AS ref, list(evidence[1].quote ORDER BY evidence[1].quote) AS quotes
    FROM live.fact_stated
    WHERE "by" IN ('user-statement', 'possible-statement') AND session IN (SELECT id FROM latest)
    GROUP BY ALL
), requests AS (
    SELECT session_id AS id,
           list(
               list_reduce(
                   [text] || coalesce(quotes, []), lambda rest, said: replace(rest, said, '')
               )[:400] ORDER BY time, line, ref
           )[:3] AS requests
    FROM messages LEFT JOIN statements USING (ref)
    WHERE role = 'user' AND NOT scripted AND session_id IN (SELECT id FROM latest)
      AND coalesce(time <= until, true)
    GROUP BY session_id
), edits AS (
    SELECT session_id AS id, list(target ORDER BY last_edited DESC, target)[:12] AS edited
    FROM (
        SELECT session_id, target, max(time) AS last_edited
        FROM tool_calls
        WHERE action = 'edit' AND outcome = 'ok' AND session_id IN (SELECT id FROM latest)
          AND coalesce(time <= until, true)
        GROUP BY ALL
    )
    GROUP BY session_id
)
SELECT repo AS scope, any_value(sessions) AS sessions,
       list(
           struct_pack(
               id, ended, cwd, branch, title,
               requests := coalesce(requests, []), edited := coalesce(edited, [])
           ) ORDER BY ended DESC, id
       ) AS recent
FROM latest LEFT JOIN requests USING (id) LEFT JOIN edits USING (id)
GROUP BY repo;
