-- needs: events, conversations, documents, posts, facts, sharing

-- Any view in the schema `searchable` is searched; docs/architecture.md has the columns. This one
-- has them all, so that other views can leave out what they lack. A rejected fact is never offered.
-- A lesson's evidence starts with the turn that it quotes, and ends with any that took it back.
CREATE VIEW searchable.facts AS
WITH known AS MATERIALIZED (
    FROM main.facts WHERE status <> 'rejected'
), sighted AS (
    SELECT fact_id(repo, agent, subject) AS alias, time, evidence[1].ref AS quoted,
           if(lesson.reversal IS NULL OR len(evidence) < 2, NULL, evidence[-1].ref) AS reversing
    FROM live.fact_stated
    WHERE lesson IS NOT NULL
), turns AS (
    SELECT ref, id AS turn, source_id FROM live.message_recorded
    UNION ALL SELECT ref, id, source_id FROM live.tool_called
), cited AS (
    SELECT id, list_sort(list(turn) FILTER (NOT is_reversal)) AS quotes,
           arg_max(source_id, (time, turn)) FILTER (NOT is_reversal) AS source_id,
           arg_max(turn, (time, turn)) FILTER (is_reversal) AS reversed_in
    FROM (SELECT id, unnest(aliases) AS alias FROM known WHERE lesson IS NOT NULL)
    JOIN (
        SELECT alias, time, unnest([quoted, reversing]) AS ref, unnest([false, true]) AS is_reversal
        FROM sighted
    ) USING (alias)
    JOIN turns USING (ref)
    GROUP BY id
)
SELECT id, 'fact' AS kind, 'knowledge' AS layer, text, last_seen AS time, repo, agent,
       origin AS source, NULL::VARCHAR AS title, status, freshness,
       coalesce(superseded_by, if(status = 'superseded', reversed_in, NULL)) AS superseded_by,
       is_shared(repo, origin, subject, status, verdict) AS shared,
       lesson.kind AS lesson, lesson.speaker AS role,
       if(status = 'superseded' AND facts.superseded_by IS NULL, lesson.reversal, NULL) AS reversal,
       array_to_string(lesson.situations || [lesson.context], ' ') AS context,
       if(facts.lesson IS NULL, NULL, conversation) AS session_id, source_id, quotes
FROM known AS facts LEFT JOIN cited USING (id);

-- Raw records are too many to compare after every change, so they are compared by the bucket: a
-- conversation, a note, or a stretch of one writer's events.
CREATE MACRO search_stretch(writer, seq) AS writer || '/' || seq // 2048;

-- No event of these stretches comes earlier. Unlike a bucket's name, this lets a scan skip rows.
CREATE MACRO search_first_seq(buckets) AS
    list_min([try_cast(split_part(b, '/', 2) AS INTEGER) FOR b IN buckets])::BIGINT * 2048;

CREATE VIEW search_buckets AS
SELECT writer, seq, key, session AS bucket FROM history.message_recorded
UNION ALL SELECT writer, seq, key, session FROM history.tool_called
UNION ALL SELECT writer, seq, key, session FROM history.session_recorded
UNION ALL SELECT writer, seq, key, document FROM history.document_recorded
UNION ALL SELECT writer, seq, key, search_stretch(writer, seq) FROM history.post_recorded
UNION ALL SELECT writer, seq, key, search_stretch(writer, seq) FROM history.observation_recorded;

CREATE MACRO search_ends(text, most) AS
    CASE WHEN length(text) <= most THEN text ELSE text[:most // 2] || ' … ' || text[-most // 2:] END;

-- All that was kept of an input is searched, and of an output unless the checkout has it.
CREATE MACRO search_call_text(tool, action, outcome, target, input, output) AS
    concat_ws(
        chr(10),
        trim(tool || ' ' || search_ends(target, 2000)),
        nullif(trim(replace(
            regexp_replace(input, '["\]}]*[{,]"[\w-]+":["\[]*|\\[nt]|"?}$', ' ', 'g'), '\"', '"'
        )), ''),
        nullif(CASE
            WHEN outcome <> 'ok' THEN output
            WHEN action = 'edit' THEN ''
            WHEN action IN ('read', 'search') THEN output[:160]
            ELSE output
        END, '')
    );

-- A join to this skips the rows of other conversations, where a filter would read all their columns.
CREATE MACRO search_rows(source, buckets) AS TABLE
SELECT writer, seq FROM query_table(source) WHERE session IN (SELECT unnest(buckets));

-- A `thread` is a conversation up to a long pause. `turn` counts its messages and calls apart.
CREATE MACRO search_places(buckets) AS TABLE
WITH turns AS (
    SELECT writer, seq, session, time, line, ref, true AS is_message FROM live.message_recorded
    SEMI JOIN search_rows('history.message_recorded', buckets) USING (writer, seq)
    WHERE NOT withdrawn
    UNION ALL
    SELECT writer, seq, session, time, line, ref, false FROM live.tool_called
    SEMI JOIN search_rows('history.tool_called', buckets) USING (writer, seq)
    WHERE NOT withdrawn AND NOT is_own_output(own_output, tool, target)
), paused AS (
    SELECT writer, seq, session, is_message, row_number() OVER conversation AS nth,
           time - lag(time) OVER conversation > INTERVAL 6 HOURS AS after_pause
    FROM turns ANTI JOIN captured_twins USING (writer, seq)
    WINDOW conversation AS (PARTITION BY session ORDER BY time, line, ref)
), threaded AS (
    SELECT *, hash(session, count(*) FILTER (after_pause) OVER (
        PARTITION BY session ORDER BY nth ROWS UNBOUNDED PRECEDING
    )) AS thread
    FROM paused
)
SELECT writer, seq, is_message, thread,
       row_number() OVER (PARTITION BY thread, is_message ORDER BY nth) AS turn
FROM threaded;

-- The texts join their places last, so that they stream past and are never sorted or held. Taken
-- together they are the larger side of that join, which is the one that DuckDB streams.
CREATE MACRO search_turns(buckets) AS TABLE
WITH texts AS (
    SELECT writer, seq, session, time, source_id, text, role, name FROM history.message_recorded
    UNION ALL BY NAME
    SELECT writer, seq, session, time, source_id, tool, action, outcome, target, input, output, cwd,
           duration_ms
    FROM history.tool_called
), heads AS (
    SELECT session, max(source) AS source, max(repo) AS repo
    FROM live.session_recorded
    WHERE session IN (SELECT unnest(buckets))
    GROUP BY session
)
SELECT writer || ':' || seq AS id,
       CASE WHEN is_message THEN 'message' WHEN outcome = 'failed' THEN 'error' ELSE 'tool_call' END
           AS kind,
       if(is_message, text, search_call_text(tool, action, outcome, target, input, output)) AS text,
       CASE WHEN action IN ('read', 'edit') AND outcome = 'ok' THEN
           if(target ^@ '/' OR cwd IS NULL, target, cwd || '/' || target)
       END AS path,
       action = 'edit' AS edits, time, source_id, role, name, cwd, duration_ms, source, repo,
       source AS agent, session AS session_id, session AS bucket, thread, turn
FROM texts JOIN search_places(buckets) USING (writer, seq) LEFT JOIN heads USING (session)
WHERE session IN (SELECT unnest(buckets));

CREATE MACRO search_records(buckets) AS TABLE
SELECT id, 'observation' AS kind, text, nullif(array_to_string(tags, ' '), '') AS title,
       coalesce(time, recorded) AS time, repo, agent, key AS source_id,
       search_stretch(writer, seq) AS bucket
FROM live.observation_recorded
WHERE seq >= search_first_seq(buckets) AND bucket IN (SELECT unnest(buckets))
UNION ALL BY NAME
SELECT id, 'post' AS kind, text, time, source, source_id, '@' || author AS title, post.kind AS role,
       search_stretch(writer, seq) AS bucket
FROM live.post_recorded AS post
WHERE seq >= search_first_seq(buckets) AND bucket IN (SELECT unnest(buckets))
UNION ALL BY NAME
SELECT id, 'note' AS kind, text, time, 'notes' AS source, title, path || ':' || line AS source_id,
       document AS bucket
FROM documents
WHERE document IN (SELECT unnest(buckets));
