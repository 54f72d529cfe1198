-- needs: repos

-- A turn that a hook captured without the transcript's id, and the imported `twin` that stands for
-- it. Repeats such as "continue" pair off in order. What was imported more than a minute before the
-- hook first saw those words is an earlier repeat, and no twin. Codex gives hooks an `exec-` id for each
-- call of a script, which its rollout may lack. Gemini CLI tells hooks of a subagent's calls as its parent's.
CREATE VIEW captured_twins AS
WITH turns AS (
    SELECT writer, seq, clock, recorded, session, time, line, key LIKE 'hook:%' AS captured,
           (role = 'assistant') || left(text, 2000) AS says
    FROM live.message_recorded
    WHERE session IN (SELECT session FROM history.message_recorded WHERE key LIKE 'hook:%')
    UNION ALL
    SELECT writer, seq, clock, recorded, coalesce(parent, session), time, line,
           key LIKE 'hook:%' OR key LIKE 'codex:t:exec-%',
           if(action = 'other', tool, action) || ' ' || target
    FROM live.tool_called
    LEFT JOIN (
        SELECT DISTINCT session, parent FROM history.session_recorded
        WHERE source = 'gemini' AND parent IS NOT NULL
    ) USING (session)
    WHERE (line IS NULL OR key IS NULL OR key NOT LIKE 'codex:t:exec-%') AND coalesce(parent, session) IN (
        SELECT session FROM history.tool_called
        WHERE key LIKE 'hook:%' OR (key LIKE 'codex:t:exec-%' AND line IS NULL)
    )
), recent AS (
    FROM turns
    QUALIFY recorded + INTERVAL 1 MINUTE
          > min(recorded) FILTER (captured) OVER (PARTITION BY session, says)
), numbered AS (
    SELECT *, row_number() OVER (
        PARTITION BY session, says, captured ORDER BY time, line, clock, writer, seq
    ) AS nth
    FROM recent
)
SELECT any_value(writer) FILTER (captured) AS writer, any_value(seq) FILTER (captured) AS seq,
       any_value(writer || ':' || seq) FILTER (captured) AS id,
       any_value(writer || ':' || seq) FILTER (NOT captured) AS twin
FROM numbered
GROUP BY session, says, nth
HAVING count(*) = 2;

CREATE VIEW messages AS
SELECT id, session AS session_id, role, text, time, source_id, name, line, ref, scripted
FROM live.message_recorded ANTI JOIN captured_twins USING (writer, seq)
WHERE NOT withdrawn;

-- Whether a call holds ledger's own output. An older release stored that unmarked, and the
-- transcript may be gone, so the usual ways to ask are known here too.
CREATE MACRO is_own_output(own_output, tool, target) AS
    own_output OR regexp_matches(tool, 'ledger_+(search|show|why|brief|diff|remember)$')
    OR regexp_matches(
        target,
        '^([^<"]*[;&|] *)?((uvx|uv run|pipx run|\S*python\S* -m) +)?(\S*/)?ledger +'
        || '(search|show|why|project|log|sql|diff|review)( |$)'
    );

CREATE VIEW tool_calls AS
SELECT id, session AS session_id, tool, outcome NOT IN ('ok', 'pending') AS failed, outcome, action,
       target, input, output, output_chars, exit_code, duration_ms, cwd, time, source_id, line, ref,
       is_own_output(own_output, tool, target) AS own_output
FROM live.tool_called ANTI JOIN captured_twins USING (writer, seq)
WHERE NOT withdrawn;

CREATE VIEW token_usage AS
SELECT id, session AS session_id, model, input_tokens, output_tokens, cache_read_tokens,
       cache_write_tokens, time, line
FROM live.tokens_used;

CREATE VIEW observations AS
SELECT id, text, coalesce(repo_aliases.repo, note.repo) AS repo, agent, tags,
       coalesce(time, recorded) AS time, key, ref
FROM live.observation_recorded AS note
LEFT JOIN repo_aliases ON alias = note.repo;

-- Sessions without the totals, which take a pass over every turn.
CREATE VIEW session_heads AS
SELECT session AS id, source, coalesce(repo_aliases.repo, head.repo) AS repo, title, model, parent,
       cwd, branch, path, time, head.id AS event, contributed
FROM live.session_recorded AS head
LEFT JOIN repo_aliases ON alias = head.repo;

CREATE VIEW sessions AS
WITH turns AS (
    SELECT session_id AS id, min(time) AS started, max(time) AS ended,
           count(*) FILTER (role = 'user') AS prompts, count(role) AS messages,
           count(failed) AS tool_calls, count(*) FILTER (failed) AS failed_calls
    FROM (
        SELECT session_id, time, role, NULL AS failed FROM messages
        UNION ALL
        SELECT session_id, time, NULL, failed FROM tool_calls
    )
    GROUP BY session_id
), tokens AS (
    SELECT session_id AS id, sum(COLUMNS('.*_tokens')) FROM token_usage GROUP BY session_id
)
SELECT id, source, repo, title, model, parent, cwd, branch, path, contributed,
       coalesce(started, time) AS started, coalesce(ended, time) AS ended,
       coalesce(COLUMNS('^(prompts|messages|.*_calls|.*_tokens)$'), 0) AS '\1'
FROM session_heads LEFT JOIN turns USING (id) LEFT JOIN tokens USING (id);

CREATE VIEW members.sessions AS
SELECT session AS item, 'session' AS kind, id AS event FROM live.session_recorded;
