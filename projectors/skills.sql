-- needs: commits, decisions

-- A skill that the last mining did not bear out is withdrawn, unless someone has decided on it.
CREATE VIEW judged_skills AS
WITH proposed AS (
    SELECT skill AS id, [skill] AS aliases, 'skill' AS kind, text, status, repo, value,
           round(hits / nullif(trials, 0), 2) AS confidence, recorded AS last_seen,
           writer || ':' || seq AS version
    FROM with_known_repo('live.skill_mined')
    QUALIFY row_number() OVER (PARTITION BY skill ORDER BY clock DESC, writer DESC, seq DESC) = 1
)
SELECT skill.*, checked.freshness, checked.reason AS freshness_reason
FROM decided('proposed') AS skill
-- A new name alone does not mend a stale skill.
LEFT JOIN freshness AS checked
    ON item = skill.id AND (wording = wording_of(text) OR NOT contains(text, chr(10)))
WHERE verdict IS NOT NULL OR skill.id IN (SELECT unnest(skills) FROM minings);

CREATE VIEW reviewable.skills AS FROM judged_skills;

-- A skill's text is its name, a paragraph on when to use it, and the rest: `body`, in Markdown.
-- An edit of one line only renames: the rest is as last approved, or else as it was mined then.
-- `status` is pattern, draft, approved, rejected, deprecated or contested. Only skills that are
-- `offered`, which is approved and not stale, are guidance.
CREATE VIEW skills AS
WITH wordings AS (
    SELECT skill AS id, text, recorded, (false, clock, writer, seq) AS turn FROM live.skill_mined
    UNION ALL
    SELECT item, text, recorded, (true, clock, writer, seq) FROM live.item_decided
    WHERE kind = 'skill' AND verdict = 'approved' AND contains(text, chr(10))
), worded AS (
    SELECT *, regexp_extract(
        replace(if(contains(text, chr(10)), text, coalesce((
            SELECT arg_max(earlier.text, turn) FROM wordings AS earlier
            WHERE earlier.id = own.id AND earlier.recorded <= own.decided
        ), proposed)), chr(13), ''),
        '(?s)^[^\n]*\s*(?:(\pL.*?)(?:\n\s*\n|$))?\s*(.*)', ['description', 'body']
    ) AS parts
    FROM judged_skills AS own
)
SELECT id, trim(split_part(text, chr(10), 1), '# ' || chr(13)) AS name,
       -- A mined description opens with the mined name, which a new name replaces.
       if(
           NOT contains(text, chr(10)) AND parts.description SIMILAR TO 'Use this .*\. The change .*',
           rtrim(name, '.') || regexp_extract(parts.description, '\. The change .*'),
           coalesce(nullif(replace(parts.description, chr(10), ' '), ''), name)
       ) AS description,
       parts.body, repo, if(status = 'active', 'approved', status) AS status,
       freshness, freshness_reason,
       status = 'active' AND freshness IS DISTINCT FROM 'stale' AS offered,
       confidence, hits, trials, mined_from, naming_confidence, value, example, commands,
       signals, terms_used, terms_rejected, similar_files, false_positives,
       [split_part(cited.ref, ':', -1)[:8] FOR cited IN evidence] AS commits
FROM worded
JOIN (
    SELECT id AS version, * EXCLUDE (id, text, repo, status, value) FROM live.skill_mined
) USING (version);

CREATE VIEW members.skills AS
SELECT skill AS item, 'skill' AS kind, id AS event FROM live.skill_mined;

CREATE VIEW searchable.skills AS
SELECT id, 'skill' AS kind, 'knowledge' AS layer, text, last_seen AS time, repo, status, freshness
FROM judged_skills
WHERE status NOT IN ('rejected', 'pattern');

CREATE VIEW families AS
SELECT repo, unnest(families, recursive := true)
FROM (
    FROM with_known_repo('live.families_found')
    QUALIFY row_number() OVER (PARTITION BY repo ORDER BY clock DESC, writer DESC, seq DESC) = 1
);
