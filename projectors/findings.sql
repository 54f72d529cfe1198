-- needs: commits, decisions

-- No finding is a draft, so none waits in `ledger review`; any can be approved or rejected.
CREATE VIEW judged_findings AS
WITH resolutions AS (
    SELECT item AS finding, max((clock, writer, seq)) AS resolution, max(recorded) AS resolved
    FROM live.finding_resolved
    GROUP BY item
), reported AS (
    SELECT finding AS id, [finding] AS aliases, 'finding' AS kind, kind AS analyzer, title AS text,
           if(resolution > (clock, writer, seq), 'resolved', 'open') AS status, status AS presence,
           repo, rule, action, severity, path, line, observed, report.evidence AS cited, seconds,
           tokens, occurrences, score, draft, subject AS subject_digest, digest, report.id AS event,
           min(recorded) OVER (PARTITION BY finding) AS first_seen, recorded AS last_seen,
           if(presence = 'resolved', resolved, NULL) AS resolved
    FROM with_known_repo('live.finding_reported') AS report LEFT JOIN resolutions USING (finding)
    QUALIFY row_number() OVER (PARTITION BY finding ORDER BY clock DESC, writer DESC, seq DESC) = 1
)
FROM decided('reported');

CREATE VIEW reviewable.findings AS FROM judged_findings;

-- `status` is open, resolved or dismissed. `evidence` lists what was seen in the checkout, with no
-- `ref`, and then the events that are cited. `updated` is when the finding last changed.
CREATE VIEW findings AS
SELECT id, analyzer AS kind, rule, text AS title, path, line, severity, action,
       if(status IN ('rejected', 'deprecated'), 'dismissed', presence) AS status,
       verdict IS NOT DISTINCT FROM 'approved' AS confirmed,
       [{'ref': NULL::VARCHAR, 'quote': seen} FOR seen IN observed] || cited AS evidence,
       seconds, tokens, occurrences, score, draft, repo, first_seen, last_seen AS updated, resolved,
       decided_because AS reason, event
FROM judged_findings;

CREATE VIEW members.findings AS
SELECT finding AS item, 'finding' AS kind, id AS event FROM live.finding_reported
UNION ALL
SELECT item, 'finding', id FROM live.finding_resolved;

CREATE VIEW searchable.findings AS
SELECT id, 'finding' AS kind, 'knowledge' AS layer, concat_ws(chr(10), title, path, action) AS text,
       updated AS time, repo, status
FROM main.findings
WHERE status = 'open' AND findings.kind <> 'diff';
