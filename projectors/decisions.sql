-- needs: staleness

-- A view of its own, so that a reading can suppose more of them.
CREATE VIEW item_decisions AS FROM live.item_decided;

-- The lifecycle. `items` names a table or view with (id, aliases, text, status), as its own events
-- have it, and the result is the same rows as people's decisions leave them.
--
-- Decisions that no other has superseded all stand, so two made apart can disagree. An approved
-- item keeps the approved text; if its own wording has moved on since, that is its `rewording`.
CREATE MACRO decided(items) AS TABLE
WITH decisions AS (
    FROM item_decisions
), standing AS (
    SELECT *, (clock, writer, seq) AS turn
    FROM decisions
    WHERE id NOT IN (SELECT unnest(supersedes) FROM decisions)
      -- One that was written again without a secret has its old id as its key.
      AND ref NOT IN (SELECT unnest(supersedes) FROM decisions)
), verdicts AS (
    SELECT owner AS id,
           arg_max(
               struct_pack(
                   ref, verdict, text, instead_of, category, successor, "by", reason, recorded
               ),
               turn
           ) AS last,
           min(if(verdict = 'approved', text, '')) <> max(if(verdict = 'approved', text, ''))
               AS is_split
    FROM standing JOIN (SELECT id AS owner, unnest(aliases) AS item FROM query_table(items))
         USING (item)
    GROUP BY owner
)
SELECT item.* REPLACE (
           coalesce(last.text, item.text) AS text,
           CASE
               WHEN is_split THEN 'contested'
               WHEN last.verdict = 'approved' THEN 'active'
               ELSE coalesce(last.verdict, item.status)
           END AS status
       ),
       item.text AS proposed,
       if(
           last.verdict = 'approved' AND item.text <> last.text
               AND wording_of(item.text) IS DISTINCT FROM last.instead_of,
           item.text, NULL
       ) AS rewording,
       if(is_split, 'split', last.verdict) AS verdict, last.ref AS decision, last."by" AS decided_by,
       last.recorded AS decided, last.reason AS decided_because,
       last.category AS decided_category, if(is_split, NULL, last.successor) AS successor
FROM query_table(items) AS item LEFT JOIN verdicts USING (id);

-- A fact's decisions are listed with the fact, which may have several ids.
CREATE VIEW members.decisions AS
SELECT item, kind, id AS event FROM live.item_decided WHERE kind <> 'fact';
