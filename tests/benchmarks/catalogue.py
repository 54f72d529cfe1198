"""What is timed: each operation, as every interface that has it is asked for it.

A function among the arguments is called before each run, for a write that needs a new target.
"""

from itertools import count
from typing import NamedTuple

from ledger.projectors.engine.view import all_views
from ledger.schemas.facts import FactStated

MARK = "imported"
MINED_COMMITS = 200
MOST_RUNS = 5
DRAFTS = 4 * 3 * MOST_RUNS  # Four decisions, through three interfaces.
QUERY = "SELECT tool, count(*) FROM tool_calls WHERE failed GROUP BY tool"


class Operation(NamedTuple):
    name: str
    cli: list | None = None
    python: tuple | None = None
    mcp: tuple | None = None
    web: tuple | None = None


def call(method, *arguments, **options):
    return method, arguments, options


def ask(name, **arguments):
    return name, arguments


def job(name, *arguments):
    return Operation(name, [*name.split(), *arguments])


def deriving_jobs(subject, mined):
    """They come first, so that the views which they fill have something to show."""
    yield job("mark", MARK)
    yield job("derive core")
    yield job("study new", "default")
    yield job("study next")
    if mined:
        yield job("mine", "--limit", MINED_COMMITS)
        yield job("analyze")
    yield job("check")


def views(repo):
    for view in all_views():
        yield Operation(
            f"project {view}",
            ["project", view],
            call("brief", repo=repo) if view == "bootstrap" else call("project", view, repo=repo),
            ask("brief") if view == "bootstrap" else None,
            ask("view", view=view, repo=repo),
        )


def reads(subject, mined=False):
    ledger = subject.ledger
    repo = ledger.status().repos[0].repo
    session = _longest_session(ledger)
    fact = ledger.project("facts", limit=1).data[0].id
    yield from views(repo)
    for name, text in {"two words": subject.keywords, "a sentence": subject.question}.items():
        requests = call("search", text), ask("search", query=text), ask("search", text=text)
        yield Operation(f"search, {name}", ["search", text], *requests)
    requests = call("show", session), ask("show", id=session), ask("transcript", id=session)
    yield Operation("show, the longest session", ["show", session], *requests)
    yield Operation("why", ["why", fact], call("why", fact), *[ask("why", id=fact)] * 2)
    changes = ask("diff", view="facts", start=MARK, repo=repo)
    diff = call("diff", "facts", MARK, repo=repo)
    yield Operation("diff", ["diff", "facts", "--from", MARK], diff, changes, changes)
    yield Operation("log", ["log"], call("events", limit=50))
    yield Operation("sql", ["sql", QUERY], call("sql", QUERY))
    yield Operation("status", ["status"], call("status"), web=ask("overview"))
    queue = call("review", repo=repo)
    yield Operation("review", ["review", "--list"], queue, web=ask("review", repo=repo))
    files = ["README.md"]
    related = call("related", files, repo=repo), ask("related", files=files)
    if mined:
        yield Operation("related", ["related", *files], *related)


def writes(subject):
    numbers = count()

    def text():
        return f"The service on port {next(numbers)} needs a restart after a change of schema."

    def rival():
        return f"The default timeout is {next(numbers)} seconds."

    drafts = [text() for _ in range(DRAFTS)]
    subject.ledger.log.append(
        [FactStated(subject=each, text=each, category="pitfall", origin="agent") for each in drafts]
    )
    subject.ledger.refresh()
    found = subject.ledger.project("facts", status="draft", limit=10**9).data
    waiting = {fact.id: fact.text for fact in found if fact.text in drafts}

    def draft():
        return waiting.popitem()[0]

    remember = call("remember", text, repo="."), ask("remember", text=text)
    yield Operation("remember", ["remember", text], *remember)
    subject.ledger.remember(rival(), repo=subject.checkout)
    yield Operation("remember, replacing a fact", ["remember", rival])

    def on_the_page(key, **more):
        def request():
            case = subject.ledger.case(draft())
            return {"id": case.id, "version": case.version, "key": key, "request": case.id} | more

        return "decide", request

    for verb in ("approve", "reject", "deprecate"):
        yield Operation(verb, [verb, draft], call(verb, draft), web=on_the_page(verb[0]))
    edit = on_the_page("e", text=text())
    yield Operation("edit", ["edit", draft, text], call("edit", draft, text), web=edit)
    yield Operation("append", ["append", text], call("append", text))


def other_jobs(subject, folder):
    """In an order in which each finds what it needs. Erasure is last: it empties the views."""
    ledger, folder = subject.ledger, folder / "out" / subject.name
    folder.mkdir(parents=True)
    yield job("revert", lambda: ledger.append("A note to take back.")[0], "--yes")
    yield job("rollback --dry-run", MARK)
    yield Operation("ingest, nothing new", ["ingest", subject.history, "--repo", "."])
    yield job("compact", _longest_session(ledger), "--budget", 8000, "--no-model")
    yield job("apply --dry-run", "--target", "all")
    for form in ("knowledge", "pairs", "parquet"):
        yield job(f"export {form}", folder / form)
    yield job("sync", folder / "remote", "--yes")
    yield job("hooks install --dry-run", "claude-code")
    yield job("model")
    yield job("verify")
    yield job("rebuild")
    yield job("erase", lambda: ledger.append("A note to erase.")[0], "--yes")


def _longest_session(ledger):
    return ledger.sql("SELECT id FROM sessions ORDER BY messages DESC, id LIMIT 1")[0]["id"]
