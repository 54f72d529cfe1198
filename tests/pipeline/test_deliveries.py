import pytest

from ledger.pipeline.results import result
from ledger.projectors.progress.state import Progress
from tests.pipeline.test_results import EXPORT, agent, call, commit, edit, told, user

ADDED = "Added a CSV export of invoices."
OPEN = call("run", 'gh pr create --title "Export invoices"', output="https://a.test/o/r/pull/7")
RELEASE = call("run", "gh release create v2 -t 'v2: Tax'", output="https://a.test/releases/tag/v2")


def shipped(*calls, reply="Done."):
    return told(*EXPORT, user("ship it"), *calls, agent(reply)).removeprefix(ADDED).strip()


@pytest.mark.parametrize(
    ("calls", "ending"),
    [
        ([OPEN], "Opened PR #7 “Export invoices”."),
        ([OPEN, call("run", "gh pr merge --squash")], "Merged PR #7 “Export invoices”."),
        ([call("run", "npm publish", output="+ shop@2.0.0")], "Published shop@2.0.0."),
        ([call("run", "cargo publish", output="   Published shop v2.0")], "Published shop v2.0."),
        ([RELEASE], "Released v2 “Tax”."),
    ],
)
def test_what_calls_prove_ends_the_result_in_place_of_the_talk_about_it(calls, ending):
    assert shipped(*calls, reply="The branch went out to the team.") == ending


@pytest.mark.parametrize(
    "attempt",
    [
        call("run", "gh pr merge 7", "failed"),
        call("run", "gh pr merge 7", "declined"),
        call("run", "gh pr merge 7 --auto"),
        call("run", "gh pr merge 7 || true"),
        call("run", "gh pr merge 7 2>&1 | tail"),
        call("run", "git commit -m 'Forbid gh pr merge 7'"),
        call("run", "npm publish --dry-run", output="+ shop@2.0.0"),
        call("run", "gh release create v2 --draft", output="https://a.test/releases/tag/v2"),
    ],
)
def test_a_call_that_proves_nothing_is_no_delivery(attempt):
    assert shipped(attempt) == ""


def test_bad_news_after_a_delivery_is_kept():
    assert shipped(OPEN, reply="It is up.\n\nTwo tests are failing in CI.").endswith(
        "“Export invoices”. Then: Two tests are failing in CI."
    )


def test_a_merge_by_the_user_follows_the_work_that_it_merged_and_is_cited():
    ready, merged = agent("Refunds now reach the card in PR #8."), user("ok, merged")
    turns = [user("Have a helper mend the refunds"), ready, merged, agent("Shall I release?")]
    turns += [user("yes"), edit("version.py"), commit("Bump the version"), RELEASE]
    text, cited = result(Progress([*turns, agent("Done.")]))
    assert text == (
        "(1) Refunds now reach the card in PR #8. The user reported merging PR #8. "
        "(2) Committed “Bump the version”. Released v2 “Tax”."
    )
    assert merged in cited and RELEASE in cited


@pytest.mark.parametrize("words", ["is it merged?", "merged?", "merged cells lose their border"])
def test_other_talk_of_merging_reports_no_merge(words):
    assert "merging" not in told(*EXPORT, user(words), agent("I cannot tell."))


def test_a_merge_among_several_pull_requests_gets_no_guessed_number():
    turns = user("Review them"), agent("PR #3 and PR #4 are sound."), user("merged"), agent("Good.")
    assert told(*turns).endswith("The user reported merging a PR.")
