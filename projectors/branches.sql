-- needs: conversations

-- The branches that a session worked on, and until when. A host records only one, so those that the
-- session switched to or committed on are read from what git printed. A command that first changes
-- its folder may be in another repo.
CREATE VIEW session_branches AS
WITH printed AS (
    SELECT session_id, time,
           regexp_extract(
               output,
               '(?m)^(?:\[(\S+) [0-9a-f]{7,40}\] |Switched to (?:a new )?branch ''(\S+)'')',
               ['committed', 'switched']
           ) AS found
    FROM tool_calls
    WHERE action = 'run' AND regexp_matches(target, 'git (commit|switch|checkout)')
      AND NOT regexp_matches(target, '\bgit init\b|\bcd \W?(/tmp|\$|\.\.)')
), named AS (
    SELECT session_id, found.committed || found.switched AS branch, time,
           found.committed <> '' AS has_committed
    FROM printed
    UNION ALL
    SELECT id, branch, time, true FROM session_heads
)
SELECT session_id, branch, max(time) AS time
FROM named
WHERE branch NOT IN ('', 'HEAD')
GROUP BY session_id, branch
-- Sessions often look in on the trunk, to pull it.
HAVING bool_or(has_committed) OR branch NOT IN ('main', 'master');
