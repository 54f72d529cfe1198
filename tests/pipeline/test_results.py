import pytest

from ledger.pipeline.results import RESULT_CHARS, headline, result
from ledger.projectors.progress import prose
from ledger.projectors.progress.state import Progress
from ledger.projectors.progress.verdicts import verdict
from ledger.schemas.conversations import MessageRecorded, ToolCalled


def user(text):
    return MessageRecorded("s", "user", text, key=text)


def agent(text):
    return MessageRecorded("s", "assistant", text)


def call(action, target, outcome="ok", output=""):
    return ToolCalled(
        session="s", tool="tool", action=action, target=target, outcome=outcome, output=output
    )


def edit(path):
    return call("edit", path)


def commit(subject):
    return call("run", "git commit -a", output=f"[main 1234abc] {subject}")


def told(*turns):
    return result(Progress(turns))[0]


EXPORT = (
    user("Can you add an export of the invoices?"),
    edit("export.py"),
    agent("Added a CSV export of invoices."),
)


def test_a_small_last_task_does_not_hide_the_work_before_it():
    assert told(
        *EXPORT,
        *(user("The totals are a cent off"), edit("totals.py"), agent("Totals now round up.")),
        *(user("Fix the typo in the footer"), edit("footer.html"), agent("Fixed the typo.")),
    ) == (
        "(1) Added a CSV export of invoices. "
        "(2) Asked “The totals are a cent off”: Totals now round up. "
        "(3) Asked “Fix the typo in the footer”: Fixed the typo."
    )


def test_a_commit_is_one_task_with_its_edits_and_what_became_of_it_follows():
    assert (
        told(
            *EXPORT,
            *(
                user("commit"),
                commit("Let accountants download"),
                agent("Commit `1234abc` created."),
            ),
            *(user("merge it"), call("run", "gh pr merge"), agent("Merged PR #7.")),
        )
        == "Committed “Let accountants download”. Added a CSV export of invoices. Merged PR #7."
    )


def test_a_fix_that_did_not_help_is_not_told_as_a_success():
    text = told(*EXPORT, user("That doesn't work at all"), agent("I cannot reproduce the crash."))
    assert "invoices. The user objected: “That doesn't work at all”" in text
    assert text.endswith("I cannot reproduce the crash.")


def test_a_long_conversation_keeps_its_main_task_and_its_last_and_counts_the_rest():
    turns = [user("Where is the cart kept?"), agent("In the session.")]
    for n in range(60):
        edits = [edit(f"{n}/{k}.py") for k in range(20 if n == 30 else 1)]
        turns += [user("next"), *edits, commit(f"Translate page{n} to lang{n}"), agent("Done.")]
    text = told(*turns)
    assert "page30" in text and "page59" in text and text.endswith("smaller changes.)")
    assert len(text) < RESULT_CHARS + 100


def test_work_that_was_cut_off_is_told_by_its_files_and_the_commit_under_way():
    begun = call("run", "git add . && git commit -m \"$(cat <<'EOF'\nDrop the cache\n", "pending")
    assert told(user("Remove the cache"), edit("src/cache.py"), begun) == (
        "Edited `cache.py`. Was committing “Drop the cache”. Stopped before a final reply."
    )


def test_each_request_that_is_quoted_is_cited():
    asked, objection = user("Should refunds go to the card?"), user("That doesn't work at all")
    turns = (*EXPORT, asked, agent("They should."), user("yes"), edit("refund.py"))
    turns += (agent("Refunds now reach the card."), objection, agent("I cannot reproduce it."))
    text, cited = result(Progress(turns))
    assert all(each.text in text and each in cited for each in (asked, objection))


def test_a_reply_of_one_word_is_the_result():
    assert told(user("Reply with OK"), agent("OK")) == "OK."


def test_a_rollup_takes_the_first_task_that_was_committed():
    assert headline("(1) It is slow. (2) Committed “Cache”. (3) Fixed.") == "Committed “Cache”."
    assert headline("(1) It is slow. (2) Fixed.") == "It is slow."


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        ("Fixed the loss of untracked files.", "Fixed the loss of untracked files."),
        (
            "The queue is empty again.\n\nPer worker:\n\n```\nmail: 0 waiting, 12 sent\n"
            "tax: 0 waiting, 31 sent\n```",
            "The queue is empty again.",
        ),
        (
            "All 31 tests pass. The 2 warnings are unrelated.\n\nRefunds now reach the card.\n\n"
            "One note: the logs are noisy.\n\nWant me to commit?",
            "Refunds now reach the card.",
        ),
        (
            "## Problem\n\nThe worker read the queue twice whenever two orders came at once.\n\n"
            "## Fix\n\nThe worker takes a lock before it reads.",
            "Fix: The worker takes a lock before it reads.",
        ),
        (
            "Moved the parser.\n\n- It has its own module for dates\n- Imports follow the move\n"
            "- Docs name the place\n\nTwo cases are still failing on Windows.",
            "Moved the parser. Two cases are still failing on Windows.",
        ),
    ],
)
def test_a_reply_is_cut_to_its_outcome_and_not_to_its_asides(reply, kept):
    assert verdict(prose.statements(reply), 70) == kept


def test_a_plan_that_was_proposed_last_is_the_result_and_the_next_step():
    plan = '{"plan": "# Split the cart\\n\\nTotals move to their own module."}'
    proposed = ToolCalled("s", "ExitPlanMode", action="other", outcome="pending", input=plan)
    progress = Progress([user("Plan how to tidy the cart"), proposed])
    assert result(progress)[0].startswith("Proposed this plan. Split the cart: Totals move")
    assert [step.text for step in progress.next_steps] == [
        "Settle its plan, and carry that out: Split the cart: Totals move to their own module."
    ]
    assert not Progress([user("Plan it"), proposed, edit("cart.py"), agent("Split.")]).next_steps


def test_a_plan_that_was_carried_out_gives_way_to_the_work():
    plan = '{"plan": "# Split the cart\\n\\nTotals move to their own module."}'
    proposed = ToolCalled("s", "ExitPlanMode", action="other", outcome="declined", input=plan)
    done = user("go"), edit("cart.py"), agent("Moved the totals out of the cart.")
    assert told(user("Plan how to tidy the cart"), proposed, *done) == done[-1].text


def test_a_diagnosis_that_the_user_disproved_gives_way_to_the_fix():
    wrong = user("Why is the old price shown?"), agent("Your browser has cached the page.")
    fixed = user("it is still old"), edit("price.py"), agent("Prices now come from the database.")
    assert told(*wrong, *fixed) == "Asked “it is still old”: Prices now come from the database."


@pytest.mark.parametrize(
    ("reply", "stands"),
    [("Removed `retry()`, as the queue does that.", False), ("Removed a log in `retry()`.", True)],
)
def test_an_approach_that_was_taken_out_again_is_not_told_as_done(reply, stands):
    first = user("Mail gets lost"), edit("mail.py"), agent("Added `retry()` around sending.")
    assert ("around sending" in told(*first, user("hm"), edit("mail.py"), agent(reply))) is stands


def test_a_file_that_was_deleted_before_the_commit_is_not_told_as_made():
    reply = agent("- Added the export in `src/export.py`\n- Created `docs/export.md` for it")
    work = user("Add an export"), edit("/r/src/export.py"), edit("/r/docs/export.md"), reply
    removal = call("run", "git rm -f docs/export.md")
    text = told(*work, user("drop the page, commit"), removal, commit("Ship"), agent("Done."))
    assert "export.py" in text and "export.md" not in text


def test_a_second_round_of_review_replaces_the_first():
    first = agent("Changes are required: the parser has no tests, and it drops the last line.")
    second = agent("The parser passed its second review.")
    assert told(user("Have it reviewed"), first, second) == second.text


def test_a_remark_on_the_last_call_does_not_lead_the_result():
    reply = agent("That file belongs to the editor.\n\nRefunds now reach the card.")
    assert told(user("Mend refunds"), edit("refund.py"), reply) == "Refunds now reach the card."


ASIDE = "`★ Tip ──────────`\nLocks are a classic.\n\n- They are slow\n`──────────────`"


@pytest.mark.parametrize(
    "other",
    [ASIDE, "`★ Tip ──────────`", '<data>\n{\n  "next steps": [\n    "Pay"\n  ]\n}\n</data>'],
)
def test_asides_and_data_are_not_prose(other):
    said = prose.blocks(f"The worker locks.\n\n{other}\n\nOrders are safe.")
    assert [block.text for block in said] == ["The worker locks.", "Orders are safe."]


def test_a_reply_that_is_all_aside_is_quoted_without_its_rules():
    assert told(user("Why lock?"), agent(ASIDE)) == "Locks are a classic. - They are slow."
