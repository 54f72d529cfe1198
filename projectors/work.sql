-- needs: commits

CREATE VIEW latest_traces AS
FROM with_known_repo('live.work_traced')
QUALIFY row_number() OVER (PARTITION BY session ORDER BY clock DESC, writer DESC, seq DESC) = 1;

-- The commits that hold each session's work, as last traced.
CREATE VIEW session_commits AS
SELECT session AS session_id, repo, sha, time, subject, basis, files, lines, reverted_by,
       id AS event
FROM with_known_repo('live.commit_linked')
SEMI JOIN (SELECT session, unnest(commits) AS sha FROM latest_traces) USING (session, sha);

-- What became of each session's edits, in lines. A session with no row has not been traced.
CREATE VIEW session_fates AS
SELECT session AS session_id, repo, fate,
       list_sum([file.written FOR file IN files])::BIGINT AS written,
       list_sum([file.committed FOR file IN files])::BIGINT AS committed,
       list_sum([file.standing FOR file IN files])::BIGINT AS standing,
       files, recorded AS traced, id AS event
FROM latest_traces
WHERE fate IS NOT NULL;

-- Sessions, and their subagents, whose work does not stand. A few lines say nothing of a session,
-- and what is uncommitted and still on disk is under way.
CREATE VIEW dropped_work AS
SELECT session AS session_id, fate
FROM session_fates JOIN live.session_recorded ON session_id = coalesce(parent, session)
WHERE fate <> 'landed' AND written >= 3 AND 2 * standing < written;

CREATE VIEW members.commits AS
SELECT sha AS item, 'commit' AS kind, id AS event FROM live.commit_linked;
