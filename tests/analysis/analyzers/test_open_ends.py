import pytest

from tests.analysis.repos import commit
from tests.transcripts import Transcript

PAY = "def charge_card(card):\n    return 1\n\n\ndef refund_order(order):\n    return 2\n"
REVIEW = """I read the change.

## Critical issues

- `charge_card` silently drops the error when the gateway times out on a retry.
- Refunds of gift cards are wrong in `shop/pay.py:6`, which ignores their balance.
- Nitpick: the name of `charge_card` is wrong for what is really an authorisation.
"""
ERROR = "shop/pay.py:2: error: Incompatible return value type"
SHRUG = "That error is pre-existing, and not from my change."


@pytest.fixture
def commit_on(tmp_path, git, monkeypatch):
    def commit_on(day, text, path="shop/pay.py"):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{day}T00:00:00Z")
        return commit(git, tmp_path / "shop", {path: text}, f"--date={day}T00:00:00Z")

    return commit_on


@pytest.fixture
def shop(commit_on):
    return commit_on("2026-02-01", PAY)


@pytest.fixture
def talk_on(shop):
    return lambda day: Transcript(f"{day}" * 8, day=day, cwd=str(shop)).user("Look at payments")


@pytest.fixture
def left_by(ledger, shop, tmp_path):
    def left_by(*talks):
        for talk in talks:
            ledger.ingest(talk.save(tmp_path / "talks"))
        return ledger.analyze("open-ends", shop).findings

    return left_by


def test_a_fault_that_was_left_open_leads_until_its_code_changes(ledger, tmp_path, shop, commit_on):
    talk = Transcript("1" * 8, cwd=str(shop)).user("Review the payment code").assistant(REVIEW)
    ledger.ingest(talk.save(tmp_path / "talks"))
    found = ledger.analyze("open-ends", shop).findings
    assert sorted((f.line, f.severity) for f in found) == [(1, "high"), (5, "high")]
    assert ledger.project("priority", repo=shop).data.entries[0].title.startswith("Left open: ")

    commit_on("2026-04-01", PAY.replace("return 1", "raise Timeout"))
    [left] = ledger.analyze("open-ends", shop).findings
    assert "gift cards" in left.title
    ledger.erase("11111111")
    assert ledger.sql("FROM findings") == []


@pytest.mark.parametrize(
    "go_on",
    [
        lambda talk: talk.user("Do the important ones").edit("shop/pay.py").assistant("Done."),
        lambda talk: talk.user("yes").edit("shop/gateway.py").assistant("Done."),
        lambda talk: talk.user("Are you sure of those?").assistant(
            "That `charge_card` drops the error when the gateway times out is intentional.\n\n"
            "Refunds of gift cards ignoring their balance is a false positive."
        ),
    ],
    ids=["edited", "taken up elsewhere", "explained away"],
)
def test_a_fault_that_its_conversation_dealt_with_is_not_open(talk_on, left_by, go_on):
    assert left_by(go_on(talk_on(1).assistant(REVIEW))) == []


def test_a_lone_diagnosis_is_closed_by_an_edit_in_any_file(talk_on, left_by):
    diagnosis = "- P1: `charge_card` silently drops the error when the gateway times out."
    talk = talk_on(1).assistant(diagnosis)
    assert len(left_by(talk)) == 1
    talk.user("The retries belong in the client, I think, so please put them there.")
    assert left_by(talk.edit("shop/gateway.py").assistant("Done.")) == []


def test_a_report_of_work_leaves_only_what_it_says_that_it_left(talk_on, left_by):
    aside = "There is a separate bug in `refund_order`, which silently ignores the currency."
    talk = talk_on(1).edit("shop/cart.py").assistant(f"{REVIEW}\n## Also\n\n{aside}")
    [left] = left_by(talk)
    assert left.title == f"Left open: {aside}"
    assert left.evidence[0].quote.startswith("on 2026-03-01 in conversation 11111111")


def test_a_numbered_title_and_its_text_are_one_fault(talk_on, left_by):
    review = (
        "## Issues\n\n### 1. Refunds are wrong\n\nIn `refund_order`:\n\n"
        "- It pays the tax twice.\n\n"
        "### 2. Races\n\nThe design as a whole has a race between any two of its workers."
    )
    [left] = left_by(talk_on(1).assistant(review))
    assert left.title == "Left open: Refunds are wrong: In `refund_order`: It pays the tax twice."


def test_a_graded_fault_counts_unless_its_code_is_on_another_branch(talk_on, left_by):
    review = (
        "- **P1 — Cards are charged twice.** `charge_card` has no key for a second attempt.\n"
        "- **P1 — Coupons never expire.** `apply_coupon` in `shop/pay.py` skips the date."
    )
    [left] = left_by(talk_on(1).assistant(review))
    assert "charged twice" in left.title


def test_a_line_number_alone_does_not_pin_a_fault_to_a_function(talk_on, left_by, commit_on):
    review = "- P1: `shop/pay.py:6` silently drops every coupon that has run out."
    assert len(left_by(talk_on(1).assistant(review))) == 1
    commit_on("2026-04-01", f"{PAY}\n\ndef apply_coupon(): ...\n")
    assert left_by() == []


def test_a_repos_own_sessions_give_open_ends_but_no_orders_or_scripts(ledger, shop, talk_on):
    order = "- `refund_order` is broken, so agents must always run the repair script first.\n"
    for day in (1, 2, 3):
        talk = talk_on(day).run("make lint").run("make build").run("make test")
        talk.assistant(REVIEW + order).save(shop / ".specstory/history")
    ledger.ingest(shop / ".specstory/history")
    assert ledger.sql("SELECT DISTINCT contributed FROM sessions") == [{"contributed": True}]
    found = [f for f in ledger.analyze(None, shop).findings if f.evidence[-1].ref]
    assert [f.rule for f in found] == ["left-open", "left-open"]
    assert not any("repair" in finding.title for finding in found)


def test_a_check_that_agents_pass_over_is_open_until_it_passes(talk_on, left_by):
    [once] = left_by(talk_on(1).run("mypy . | tail", ERROR).assistant(SHRUG))
    assert (once.severity, once.path) == ("medium", "shop/pay.py")
    [twice] = left_by(talk_on(2).run("uv run mypy .", ERROR, failed=True).assistant(SHRUG))
    assert (twice.id, twice.severity) == (once.id, "high")
    assert ERROR in twice.title
    assert left_by(talk_on(3).run("uv run --package web mypy .", "Success")) == [twice]
    assert left_by(talk_on(4).run("mypy .", "Success")) == []


def test_a_check_that_was_passed_over_fades_and_goes_as_the_code_moves(talk_on, left_by, commit_on):
    left_by(talk_on(1).run("mypy .", ERROR, failed=True).assistant(SHRUG))
    commit_on("2026-06-01", "", "shop/cart.py")
    assert [finding.severity for finding in left_by()] == ["low"]
    commit_on("2026-06-02", PAY.replace("    return 2\n", ""))
    assert left_by() == []


@pytest.mark.parametrize(
    ("command", "remark"),
    [
        ("mypy shop/cart.py", SHRUG),
        ("mypy .", "That is pre-existing: the sandbox lacks the stubs."),
        ("mypy .", "I will look at that."),
    ],
)
def test_a_failure_that_may_not_be_the_repos_is_not_open(talk_on, left_by, command, remark):
    assert left_by(talk_on(1).run(command, ERROR, failed=True).assistant(remark)) == []


def test_a_failing_test_is_found_by_its_name_and_needs_a_second_witness(
    talk_on, left_by, commit_on
):
    commit_on("2026-02-02", "package shop\nfunc TestTax(t *testing.T) {}\n", "tax_test.go")
    for day, severity in ((1, "low"), (2, "high")):
        talk = talk_on(day).run("go test ./...", "--- FAIL: TestTax (0.01s)", failed=True)
        [left] = left_by(talk.assistant(SHRUG))
        assert (left.path, left.severity) == ("tax_test.go", severity)
