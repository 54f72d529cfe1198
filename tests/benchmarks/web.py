"""Each call of the web page, over HTTP, against the Python call that it makes.

python -m tests.benchmarks.web HISTORY [--messages 1000000] [--runs 5]

Server and client share this process, so its CPU time covers both.
"""

import argparse
import tempfile
from functools import partial

from ledger import Ledger
from ledger.commands.web.reads import BEST_HITS, PAGE_REASONS
from ledger.commands.web.reviews import PAGE_CASES
from ledger.commands.web.shapes import PAGE_ROWS
from tests.benchmarks.histories import deal
from tests.benchmarks.measuring import compare, ms, ratio, table, timed
from tests.commands.web.serving import client_of, serving


def pairs(ledger, run):
    """Each call's name and request, with the Python call."""
    repo = max(ledger.status().repos, key=lambda row: row.active_facts).repo
    [longest] = ledger.sql("SELECT id FROM sessions ORDER BY messages DESC, id LIMIT 1")
    session, fact = longest["id"], ledger.project("facts", limit=1).data[0].id
    project, query = ledger.project, "shadow branch"
    for view in ("bootstrap", "facts", "handbook", "priority"):
        asked = {"view": view, "repo": repo, "at": run}
        yield "view", asked, partial(project, **asked)
    yield "diff", {"view": "facts", "start": {}}, partial(ledger.diff, "facts", {})
    yield "overview", {}, ledger.repos
    yield "milestones", {}, partial(project, "milestones")
    yield "review", {}, partial(ledger.review, limit=PAGE_CASES)
    yield "compare", {"run": run}, partial(ledger.compare_runs, run)
    yield "search", {"text": query}, partial(ledger.search, query, limit=BEST_HITS)
    yield "sessions", {}, partial(project, "sessions", limit=PAGE_ROWS)
    yield "transcript", {"id": session}, partial(ledger.show, session)
    yield "why", {"id": fact}, partial(ledger.why, fact, limit=PAGE_REASONS)
    yield "activity", {}, partial(project, "activity")
    yield "case", {"id": fact}, partial(ledger.case, fact)
    [branch] = ledger.sql("SELECT mode(branch) AS name FROM session_heads WHERE repo = $r", r=repo)
    asked = {"repo": repo, "branch": branch["name"]}
    yield "resume", asked, partial(ledger.resume, **asked)
    yield "freshness", {}, partial(project, "staleness")


def measure(ledger, run, runs):
    rows = []
    with serving(ledger) as site, client_of(site) as client:
        for name, asked, direct in pairs(ledger, run):
            post = partial(client.post, f"/api/{name}", json=asked)
            size_kb = len(post().raise_for_status().content) // 1000
            python, http = compare([partial(timed, direct), partial(timed, post)], most_runs=runs)
            call = f"{name} {asked.get('view', '')}".strip()
            rows.append([call, ms(python), ms(http), ratio(http, python), size_kb])
    header = ["Call", "Python ms", "HTTP ms", "Ratio", "kB"]
    table(f"The web page, at {ledger.status().events:,} events", header, rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("history")
    parser.add_argument("--messages", type=int, default=0)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        ledger = Ledger(home)
        ledger.ingest(options.history)
        run = ledger.derive("core").run
        deal(ledger, options.messages)
        measure(ledger, run, options.runs)


if __name__ == "__main__":
    main()
