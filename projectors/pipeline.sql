-- needs: events, facts, sharing

-- Runs that change nothing until someone approves them.
CREATE VIEW candidate_runs AS
WITH proposed AS (
    SELECT run AS id, [run] AS aliases, text, 'draft' AS status, recorded AS last_seen
    FROM live.run_proposed
)
FROM decided('proposed');

CREATE VIEW reviewable.runs AS
SELECT *, 'run' AS kind, 'model' AS origin, 1.0 AS value FROM candidate_runs;

-- A candidate's choices date from its approval.
CREATE VIEW version_choices AS
SELECT unnest(choices, recursive := true), run, coalesce(status = 'active', true) AS is_adopted,
       struct_pack(time := coalesce(decided, recorded), clock, writer, seq) AS turn
FROM live.versions_chosen
LEFT JOIN (SELECT id AS run, status, decided FROM candidate_runs) USING (run);

-- Adopted candidates of which nothing is left, since others were adopted over all their choices.
CREATE VIEW replaced_runs AS
SELECT run AS id
FROM (
    SELECT run, turn < max(turn) OVER (PARTITION BY artifact) AS is_replaced
    FROM version_choices
    WHERE is_adopted AND run IN (SELECT id FROM candidate_runs)
)
GROUP BY run
HAVING bool_and(is_replaced);

-- A version that has gone with its inputs gives way to the one that was chosen before it.
CREATE VIEW artifacts AS
WITH versions AS (
    FROM live.artifact_built
), in_use AS (
    SELECT arg_max_null(version, turn) AS key
    FROM version_choices
    WHERE is_adopted AND (version IS NULL OR version IN (SELECT key FROM versions))
    GROUP BY artifact
)
SELECT artifact AS id, step, shape, grouped_as, title, text, model,
       coalesce(repo_aliases.repo, versions.repo) AS repo, session, started, ended, conversations,
       recorded AS built, versions.id AS event, key
FROM versions SEMI JOIN in_use USING (key) LEFT JOIN repo_aliases ON alias = versions.repo;

CREATE VIEW layers AS
SELECT step AS layer, count(*) AS artifacts,
       string_agg(DISTINCT coalesce(model, 'extracted'), ', ' ORDER BY coalesce(model, 'extracted'))
           AS made_by,
       max(built) AS last_built
FROM artifacts
GROUP BY step
ORDER BY min(list_position(['map', 'group', 'fold', 'reduce'], shape)), step;

CREATE VIEW members.artifacts AS
SELECT artifact AS item, 'artifact' AS kind, id AS event FROM live.artifact_built;

CREATE VIEW searchable.artifacts AS
SELECT id,
       CASE
           WHEN step = 'episodes' THEN 'episode'
           WHEN step = 'core' THEN 'core'
           WHEN shape = 'group' THEN 'rollup'
           ELSE 'artifact'
       END AS kind,
       step AS layer, text, title, ended AS time, repo, coalesce(model, 'extracted') AS source,
       session AS session_id
FROM main.artifacts
WHERE text <> '';

-- A repo's core enters its brief only in words that a person approved.
CREATE VIEW cores AS
WITH built AS (
    SELECT id, [id] AS aliases, text, if(model IS NULL, 'active', 'draft') AS status, repo, key,
           conversations, built AS last_seen, if(model IS NULL, 'rule', 'model') AS origin
    FROM artifacts
    WHERE step = 'core' AND text <> ''
    QUALIFY row_number() OVER (PARTITION BY repo ORDER BY built DESC, id) = 1
)
FROM decided('built');

CREATE VIEW reviewable.cores AS
SELECT *, 'artifact' AS kind, 0.5 AS value FROM main.cores;

-- Approved words stay while the core moves on, but not once their version has gone with its inputs.
CREATE VIEW brief_cores AS
SELECT repo AS scope, id, [(file.path, file.conversations) FOR file IN files[:5]] AS files,
       if(
           verdict = 'approved' AND text NOT IN (
               SELECT text FROM history.artifact_built SEMI JOIN hidden USING (writer, seq)
               WHERE step = 'core'
               EXCEPT SELECT text FROM live.artifact_built WHERE step = 'core'
           ),
           text, NULL
       ) AS approved
FROM cores JOIN (SELECT key, files FROM live.artifact_built) USING (key)
WHERE repo IS NOT NULL AND status IN ('active', 'draft');

CREATE VIEW adopted_versions AS
SELECT version, turn = max(turn) FILTER (counts) OVER (PARTITION BY artifact) AS is_in_use
FROM (
    SELECT *, version IS NULL OR version IN (SELECT key FROM live.artifact_built) AS counts
    FROM version_choices
)
WHERE is_adopted;

-- A harvested fact's key begins with that of its artifact, and it is sighted while that version is
-- in use. Once a person has decided on the fact, it is enough that the version ever was.
CREATE OR REPLACE VIEW sightings AS
FROM attributed_sightings
WHERE NOT coalesce(key ^@ 'artifact:', false)
   OR split_part(key, '/', 1) IN (
       SELECT version FROM adopted_versions
       WHERE is_in_use OR alias IN (SELECT item FROM live.item_decided)
   );

-- So does the key of a link that the harvest found. A merge stays once its fact is decided on.
CREATE OR REPLACE VIEW merges AS
FROM live.facts_merged
WHERE NOT coalesce(key ^@ 'artifact:', false)
   OR split_part(key, '/', 1) IN (
       SELECT version FROM adopted_versions
       WHERE is_in_use OR facts_merged.item IN (SELECT item FROM live.item_decided)
   );

CREATE OR REPLACE VIEW conflicts_found AS
FROM live.conflict_found
WHERE NOT coalesce(key ^@ 'artifact:', false)
   OR split_part(key, '/', 1) IN (SELECT version FROM adopted_versions WHERE is_in_use);
