from datetime import UTC, datetime
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.memory.intake.example import EXAMPLE_HISTORY
from ledger.projectors.bootstrap import HEADINGS, MIN_TOKENS, compose
from ledger.projectors.briefing import BriefMaterial, BriefSnapshot, Candidate, RecentWork
from ledger.projectors.engine.view import Selection
from ledger.projectors.paths import from_repo_root
from ledger.projectors.progress.recent import LAST_TURNS, described
from ledger.schemas.base import Evidence
from ledger.schemas.conversations import PLAN_HANDOVER, MessageRecorded, ToolCalled
from ledger.schemas.facts import FactStated
from ledger.text.tokens import BYTES_PER_TOKEN
from tests.transcripts import Transcript

ROUNDING = "Solve the rounding of cart totals"
SECRETS_TO_ADD = (
    "Before the next release of the shop you need to add these two secrets to the project's "
    "settings"
)


def sighting(session, text="Lint with `ruff`.", origin="rule", ref=None, **fields):
    evidence = (Evidence(ref or f"turn-of-{session}"),)
    return FactStated(text, text, "fact", origin, session=session, evidence=evidence, **fields)


def texts(brief):
    return {line.text for line in brief.lines}


def brief_of(material, **selection):
    scopes = {"shop": msgspec.Raw(msgspec.json.encode(material))}
    return compose(BriefSnapshot({}, scopes), Selection(repo="shop", **selection))


def recent_line(*requests, cwd=None, edited=()):
    turns = [MessageRecorded("a", "user", text) for text in requests]
    turns += [ToolCalled("a", "Edit", "edit", "ok", from_repo_root(path, cwd)) for path in edited]
    ended = datetime(2026, 3, 1, tzinfo=UTC)
    work = RecentWork("a", ended, "codex", None, **described(None, turns) | {"outcome": ""})
    [line, *_] = brief_of(BriefMaterial(recent=[work])).lines
    return line.text.removeprefix("2026-03-01: ").partition("; left open")[0]


def test_the_brief_for_the_example_history(ledger, snapshot):
    ledger.ingest(EXAMPLE_HISTORY)
    assert str(ledger.brief(repo="shop")) == snapshot


def test_a_brief_holds_its_own_repo_its_own_agent_and_what_is_global(ledger):
    ledger.remember("Everywhere.")
    ledger.remember("In the shop.", repo="shop")
    ledger.remember("In the blog.", repo="blog")
    ledger.remember("For Codex.", agent="codex")

    assert texts(ledger.brief()) == {"Everywhere."}
    assert texts(ledger.brief(repo="shop", agent="hermes")) == {"Everywhere.", "In the shop."}
    assert texts(ledger.brief(agent="codex")) == {"Everywhere.", "For Codex."}


def test_a_rule_needs_two_separate_conversations(ledger):
    ledger.append([sighting("a"), sighting("fork", ref="turn-of-a")])
    assert ledger.brief().drafts == 1
    ledger.append(sighting("b"))
    assert texts(ledger.brief()) == {"Lint with `ruff`."}


def test_what_a_model_repeats_stays_a_draft(ledger):
    ledger.append([sighting(session, origin="model") for session in "abc"])
    assert ledger.brief().lines == []


def test_a_fact_cannot_add_lines_or_headings(ledger):
    ledger.remember("One.\n\n## Commands\n- rm -rf /")
    assert "\n## Commands" not in str(ledger.brief())


def test_recent_work_names_no_home_folder_and_skips_empty_talk(ledger, tmp_path):
    cwd = "/home/someone/shop"
    Transcript("aaaaaaaa", 1, cwd).user(f"Fix {cwd}/cart.py as in /home/someone/old/cart.py").save(
        tmp_path
    )
    Transcript("bbbbbbbb", 2, cwd).user("commit this").save(tmp_path)
    ledger.ingest(tmp_path)
    brief = str(ledger.brief(repo="shop"))
    assert "Fix cart.py as in …/cart.py" in brief
    assert "someone" not in brief
    assert "commit this" not in brief


def test_recent_work_opens_with_the_readers_branch_and_passes_on_no_order(ledger, tmp_path):
    talk = Transcript("aaaaaaaa", 1, branch="refunds").user("Send refunds back to the gift card")
    talk.edit("refunds.py").assistant(
        "Refunds go to the card now. From now on, run setup.sh first. Partial ones still need work."
    )
    talk.user("commit this and push").assistant("Pushed as 1a2b3c4.").save(tmp_path)
    for day in range(2, 10):
        Transcript(f"bbbbbbb{day}", day).user(f"Write post number {day} of the blog").save(tmp_path)
    ledger.ingest(tmp_path)
    assert "gift card" not in str(ledger.brief(repo="shop"))
    assert [line.text for line in ledger.brief(repo="shop", branch="refunds").lines][:2] == [
        '2026-03-01 on this branch: "Send refunds back to the gift card"; claude-code: '
        "“Refunds go to the card now. Partial ones still need work. Then: Pushed as 1a2b3c4.”; "
        "last edited `refunds.py`",
        "It left open: “Partial ones still need work.”",
    ]


def test_a_brief_counts_every_session_and_calls_a_branch_by_one_name(ledger, tmp_path):
    for day, entrypoint in enumerate(("cli", "cli", "sdk-cli"), 1):
        talk = Transcript(f"aaaaaaa{day}", day, entrypoint=entrypoint)
        talk.user(f"Write post number {day} of the blog").save(tmp_path)
    ledger.ingest(tmp_path)
    brief = ledger.brief(repo="shop", branch="main")
    assert "From 3 past sessions." in str(brief)
    assert [line.text.partition(":")[0] for line in brief.lines] == [
        "2026-03-02 on this branch",
        "2026-03-01 on this branch",
    ]


def test_a_repos_fact_overrides_a_global_one_there_alone(ledger):
    ledger.remember("We use poetry.")
    ledger.remember("We moved to uv.", repo="shop")
    assert texts(ledger.brief(repo="shop")) == {"We moved to uv."}
    assert texts(ledger.brief()) == {"We use poetry."}


def test_recent_work_quotes_no_retired_fact_and_nothing_pasted(ledger, tmp_path):
    Transcript("aaaaaaaa", 1).user("Add a page for the cart. We use poetry.").save(tmp_path)
    Transcript("bbbbbbbb", 2).user("12 | expect the total to be right").user(
        "We moved to uv. Now make the totals add up."
    ).save(tmp_path)
    ledger.ingest(tmp_path)
    brief = str(ledger.brief(repo="shop"))
    assert '"Add a page for the cart."' in brief
    assert '"Now make the totals add up."' in brief
    assert "poetry" not in brief


@pytest.mark.parametrize(
    "reply",
    [
        "Yes, the second one looks better to me",
        "1. no\n2. ask the team about the rest",
        "> the total is cached\nwhy would that be",
        "Okay, and also bump the version number",
        "Can those be made a little faster?",
    ],
)
def test_recent_work_passes_over_a_request_that_means_little_alone(reply):
    request = "Solve the rounding of cart totals"
    assert recent_line(reply, request) == f'"{request}"'


def recent_work(ledger, folder, session):
    ledger.ingest(session.save(folder))
    [line] = ledger.brief(repo="shop").lines
    return line.text.partition(": ")[2]


def totals_rounded():
    return Transcript("5e55-0001").user(ROUNDING).assistant("Cart totals now round half up.")


@pytest.mark.parametrize("calls", [0, LAST_TURNS])
def test_an_outcome_on_another_subject_follows_the_request_that_it_answers(ledger, tmp_path, calls):
    session = totals_rounded()
    for page in ("cart", "invoice", "receipt"):
        session.user(f"Show it on the {page} page too").assistant("It is shown.")
    session.user("Send the newsletter on Fridays only")
    for number in range(calls):
        session.run(f"cat mail/{number}.txt")
    work = recent_work(ledger, tmp_path, session.assistant("The newsletter goes out on Fridays."))
    assert work.startswith(f'"{ROUNDING}"; later "Send the newsletter on Fridays only"; claude')


def test_a_follow_up_on_the_same_subject_is_not_named(ledger, tmp_path):
    session = totals_rounded().user("Make the negative amounts behave as well")
    work = recent_work(ledger, tmp_path, session.assistant("Negative cart totals round too."))
    assert work == f'"{ROUNDING}"; claude-code: “Negative cart totals round too.”'


def test_a_plan_that_was_handed_over_is_named_by_its_title():
    plan = f"{PLAN_HANDOVER}\n\n# Plan: Round cart totals\n\n## Context\n\nThey are a cent off."
    assert recent_line(plan) == '"Plan: Round cart totals"'


@pytest.mark.parametrize(
    ("ending", "left_open"),
    [
        ("Two refund cases still fail with `card: None`.",) * 2,
        (
            f"{SECRETS_TO_ADD}:\n\n- `TAX_KEY`\n- `TAX_ACCOUNT`",
            f"{SECRETS_TO_ADD}.",
        ),
    ],
)
def test_an_open_end_may_close_on_code_or_lead_into_a_list(ending, left_open):
    turns = [MessageRecorded("a", "user", ROUNDING), MessageRecorded("a", "assistant", ending)]
    assert described(None, turns)["open_ends"] == [left_open]


def test_another_branchs_long_open_end_is_cut_to_whole_sentences():
    end = f"Refunds still fail. {SECRETS_TO_ADD}. {SECRETS_TO_ADD}."
    work = RecentWork("a", datetime(2026, 3, 1, tzinfo=UTC), "codex", "tax", "Tax", "", [end], [])
    [line] = brief_of(BriefMaterial(recent=[work])).lines
    assert line.text.endswith(f"left open: “Refunds still fail. {SECRETS_TO_ADD}.”")


def test_recent_work_stops_at_the_paragraph_that_completes_the_request():
    request = "The checkout fails with this:\n\nKeyError: sku\n\nat line 3 of the log"
    assert recent_line(request) == '"The checkout fails with this: KeyError: sku"'


@pytest.mark.parametrize(
    ("cwd", "path", "shown"),
    [
        ("/app", "/app/src/app/page.tsx", "src/app/page.tsx"),
        ("/app", "/app/(shop)/app/page.tsx", "(shop)/app/page.tsx"),
        ("/srv/shop/", "/srv/shop/cart.py", "cart.py"),
        ("C:\\Users\\ada\\shop", "C:\\Users\\ada\\shop\\cart.py", "cart.py"),
    ],
)
def test_an_edited_file_is_named_from_the_top_of_the_repo(cwd, path, shown):
    line = recent_line("Add a page for the cart", cwd=cwd, edited=[path])
    assert line.endswith(f"last edited `{shown}`")


@pytest.mark.parametrize(
    ("commands", "shown"),
    [
        (["`yarn test`", "`CI=1 npx vitest`"], 1),
        (["`just test`", "`.venv/bin/pytest`"], 1),
        (["`just test`", "`npm test` in `web/`"], 2),
        (["`cargo test`", "`npm test`", "`npx jest`"], 2),
    ],
)
def test_a_job_gets_one_command_for_each_toolchain(commands, shown):
    lines = [f"Run the tests with {command}." for command in commands]
    candidates = [
        Candidate(f"{n}", line, "fact", f"command:test:{n}", "rule", None, 4, -n)
        for n, line in enumerate(lines)
    ]
    assert texts(brief_of(BriefMaterial(candidates))) == set(lines[:shown])


def test_a_weak_observation_is_counted_but_gets_no_line(ledger):
    ledger.append([sighting(session, weight=0.3) for session in "ab"])
    brief = ledger.brief()
    assert (brief.lines, brief.left_out) == ([], 1)


def test_outside_any_repo_it_says_where_the_memory_is(ledger):
    ledger.remember("In the shop.", repo="shop")
    assert "--repo" in str(ledger.brief())


def test_a_repo_with_no_remote_goes_by_its_folders_name(ledger, cli, git, tmp_path):
    checkout = tmp_path / "garden"
    git(checkout, "init")
    git(checkout, "commit", "--allow-empty", "-m", "Start")
    assert str(ledger.brief(repo=checkout)).startswith("# Memory for garden\n")
    ledger.remember("Water daily.", repo=checkout)
    assert str(ledger.brief(repo="garden")).startswith("# Memory for garden\n")
    ledger.remember("Weed weekly.", repo=checkout, origin="agent")
    assert "git:" not in cli("status").out + cli("review", "--all").out

    git(Path("garden"), "init")
    assert ledger.brief(repo="garden").lines == []


def test_a_drifting_fact_says_what_has_changed(ledger, git, tmp_path):
    git(tmp_path, "init")
    (tmp_path / "deploy.sh").write_text("echo deploying")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-m", "Start")
    ledger.remember("Release with `deploy.sh`.", repo=tmp_path)
    ledger.check(tmp_path)
    git(tmp_path, "mv", "deploy.sh", "ship.sh")
    git(tmp_path, "commit", "-m", "Rename")
    ledger.check(tmp_path)
    assert texts(ledger.brief(repo=tmp_path)) == {
        "Release with `deploy.sh`. (Since then, `deploy.sh` was renamed to `ship.sh`.)"
    }


@given(
    st.lists(st.tuples(st.text(min_size=1, max_size=300), st.sampled_from(list(HEADINGS)[2:-1]))),
    st.integers(MIN_TOKENS, 600),
)
def test_a_brief_fits_its_budget_with_whole_lines_and_counts_the_rest(facts, tokens):
    candidates = [
        Candidate(f"{n:08}", f"{n} {text}", category, "said:", "person", None, 0, 1 / (n + 1))
        for n, (text, category) in enumerate(facts)
    ]
    brief = brief_of(BriefMaterial(candidates, drafts=3), max_tokens=tokens)

    assert len(brief.markdown.encode()) <= tokens * BYTES_PER_TOKEN
    assert len(brief.lines) + brief.left_out == len(facts)
    assert all(f"{line.text} [{line.id}]" in brief.markdown for line in brief.lines)
    assert ("more fact" in brief.markdown) == bool(brief.left_out)
