-- needs: branches, facts, sharing

-- Age is measured from the scope's own latest fact: a projector has no clock, and a repo left alone
-- for a year has not become less known. What a person stands behind does not fade.
-- With the view named by a parameter, DuckDB does not plan it when the macro is created.
CREATE MACRO brief_facts(since, until, most, source := 'facts') AS TABLE
WITH within AS NOT MATERIALIZED (
    FROM query_table(source)
    WHERE last_seen >= coalesce(since, last_seen) AND first_seen <= coalesce(until, first_seen)
), scopes AS (
    SELECT coalesce(repo, '') AS scope, max(last_seen) AS latest FROM within GROUP BY scope
), scored AS (
    SELECT *, status = 'active' AND freshness IS DISTINCT FROM 'stale' AS is_served,
           -- A weak observation is worth a note when it comes up, but not a line in every brief.
           weight < 0.35 AND origin = 'rule' AND verdict IS NULL AS is_weak,
           date_diff('day', last_seen, latest) AS age_days,
           weight * confidence * CASE
               WHEN origin = 'person' OR verdict = 'approved' THEN 2
               WHEN origin = 'instruction' THEN 1.5
               ELSE (0.5 + 0.5 * pow(0.5, age_days / 60)) * (1 + ln(1 + conversations) / 10)
           END AS score
    FROM scopes
    LEFT JOIN (FROM within WHERE status IN ('active', 'draft')) ON scope = coalesce(repo, '')
    LEFT JOIN machine_facts USING (id)
)
SELECT scope,
       coalesce(min_by(
           struct_pack(
               id, text, category, subject, agent, conversations, score, overrides,
               places := coalesce(places, []),
               drift := if(freshness = 'drifting', freshness_reason, NULL),
               origin := CASE
                   WHEN verdict IS DISTINCT FROM 'approved' OR origin = 'instruction' THEN origin
                   WHEN lesson.kind = 'preference' THEN 'instruction'
                   ELSE 'person'
               END
           ),
           (-score, -epoch_us(last_seen), id), most
       ) FILTER (is_served AND NOT is_weak), []) AS candidates,
       greatest(count(*) FILTER (is_served AND NOT is_weak) - most, 0)
           + count(*) FILTER (is_served AND is_weak) AS beyond_candidates,
       count(*) FILTER (status = 'draft') AS drafts
FROM scored
GROUP BY scope;

-- Each repo's latest sessions, and the latest on each of its latest branches. A session that a
-- program drove is listed only if it edited. `version` changes with anything that is quoted from it.
CREATE MACRO brief_work(since, until, most_sessions, most_branches) AS TABLE
WITH turns AS (
    SELECT session_id AS id, max(time) AS ended, bit_xor(hash(id)) AS digest,
           coalesce(bool_and(scripted) FILTER (role = 'user'), false)
               AND NOT coalesce(bool_or(action = 'edit'), false) AS is_errand
    FROM (
        SELECT session_id, id, time, role, scripted FROM messages
        UNION ALL BY NAME
        SELECT session_id, id, time, action FROM tool_calls
    )
    WHERE coalesce(time >= since, true) AND coalesce(time <= until, true)
    GROUP BY session_id
    HAVING count(role) > 0
), branches AS (
    SELECT session_id AS id, arg_max(branch, (time, branch)) AS branch
    FROM session_branches
    WHERE coalesce(time <= until, true)
    GROUP BY session_id
), ranked AS (
    SELECT id, repo AS scope, source, ended, coalesce(root, cwd) AS root, branches.branch, title,
           event || ' ' || digest AS version, count(*) OVER (PARTITION BY repo) AS sessions,
           row_number() OVER (PARTITION BY repo ORDER BY is_errand, ended DESC, id) AS nth,
           row_number() OVER (
               PARTITION BY repo, branches.branch ORDER BY is_errand, ended DESC, id
           ) = 1 AS ends_branch
    FROM session_heads JOIN turns USING (id) LEFT JOIN branches USING (id)
    JOIN (SELECT id AS event, root FROM live.session_recorded) USING (event)
    WHERE repo IS NOT NULL AND parent IS NULL AND ended IS NOT NULL AND NOT contributed
    QUALIFY NOT is_errand
)
FROM ranked
QUALIFY nth <= most_sessions
     OR ends_branch
        AND row_number() OVER (PARTITION BY scope, ends_branch ORDER BY nth) <= most_branches
ORDER BY scope, nth;
