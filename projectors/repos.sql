-- Other names of a repo. A folder is linked to a better-known folder, that to a first commit, and
-- that to a remote, so three steps reach the end.
CREATE VIEW repo_aliases AS
WITH links AS (
    SELECT alias, arg_min(repo, (repo LIKE 'dir:%', clock, writer, seq)) AS repo
    FROM live.repo_linked
    WHERE alias <> repo
    GROUP BY alias
)
SELECT one.alias, coalesce(three.repo, two.repo, one.repo) AS repo
FROM links AS one
LEFT JOIN links AS two ON two.alias = one.repo
LEFT JOIN links AS three ON three.alias = two.repo;

-- Every name under which something was recorded, with the repo that it stands for.
CREATE VIEW repo_names AS
SELECT alias, coalesce(repo_aliases.repo, alias) AS repo
FROM (
    SELECT DISTINCT repo AS alias FROM history.all_repos WHERE is_known(writer, seq)
    UNION SELECT alias FROM repo_aliases
) LEFT JOIN repo_aliases USING (alias)
WHERE alias IS NOT NULL;
