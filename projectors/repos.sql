-- Every name under which something was recorded.
CREATE VIEW recorded_repos AS
SELECT DISTINCT repo AS alias FROM history.all_repos WHERE is_known(writer, seq) AND repo IS NOT NULL;

-- One spelling for a Windows folder: `C:\Code`, `\\?\c:\code`, `/mnt/c/Code` and `/c/Code` are one.
-- `checkouts.windows_folder` does the same.
CREATE MACRO windows_folder(name) AS
    CASE WHEN regexp_matches(replace(name, '\', '/'), '^dir:(//[?.]/)?([A-Za-z]:|(/mnt|/cygdrive)?/[a-z])(/|$)')
    THEN regexp_replace(
        lower(replace(name, '\', '/')), '^dir:(?://[?.]/)?(?:([a-z]):|(?:/mnt|/cygdrive)?/([a-z]))', '\1\2:'
    ) END;

-- What a person last decided about a name. A name that was split off leads to itself.
CREATE VIEW repo_decisions AS
SELECT * FROM (
    SELECT alias, repo, NULL AS left_repo, clock, writer, seq FROM live.repo_joined
    UNION ALL SELECT repo, repo, former, clock, writer, seq FROM live.repo_split
)
QUALIFY row_number() OVER (PARTITION BY alias ORDER BY clock DESC, writer DESC, seq DESC) = 1;

-- The one step that each name takes. A person's decision comes first, then the latest link that was
-- observed in a checkout, then the first that was inferred, then another spelling of the folder.
CREATE VIEW repo_steps AS
WITH inferred AS (
    FROM live.repo_linked AS link
    ANTI JOIN repo_decisions AS split ON (split.left_repo, split.alias) = (link.alias, link.repo)
    WHERE link.alias <> link.repo
), decided_or_inferred AS (
    SELECT alias, repo, 0 AS rank, 0 AS turn, clock, false AS vacated FROM repo_decisions
    UNION ALL
    SELECT alias, repo, CASE WHEN observed THEN 1 WHEN repo LIKE 'dir:%' THEN 3 ELSE 2 END,
           if(observed, -clock, clock), clock, vacated
    FROM inferred
), spellings AS (
    SELECT alias, arg_min(alias, (rank, alias)) OVER same AS repo,
           -- `/a/App` and `/a/app` are two folders, unless something shows that `a` is a drive.
           bool_or(NOT regexp_matches(alias, '^dir:/[a-z](/|$)')) OVER same AS is_windows
    FROM (
        SELECT alias, 4 + (alias NOT LIKE 'dir:_:%')::INTEGER AS rank FROM recorded_repos
        UNION ALL SELECT alias, rank FROM decided_or_inferred WHERE alias <> repo
    )
    WHERE windows_folder(alias) IS NOT NULL
    WINDOW same AS (PARTITION BY windows_folder(alias))
)
SELECT alias, repo, clock, vacated FROM (
    FROM decided_or_inferred
    UNION ALL SELECT alias, repo, 4, 0, 0, false FROM spellings WHERE is_windows
)
QUALIFY row_number() OVER (PARTITION BY alias ORDER BY rank, turn, repo) = 1 AND alias <> repo;

-- Other names of a repo: where each chain of steps ends. Two machines can make a circle between
-- them, and that ends where its latest step leads.
CREATE VIEW repo_aliases AS
WITH RECURSIVE steps AS MATERIALIZED (
    FROM repo_steps
), walks AS (
    SELECT alias, repo, clock, [alias] AS passed FROM steps
    UNION ALL
    SELECT walks.alias, steps.repo, steps.clock, list_append(passed, walks.repo)
    FROM walks JOIN steps ON steps.alias = walks.repo
    WHERE NOT list_contains(passed, walks.repo)
), ends AS (
    SELECT *, len(passed) AS nth,
           arg_max(list_position(passed, repo), len(passed)) OVER (PARTITION BY alias) AS circle
    FROM walks
)
SELECT * FROM (
    SELECT alias, if(
        any_value(circle) IS NULL, arg_max(repo, nth), arg_max(repo, (clock, repo)) FILTER (nth >= circle)
    ) AS repo
    FROM ends
    GROUP BY alias
)
WHERE alias <> repo;

-- Every name under which something was recorded, with the repo that it stands for.
CREATE VIEW repo_names AS
SELECT alias, coalesce(repo_aliases.repo, alias) AS repo
FROM (
    FROM recorded_repos UNION SELECT alias FROM repo_aliases UNION SELECT alias FROM repo_decisions
) LEFT JOIN repo_aliases USING (alias);

-- The name that a person last gave each repo.
CREATE VIEW repo_given_names AS
SELECT coalesce(repo_aliases.repo, named.repo) AS repo, arg_max(name, (clock, writer, seq)) AS name
FROM live.repo_named AS named LEFT JOIN repo_aliases ON alias = named.repo
GROUP BY 1;

-- The folders in which each name was in use. `seen` is when, in microseconds: the time of the
-- session if that showed its own remote, and else the time at which the folder was looked at.
CREATE VIEW repo_visits AS
WITH shown AS (
    SELECT DISTINCT alias[5:] AS cwd, repo FROM history.repo_linked
    WHERE is_known(writer, seq) AND reason = 'git showed this remote'
), visits AS (
    SELECT repo AS name, folder, clock, clock AS seen, created_ns, first_commit, pushed
    FROM live.checkout_seen
    UNION ALL BY NAME
    SELECT head.repo AS name, coalesce(root, head.cwd) AS folder, clock,
           if(remote IS NULL AND shown.repo IS NULL, clock, coalesce(epoch_us(time), 0)) AS seen
    FROM live.session_recorded AS head LEFT JOIN shown USING (cwd, repo)
    WHERE head.repo NOT LIKE 'dir:%' AND head.cwd IS NOT NULL
    UNION ALL BY NAME
    SELECT repo AS name, alias[5:] AS folder, clock, clock AS seen FROM live.repo_linked
    WHERE alias LIKE 'dir:%' AND reason = 'the same checkout' AND NOT observed
)
SELECT name, folder, max(seen) AS seen, min(clock) AS first_recorded,
       coalesce(arg_max(created_ns, clock), 0) AS created_ns,
       arg_max(first_commit, clock) AS first_commit, coalesce(arg_max(pushed, clock), false) AS pushed
FROM visits
GROUP BY name, folder;

-- All that a checkout is looked up in, as one mapping that snapshots can hold. Beside the names it
-- has the marks that `ledger/sources/repos/names.py` reads.
CREATE VIEW repo_lookup AS
WITH names AS MATERIALIZED (
    FROM repo_names
), marks AS (
    SELECT 'seen:' || json_array(name, folder, seen, created_ns, first_commit, pushed) AS mark,
           name AS alias
    FROM repo_visits
    UNION SELECT 'name:' || name, repo FROM repo_given_names
    UNION SELECT 'vacated:' || alias, alias FROM repo_steps WHERE vacated
    UNION SELECT if(alias = repo, 'split:', 'joined:') || alias, alias FROM repo_decisions
    UNION SELECT 'undone:' || alias || '>' || repo, alias FROM (
        SELECT alias, repo FROM history.repo_linked WHERE is_known(writer, seq) AND observed
        EXCEPT SELECT alias, repo FROM live.repo_linked
    )
)
FROM names UNION ALL SELECT mark, repo FROM marks JOIN names USING (alias);
