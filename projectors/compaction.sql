-- These views ignore reverts: the ids may stand in a window that is still open, and have to work.
CREATE VIEW archive_pages AS
SELECT DISTINCT ON (archive, page) archive, page, pages, session, role, tool, outcome, text
FROM history.context_archived
WHERE is_known(writer, seq)
ORDER BY archive, page, clock, writer, seq;

CREATE MACRO page_ids(id, pages) AS if(pages > 1, format('{0}-1 to {0}-{1}', id, pages), NULL);

-- A long text can also be had a page at a time, as `ID-1` and so on.
CREATE VIEW archives AS
SELECT archive AS id, string_agg(text, '' ORDER BY page) AS text, min(session) AS session,
       min(role) AS role, min(tool) AS tool, min(outcome) AS outcome,
       page_ids(archive, max(pages)) AS pages
FROM archive_pages
GROUP BY archive
UNION ALL
SELECT archive || '-' || page, text, session, role, tool, outcome, page_ids(archive, pages)
FROM archive_pages
WHERE pages > 1;

CREATE VIEW members.archives AS
SELECT unnest(if(pages > 1, [archive, archive || '-' || page], [archive])) AS item,
       'archive' AS kind, writer || ':' || seq AS event
FROM history.context_archived
WHERE is_known(writer, seq);

CREATE VIEW compaction_events AS
SELECT compaction AS id, session, budget_tokens, tokens, model, folded, stubbed,
       folded || stubbed AS archives, (len(archives) + 79) // 80 AS pages,
       make_timestamp(stamp) AS time, writer || ':' || seq AS event
FROM history.context_compacted
WHERE is_known(writer, seq);

-- `text` is all that left the window. `ID-1` and so on list it, 80 lines to a page.
CREATE VIEW compactions AS
WITH heads AS NOT MATERIALIZED (
    SELECT DISTINCT ON (id) * FROM compaction_events ORDER BY id, time, event
), parts AS NOT MATERIALIZED (
    SELECT heads.id, place, text,
           format('[{}] {}: ', archive, coalesce(nullif(tool, ''), role)) AS label
    FROM (
        SELECT id, unnest(archives) AS archive, generate_subscripts(archives, 1) AS place FROM heads
    ) AS heads
    JOIN archives ON archives.id = archive
)
SELECT id, text, session, time, budget_tokens, tokens, model, len(folded) AS folded,
       len(stubbed) AS stubbed, coalesce(page_ids(id, pages), id || '-1') AS contents
FROM heads LEFT JOIN (
    SELECT id, string_agg(label || text, repeat(chr(10), 2) ORDER BY place) AS text
    FROM parts GROUP BY id
) USING (id)
UNION ALL BY NAME
SELECT id || '-' || (place + 79) // 80 AS id,
       string_agg(label || regexp_replace(text[:120], '\s+', ' ', 'g'), chr(10) ORDER BY place) AS text
FROM parts
GROUP BY 1;

CREATE VIEW members.compactions AS
SELECT unnest([id] || [id || '-' || page FOR page IN range(1, pages + 1)]) AS item,
       'compaction' AS kind, event
FROM compaction_events
UNION ALL
SELECT id, 'compaction', writer || ':' || seq
FROM (SELECT id, unnest(archives) AS archive FROM compaction_events)
JOIN history.context_archived USING (archive)
WHERE is_known(writer, seq);
