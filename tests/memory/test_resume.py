import shlex
import subprocess

import pytest

from ledger import Ledger
from ledger.callers import Actor
from ledger.errors import LedgerError
from ledger.memory.resume.report import MAX_BYTES
from ledger.schemas.conversations import PLAN_HANDOVER
from ledger.sources.reopen import reopen_command
from ledger.sources.repos.checkouts import current_branch
from tests.transcripts import Transcript

REVIEW = """The refunds look sound, but two things need work.

## Critical issues
1. `refund_total` rounds each gift card's share, so a cent can go missing.
2. The webhook handler retries without an idempotency key.

## Strengths
- The migration is reversible.
"""
OPTIONS = """There are two ways to store the shares.

### Option 1: A column on the order
It is the smaller change.

### Option 2: A table of payments
It allows any number of cards.

Which do you prefer?"""


@pytest.fixture
def history(ledger, tmp_path):
    first = Transcript("aaaaaaaa-1", 1, branch="refunds")
    first.user("Refunds should go back to the gift card. Don't touch the tax code.")
    first.assistant(OPTIONS).user("2").edit("shop/payments.py")
    first.run("git commit -am 'Add payments'", "[refunds 1a2b3c4] Add payments\n 1 file changed")
    first.assistant("Done. Payments have their own table now.")
    first.user("Review what is on this branch").assistant(REVIEW)
    second = Transcript("bbbbbbbb-2", 2, branch="refunds")
    second.user("Stop refund_total from rounding each gift card's share").edit("shop/refunds.py")
    second.run("pytest tests/ | tail -3", "FAILED tests/test_refunds.py::test_split\n1 failed")
    second.assistant("The root cause is that `Decimal` gets a float. Let me fix the fixture.")
    second.call("Read", file_path="/work/shop/tests/conftest.py")
    other = Transcript("cccccccc-3", 3).user("Make the logo on the front page larger")
    other.edit("web/logo.css").assistant("The logo is larger.")
    for each in (first, second, other):
        ledger.ingest(each.save(tmp_path), repo="shop")
        ledger.mark(f"after-{each.session}")


def test_a_session_that_carried_out_a_plan_names_it_once(ledger, tmp_path):
    session = Transcript("dddddddd-4").user(f"{PLAN_HANDOVER}\n\n# Round totals\n\nRound half up.")
    ledger.ingest(session.edit("shop/cart.py").assistant("It rounds.").save(tmp_path), repo="shop")
    [listed] = ledger.resume(repo="shop", branch="main").sessions
    assert listed.request == "Implement this: Round totals: Round half up."


def test_a_branch_is_followed_through_its_sessions(history, ledger, snapshot):
    state = ledger.resume(repo="shop", branch="refunds")
    writer = state.goal.ref.partition(":")[0]
    assert str(state).replace(f"{writer}:", "w:") == snapshot
    assert "Refunds should go back" in ledger.show(state.goal.ref).events[0].event.text

    earlier = ledger.resume(repo="shop", branch="refunds", at="after-aaaaaaaa-1")
    assert (earlier.session_count, earlier.failures, len(earlier.open_ends)) == (1, [], 2)
    assert ledger.resume(repo="shop").branch == "main"
    assert str(ledger.resume(repo="shop", branch="nope")) == (
        "No session is recorded for `nope` in shop. "
        "The latest were on `main`, `refunds`; `--branch` picks one.\n"
    )

    def sessions(**filters):
        return [each.id[0] for each in ledger.project("sessions", **filters).data]

    assert sessions(branch="refunds") == ["b", "a"]
    assert sessions(file="shop/refunds.py") == sessions(file="refunds.py") == ["b"]
    assert sessions(file="web/") == ["c"]
    assert sessions(file="funds.py") == sessions(branch="refunds", agent="codex") == []

    ledger.remember("A fact.", repo="blog")
    outsider = Ledger(ledger.home.root, caller=Actor("codex", "blog"))
    with pytest.raises(LedgerError):
        outsider.resume(repo="shop", branch="refunds")
    insider = Ledger(ledger.home.root, caller=Actor("codex", "shop"))
    assert str(insider.resume(repo="shop", branch="refunds")) == str(state)


def test_the_checkouts_branch_is_the_default_and_a_session_that_moved_to_it_counts(
    ledger, git, tmp_path
):
    shop = tmp_path / "my shop"
    git(shop, "init", "--initial-branch", "main")
    git(shop, "commit", "--allow-empty", "--message", "Start")
    git(shop, "worktree", "add", "-b", "tax/vat", str(tmp_path / "vat"))
    talk = Transcript("aaaaaaaa", cwd=str(shop)).user("Add VAT to the totals of the cart")
    talk.run("git switch -c tax/vat", "Switched to a new branch 'tax/vat'")
    for number in range(60):
        talk.user(f"I want 税 {number} " + "税率 " * 400).edit(f"tax{number}.py")
        talk.assistant(f"## Remaining\n- Country{number} " + "未完成 " * 900)
    ledger.ingest(talk.save(tmp_path))

    assert (current_branch(shop), current_branch(tmp_path)) == ("main", None)
    state = ledger.resume(repo=tmp_path / "vat")
    assert (state.branch, state.session_count) == ("tax/vat", 1)
    assert len(str(state).encode()) <= MAX_BYTES
    assert shlex.split(state.reopen) == ["cd", str(shop), "&&", "claude", "--resume", "aaaaaaaa"]


def test_the_reopen_command_runs_nothing_that_a_transcript_names(tmp_path):
    folder = tmp_path / "it's $(touch x); `touch y`"
    folder.mkdir()
    line = reopen_command("codex", "019e-d5", str(folder))
    done = subprocess.run(
        ["sh", "-c", f'codex() {{ pwd; echo "$@"; }}; {line}'], capture_output=True, cwd=tmp_path
    )
    assert done.stdout.decode().splitlines() == [str(folder), "resume 019e-d5"]
    assert reopen_command("codex", "--yolo") is None
    assert reopen_command("codex", "a; ls") is None
    assert reopen_command("chatgpt", "a") is None


def test_a_branchs_goal_is_the_request_that_it_is_named_for(ledger, tmp_path):
    work = Transcript("session", branch="ann/invoice-totals")
    work.user("Could we move over to ann/invoice-totals for a while").assistant("We are there.")
    work.user("The invoice totals are a cent off").edit("shop/totals.py").assistant("Rounded once.")
    work.user("The helper in utils.py is never called anywhere.").assistant("It is gone.")
    work.save(tmp_path)
    ledger.ingest(tmp_path, repo="shop")
    state = ledger.resume(repo="shop", branch="ann/invoice-totals")
    assert state.goal.text == "The invoice totals are a cent off"
    assert state.constraints == []
    assert "By its state: commit the edits" in state.markdown


def test_neither_a_chore_nor_a_side_question_is_the_goal(ledger, tmp_path):
    chore = Transcript("aaaaaaaa-1", 1, branch="refund-emails").user("Create a PR")
    work = Transcript("bbbbbbbb-2", 2, branch="refund-emails")
    work.user("Tell customers when their money is on its way").edit("shop/mail.py")
    work.assistant("They are told now. The tests pass.")
    work.user("How would we translate refund emails one day?").assistant("With gettext.")
    for each in (chore.assistant("It is open."), work):
        ledger.ingest(each.save(tmp_path), repo="shop")
    goal = ledger.resume(repo="shop", branch="refund-emails").goal
    assert goal.text == "Tell customers when their money is on its way"


def test_a_programs_errand_does_not_take_the_place_of_the_work(history, ledger, tmp_path):
    def run_headless(session, branch):
        talk = Transcript(session, 9, branch=branch, entrypoint="sdk-cli")
        talk.user("Write a commit message for this diff").assistant("Round the shares")
        ledger.ingest(talk.save(tmp_path), repo="shop")
        return ledger.resume(repo="shop", branch=branch)

    before = ledger.resume(repo="shop", branch="refunds")
    assert str(run_headless("dddddddd-4", "refunds")) == str(before)
    assert [each.id for each in run_headless("eeeeeeee-5", "nightly").sessions] == ["eeeeeeee-5"]


def test_a_teammates_report_is_not_the_request_that_was_cut_off(ledger, tmp_path):
    asked = "Have the refund code reviewed, and mend what is found"
    talk = Transcript("aaaaaaaa-1").user(asked).assistant("The reviewer is at work.")
    talk.user('<teammate-message teammate_id="critic">The shares are rounded.</teammate-message>')
    ledger.ingest(talk.edit("refunds.py").save(tmp_path), repo="shop")
    state = ledger.resume(repo="shop")
    assert state.next_steps[0].text == f"Finish what was cut off: {asked}"
    assert "teammate" not in str(state)


def test_only_the_machine_that_had_a_session_offers_to_reopen_it(history, ledger, tmp_path):
    ledger.sync(tmp_path / "remote")
    laptop = Ledger(tmp_path / "laptop")
    laptop.sync(tmp_path / "remote", key_file=next((ledger.home.root / "keys").glob("*.key")))
    here, there = (each.resume(repo="shop", branch="refunds") for each in (ledger, laptop))
    assert there.sessions == here.sessions
    assert (here.reopen, there.reopen) == ("claude --resume bbbbbbbb-2", None)
