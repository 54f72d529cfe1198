-- needs: conversations, decisions

CREATE MACRO fact_id(repo, agent, subject) AS
    sha256(coalesce(repo, '') || chr(10) || coalesce(agent, '') || chr(10) || subject)[:16];

-- `count(DISTINCT x)`, without the hash table that each of those takes milliseconds to set up.
CREATE MACRO count_distinct(x) AS list_unique(list(x))::BIGINT;

-- Whether the facts of a subject are being worked out. All are, but for `engine/touched_facts.py`,
-- which must know of every way in which one fact's row depends on another's.
CREATE MACRO is_wanted(subject) AS
    getvariable('fact_names') IS NULL OR list_contains(getvariable('fact_names')::VARCHAR[], subject);

-- All that facts need of a conversation. Its head is written again at each turn, and this is not.
CREATE VIEW session_traits AS
SELECT session, source, parent, repo, cwd, writer FROM live.session_recorded;

-- The links that count. The pipeline narrows a model's to the harvests that are in use.
CREATE VIEW merges AS FROM live.facts_merged;
CREATE VIEW conflicts_found AS FROM live.conflict_found;

-- The ids under which a fact has been stated. The first stays its id for good, even if that
-- statement is reverted, its repo turns out to be another name for a known one, or others merge in.
CREATE VIEW fact_aliases AS
WITH stated AS (
    SELECT fact_id(repo, agent, subject) AS alias, repo, agent, subject,
           min((clock, writer, seq)) AS first_stated
    FROM history.fact_stated
    WHERE is_known(writer, seq) AND is_wanted(subject)
    GROUP BY repo, agent, subject
), merged AS (
    SELECT unnest([item, "into"]) AS alias, "into", (clock, writer, seq) AS turn
    FROM merges
), grouped AS (
    SELECT alias, first_stated, agent, subject,
           coalesce(repo_aliases.repo, stated.repo) AS known_repo,
           arg_max("into", turn) OVER (PARTITION BY known_repo, agent, subject) AS merged_as
    FROM stated
    LEFT JOIN merged USING (alias)
    LEFT JOIN (SELECT alias AS name, repo FROM repo_aliases) AS repo_aliases ON name = stated.repo
)
SELECT DISTINCT alias,
       arg_min(alias, first_stated)
           OVER (PARTITION BY known_repo, agent, coalesce(merged_as, subject)) AS fact,
       known_repo AS repo, subject
FROM grouped;

-- A sighting that the rules no longer find is kept only for a fact that a person has decided on,
-- and that nothing else would be left of.
CREATE VIEW unretracted_sightings AS
SELECT stated.*
FROM live.fact_stated AS stated
LEFT JOIN retracted_keys AS retracted ON retracted.key = stated.key
WHERE is_wanted(subject)
QUALIFY stated.revision > coalesce(retracted.revision, -1)
     OR bool_and(stated.revision <= coalesce(retracted.revision, -1))
            OVER (PARTITION BY repo, agent, subject)
        AND fact_id(repo, agent, subject) IN (
            SELECT alias FROM fact_aliases WHERE fact IN (
                SELECT fact FROM fact_aliases WHERE alias IN (SELECT item FROM live.item_decided)
            )
        );

CREATE VIEW all_sightings AS
SELECT fact, alias,
       stated.* REPLACE (fact_aliases.repo AS repo, coalesce(stated.time, recorded) AS time),
       coalesce(parent, stated.session) AS conversation
FROM unretracted_sightings AS stated
JOIN fact_aliases ON alias = fact_id(stated.repo, stated.agent, stated.subject)
LEFT JOIN (SELECT session, parent FROM session_traits) USING (session);

-- Those that count. The pipeline narrows this to the harvests that are in use.
CREATE VIEW sightings AS FROM all_sightings;

-- Facts as their sightings alone have them. `statement` is the sighting that gives the wording.
CREATE VIEW stated_facts AS
WITH worded AS (
    -- The most trusted origin words a fact: its commonest wording, then the most useful and latest.
    SELECT *, ref AS statement,
           -- Words that may not be the user's own rule are no more so for being repeated.
           origin = 'rule' AND "by" <> 'possible-statement' AS is_witness,
           -- Of two sightings of a lesson, a model's stands alone better than a quoted passage.
           CASE
               WHEN lesson IS NOT NULL AND origin = 'model' THEN 1.5
               ELSE coalesce(list_position(['rule', 'instruction', 'person'], origin), 0)
           END AS wording_rank,
           coalesce(list_position(['rule', 'instruction', 'person'], origin), 0) AS trust,
           (
               wording_rank, count(DISTINCT conversation) OVER (PARTITION BY fact, text, trust),
               if(origin = 'rule', weight, 0), time, clock, writer, seq
           ) AS preference
    FROM sightings
), gathered AS (
    SELECT fact AS id,
           arg_max(
               COLUMNS(['text', 'category', 'origin', 'subject', 'cues', 'weight', 'statement']),
               preference
           ),
           arg_max(lesson, (origin = 'model', time, lesson.reversal IS NOT NULL, preference)) AS lesson,
           list(lesson.situations) FILTER (origin = 'model' AND lesson IS NOT NULL) AS foreseen,
           arg_max(evidence[1].quote, preference) FILTER (lesson IS NOT NULL) AS quote,
           arg_min(conversation, (time, conversation)) AS conversation,
           any_value(repo) AS repo, any_value(agent) AS agent,
           list_sort(list_distinct(list(alias) || [fact])) AS aliases,
           -- A forked conversation repeats its parent's evidence, and is no second witness.
           least(count_distinct(conversation), count_distinct(evidence[1].ref)) AS conversations,
           least(
               count_distinct(if(is_witness, conversation, NULL)),
               count_distinct(if(is_witness, evidence[1].ref, NULL))
           ) AS observed,
           min(time) AS first_seen, max(time) AS last_seen,
           max(struct_pack(trust := if(lesson IS NULL OR trust > 1, trust, 0), time, clock, writer, seq)) AS latest
    FROM worded
    GROUP BY fact
)
SELECT * EXCLUDE (observed, foreseen) REPLACE (
           -- A merged lesson comes up in all the situations that a model foresaw for it.
           if(foreseen IS NULL, lesson,
              struct_update(lesson, situations := list_sort(list_distinct(flatten(foreseen)))))
           AS lesson
       ),
       CASE
           WHEN origin IN ('person', 'instruction') THEN 'active'
           WHEN lesson IS NOT NULL THEN 'noted'
           ELSE if(observed >= 2, 'active', 'draft')
       END AS status
FROM gathered;

CREATE VIEW facts AS
WITH stated AS MATERIALIZED (
    FROM stated_facts
), judged AS MATERIALIZED (
    -- `standing` orders two facts that conflict: by who stands behind them, then by when.
    SELECT *, CASE
               WHEN verdict = 'approved'
                   THEN struct_update(latest, trust := 3, time := greatest(latest.time, decided))
               ELSE struct_update(latest, trust := if(status IN ('draft', 'noted'), 0, latest.trust))
           END AS standing
    FROM decided('stated')
), named AS MATERIALIZED (
    SELECT unnest(aliases) AS alias, id, text, status, verdict, repo, agent, standing FROM judged
), sides AS (
    SELECT [item, rival][side] AS one, [rival, item][side] AS other, reason,
           evidence[side].quote AS one_text, evidence[3 - side].quote AS other_text,
           list_contains(decisive, other) AS is_decisive
    FROM conflicts_found, (VALUES (1), (2)) AS pair(side)
), excused AS (
    SELECT item, unnest(despite) AS beside FROM item_decisions
), clashes AS (
    SELECT own.id, rival.id AS rival, reason, rival.status AS rival_status,
           rival.standing > own.standing AND rival.standing.trust > 0 AS is_outranked,
           -- A wider fact still holds elsewhere, and gives way only in its rival's briefs.
           own.repo IS NULL AND rival.repo IS NOT NULL
               OR own.agent IS NULL AND rival.agent IS NOT NULL AS is_wider,
           rival.repo IS NULL AND own.repo IS NOT NULL
               OR rival.agent IS NULL AND own.agent IS NOT NULL AS is_narrower,
           is_outranked AND is_decisive AND NOT is_wider AND NOT is_narrower
               AND rival.standing.time >= own.standing.time AS is_replaced,
           rival.standing
    FROM sides
    JOIN named AS own ON own.alias = one
    JOIN named AS rival ON rival.alias = other
    ANTI JOIN excused ON (least(item, beside), greatest(item, beside))
                       = (least(one, other), greatest(one, other))
    WHERE own.id <> rival.id AND own.status IN ('active', 'draft')
      -- What was replaced stays so when its successor retires, unless that was wrong all along.
      AND (rival.status IN ('active', 'draft') OR is_replaced AND rival.status <> 'rejected')
      -- An edit leaves behind the conflicts of the old words.
      AND (own.verdict IS NULL OR own.text = one_text)
      AND (rival.verdict IS NULL OR rival.text = other_text)
), outcomes AS (
    SELECT id, arg_max(rival, standing) FILTER (is_replaced) AS replaced_by,
           bool_or(is_open AND is_outranked) AS is_held,
           list_sort(list(DISTINCT rival) FILTER (is_open)) AS rivals,
           list_sort(list(DISTINCT rival) FILTER (is_narrower AND NOT is_outranked)) AS overrides,
           arg_max(reason, (standing, reason)) FILTER (is_open OR is_replaced) AS conflict
    FROM (
        SELECT *, NOT is_wider AND rival_status IN ('active', 'draft')
                  AND rival NOT IN (SELECT id FROM clashes WHERE is_replaced) AS is_open
        FROM clashes
    )
    GROUP BY id
), reversals AS (
    -- A lesson that nobody has decided on gives way to whatever was said later.
    SELECT own.id, arg_max(rival.id, (rival.standing.time, rival.id)) AS reversed_by
    FROM sides
    JOIN named AS own ON own.alias = one
    JOIN named AS rival ON rival.alias = other
    WHERE is_decisive AND own.status = 'noted' AND rival.status <> 'rejected'
      AND rival.standing.time > own.standing.time
    GROUP BY own.id
), checked AS (
    SELECT id, max(struct_pack(
               severity := list_position(['fresh', 'drifting', 'stale'], freshness),
               freshness, reason
           )) AS worst
    FROM freshness JOIN named ON alias = item AND wording = wording_of(text)
    GROUP BY id
)
SELECT id, text, coalesce(decided_category, category) AS category,
       CASE
           WHEN replaced_by IS NOT NULL THEN 'superseded'
           WHEN status = 'noted' AND coalesce(reversed_by, lesson.reversal) IS NOT NULL
               THEN 'superseded'
           WHEN is_held AND status = 'active' THEN 'contested'
           ELSE status
       END AS status,
       status AS own_status,  -- before conflicts are weighed
       repo, agent,
       CASE
           WHEN origin = 'person' OR verdict = 'approved' THEN 1.0
           WHEN origin = 'instruction' THEN round(1 - 0.2 * pow(0.5, conversations), 2)
           ELSE round(0.99 - 0.9 * pow(0.55, conversations), 2)
       END AS confidence,
       worst.freshness, worst.reason AS freshness_reason,
       coalesce(replaced_by, heir, successor, reversed_by, next_lesson) AS superseded_by,
       origin, conversations, first_seen, last_seen, weight, subject, cues, aliases,
       if(text = proposed, statement, decision) AS statement,
       proposed, rewording, verdict, decided_by, decided, decided_because, decided_category,
       coalesce(rivals, []) AS rivals, conflict, coalesce(overrides, []) AS overrides,
       lesson, quote, conversation
FROM judged
LEFT JOIN reversals USING (id)
LEFT JOIN (SELECT alias AS next_alias, id AS next_lesson FROM named)
       ON next_alias = if(status = 'noted', fact_id(repo, agent, lesson.successor), NULL)
LEFT JOIN outcomes USING (id)
LEFT JOIN checked USING (id)
LEFT JOIN (SELECT alias AS successor, id AS heir FROM named) USING (successor);

CREATE VIEW reviewable.facts AS
SELECT *, 'fact' AS kind, weight * (0.5 + confidence) AS value FROM main.facts;

-- `alias` is the id that the event used, by which the fact can still be found.
CREATE VIEW members.facts AS
SELECT fact AS item, 'fact' AS kind, event, alias
FROM fact_aliases JOIN (
    SELECT fact_id(repo, agent, subject) AS alias, id AS event FROM live.fact_stated
    UNION ALL SELECT item, id FROM live.item_decided WHERE kind = 'fact'
    UNION ALL SELECT item, id FROM live.facts_merged
    UNION ALL SELECT unnest([item, rival]), id FROM live.conflict_found
) USING (alias);
