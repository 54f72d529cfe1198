-- needs: events, conversations, documents, posts, search

CREATE VIEW studies AS
SELECT study, subject, sections, sources, batch_items, max_tokens, with_dms, repo, replays,
       recorded AS started
FROM live.study_defined
QUALIFY row_number() OVER (PARTITION BY study ORDER BY clock, writer, seq) = 1;

-- All that a study can read. It chooses by `sources`, and reads a day's threads one at a time.
CREATE VIEW study_items AS
SELECT turn.id, ref, 'message' AS kind, text, turn.time,
       coalesce(name || ' (' || role || ')', role) AS author, session_id AS thread, line, repo,
       ['conversations', source, session_id] AS sources, if(role <> 'user', name, NULL) AS speaker
FROM messages AS turn LEFT JOIN session_heads AS head ON head.id = session_id
WHERE (role IN ('user', 'assistant') OR role = 'other' AND source = 'chat')
  AND contributed IS NOT true
UNION ALL
SELECT id, ref, kind, text, time,
       if(own, 'user', coalesce('@' || author, 'someone else'))
           || coalesce(' to @' || reply_to_author, ''),
       '', NULL, NULL, ['posts', source, kind], NULL
FROM posts
UNION ALL
SELECT id, ref, 'note', text, time, coalesce(title, parse_filename(path)), document, part, NULL,
       ['notes'], NULL
FROM documents
UNION ALL
SELECT id, ref, 'observation', text, time, coalesce(agent, 'user'), '', NULL, repo,
       ['observations'], NULL
FROM observations;

CREATE VIEW study_notes AS
SELECT id, study, batch, notes, assessment, reflection, next_focus, run, clock
FROM live.notes_written SEMI JOIN live.batch_read USING (run);

CREATE VIEW claim_edits AS
SELECT id, ref, study, batch, claim, op, text, reason, section, theme, rank, run, recorded AS time,
       list_transform(evidence[:if(op = 'add', -1, -2)], lambda cited: cited.ref) AS refs,
       (clock, writer, seq) AS turn
FROM live.claim_edited SEMI JOIN live.batch_read USING (run);

-- `wording` is the ref of the edit that gave the claim its present text.
CREATE VIEW claims AS
SELECT claim AS id, any_value(study) AS study, arg_max(text, turn) AS text,
       arg_max(section, turn) AS section, arg_max(theme, turn) AS theme,
       arg_max(rank, turn) AS rank,
       CASE arg_max(op, turn) FILTER (op <> 'restructure')
           WHEN 'retire' THEN 'retired' WHEN 'contradict' THEN 'contested' ELSE 'active'
       END AS status,
       if(status = 'active', NULL, arg_max(reason, turn) FILTER (op <> 'restructure')) AS reason,
       min(batch) AS first_batch, max(batch) AS last_batch,
       count(*) FILTER (op IN ('add', 'confirm', 'revise')) AS support,
       arg_max(ref, turn) FILTER (text IS NOT NULL) AS wording, max(time) AS time
FROM claim_edits
GROUP BY claim
HAVING bool_or(op = 'add');

-- The items for and against the present wording of each claim. An item stays evidence when a copy
-- takes its place in `study_items`, as an imported turn does that of a captured one.
CREATE VIEW claim_evidence AS
WITH edits AS (
    FROM claim_edits
    WHERE op <> 'restructure'
    QUALIFY turn >= max(turn) FILTER (text IS NOT NULL) OVER (PARTITION BY claim)
), cited AS (
    SELECT claim, study, unnest(refs) AS ref, op IN ('add', 'confirm', 'revise') AS supports
    FROM edits
)
SELECT DISTINCT claim, study, supports, id, time, line
FROM cited JOIN (
    SELECT id, ref, time, line FROM live.message_recorded
    UNION ALL SELECT id, ref, time, NULL FROM live.post_recorded
    UNION ALL SELECT id, ref, time, line FROM live.document_recorded
    UNION ALL SELECT id, ref, coalesce(time, recorded), NULL FROM live.observation_recorded
) USING (ref);

CREATE VIEW members.claims AS
SELECT claim AS item, 'claim' AS kind, id AS event FROM live.claim_edited;

-- `study:NAME` stands for all that a study and its replays wrote, so that it can be erased whole.
CREATE VIEW understandings AS SELECT 'study:' || study AS id, * FROM studies;

CREATE VIEW members.understandings AS
SELECT 'study:' || unnest(list_distinct([study, replays])) AS item, 'understanding' AS kind, event
FROM (
    SELECT study, id AS event FROM live.study_defined
    UNION ALL SELECT study, id FROM live.batch_offered
    UNION ALL SELECT study, id FROM live.batch_read
    UNION ALL SELECT study, id FROM live.claim_edited
    UNION ALL SELECT study, id FROM live.notes_written
    UNION ALL SELECT study, id FROM live.synthesis_stated
    UNION ALL SELECT started.inputs[1], called.id
    FROM live.model_called AS called JOIN live.run_started AS started USING (run)
    WHERE kind IN ('study', 'synthesis')
) JOIN main.studies USING (study);

CREATE VIEW searchable.claims AS
SELECT id, 'claim' AS kind, 'knowledge' AS layer, text, time, study AS source, section AS title
FROM main.claims
WHERE status <> 'retired' AND study IN (SELECT study FROM main.studies WHERE replays IS NULL);
