-- needs: facts

-- Conversations that were not with a coding agent, unless a person put them in a repo.
-- The list is every host but Hermes, which is also a chat assistant.
CREATE VIEW personal_sessions AS
SELECT session FROM session_traits
WHERE repo IS NULL AND source NOT IN (
    'aider', 'claude-code', 'cline', 'codex', 'copilot', 'copilot-vscode', 'cursor', 'gemini',
    'goose', 'kilo', 'opencode', 'pi', 'qwen', 'roo'
);

-- What was said in a personal chat was not said to a coding agent. It counts as an import, which
-- stays a draft however often it is seen.
CREATE VIEW attributed_sightings AS
SELECT * REPLACE (
    if(origin IN ('instruction', 'rule') AND session IN (FROM personal_sessions), 'import', origin)
        AS origin
)
FROM all_sightings;

-- The global facts that any agent may read: those that are or were served, and agents' own drafts.
-- Any other draft came from one repo's conversations or from a personal chat, and stays there.
CREATE MACRO is_shared(repo, origin, subject, status, verdict) AS
    repo IS NULL AND coalesce(
        verdict = 'approved' OR origin IN ('person', 'agent') OR status <> 'rejected' AND (
            origin = 'instruction' OR status = 'active'
            OR origin = 'rule' AND NOT subject ^@ 'said:'
        ),
        false
    );

CREATE VIEW shared_facts AS FROM facts WHERE is_shared(repo, origin, subject, status, verdict);

-- The studies that a person defined, and so gave to agents to read.
CREATE VIEW open_studies AS
SELECT DISTINCT study FROM live.study_defined
WHERE on_purpose OR study <> 'default' AND replays IS NULL;

-- What rules learned of one machine's shell and programs, with the places where they saw it.
CREATE VIEW machine_facts AS
WITH seen AS (
    SELECT fact_id(stated.repo, agent, subject) AS alias,
           -- The conversation's writer, since any machine may harvest it again.
           coalesce(head.writer, stated.writer) || ' ' || regexp_extract(
               coalesce(cwd, ''),
               '^(?:/(?:Users|home|Volumes)/[^/]+|/private/|/var/folders/|/?[A-Za-z]:[\\/])'
           ) AS place
    FROM (FROM live.fact_stated WHERE is_wanted(subject)) AS stated
    LEFT JOIN session_traits AS head USING (session)
    WHERE "by" IN ('shell-quirk', 'missing-program')
       OR "by" = 'wrong-program' AND subject ^@ 'program:pip'  -- The system's Python refused it.
       -- The system's own tools take other flags on a Mac than on Linux.
       OR "by" IN ('unknown-flag', 'wrong-arguments') AND split_part(subject, ':', 2) IN (
           'awk', 'base64', 'cat', 'cp', 'cut', 'date', 'df', 'diff', 'du', 'find', 'grep', 'head',
           'ln', 'ls', 'mktemp', 'mv', 'nc', 'netstat', 'ps', 'readlink', 'realpath', 'rm', 'sed',
           'sort', 'stat', 'tail', 'tar', 'top', 'touch', 'uniq', 'wc', 'xargs'
       )
)
SELECT id, list_sort(list(DISTINCT place)) AS places
FROM (SELECT id, unnest(aliases) AS alias FROM facts WHERE origin = 'rule' AND text = proposed)
JOIN seen USING (alias)
GROUP BY id;
