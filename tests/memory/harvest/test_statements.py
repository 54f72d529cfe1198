import pytest

from tests.memory.harvest.talk import facts, said, texts, warns


@pytest.mark.parametrize(
    "sentence",
    [
        "Always run the linter before you commit.",
        "Never push directly to main.",
        "From now on, use pnpm instead of npm.",
        "Use tabs in this repo.",
        "Don\u2019t ever edit the generated client by hand.",
        "Before committing, always run `make fmt`.",
        "You must never mock the database in integration tests.",
        "Going forward, write commit messages in the imperative.",
        "We use poetry.",
        "We moved to uv.",
        "We've switched from Jest to Vitest.",
        "This project uses pnpm, not npm.",
        "In this repo we always squash before merging.",
        "Never commit secrets or .env files.",
        "Always run the migrations before the tests, or they fail.",
    ],
)
def test_an_unmistakable_standing_instruction_is_active_in_the_users_words(sentence):
    (fact,) = facts(said(f"Looks good. {sentence} Now fix the cart."))
    assert (fact.origin, fact.text, fact.repo) == ("instruction", sentence, "shop")


@pytest.mark.parametrize(
    "text",
    [
        "no, use httpx instead of requests",
        "Don't use default exports",
        "Always return 404 for unknown ids",
        "I prefer small commits",
        "Stop adding comments everywhere",
        "Add the export endpoint.\n- Always use UTC timestamps",
    ],
)
def test_a_doubtful_instruction_waits_to_be_repeated(text):
    assert [fact.origin for fact in facts(said(text))] == ["rule"]


@pytest.mark.parametrize(
    "text",
    [
        "Don't commit yet",
        "Don't change anything, just tell me",
        "Never mind, use the old one",
        "Always use this helper for the retry",
        "Should we always use tabs?",
        "The test always fails on CI",
        "Never called from anywhere, so delete the function",
        "In this repo, add a README",
        "We use the id to look up the user",
        "> Always run the deploy script",
        "```\nAlways run the deploy script\n```",
        "The reviewer wrote:\nAlways run the deploy script",
        'The README says "Be careful. Always run the deploy script. Good luck."',
        "# Plan\nAlways run the deploy script",
        "Always run the deploy script. " + "Step after step. " * 100,
        "Always use /Users/ada/bin/python for scripts",
    ],
    ids=lambda text: text[:40],
)
def test_requests_questions_and_pasted_text_are_left_out(text):
    assert texts(facts(said(text))) == []


@pytest.mark.parametrize("role", ["assistant", "delegator", "other"])
def test_only_the_user_gives_instructions(role):
    assert not facts(said("Always run the linter first.", role))


def test_small_differences_of_wording_are_one_subject():
    assert (
        len(facts(said("Please do not use default exports!"), said("don't use default exports")))
        == 1
    )


def test_an_instruction_is_global_only_when_the_user_says_so():
    (everywhere,) = facts(said("In all my projects, never force-push."))
    (homeless,) = facts(said("Always answer in French."), repo=None)
    assert (everywhere.repo, everywhere.origin) == (None, "instruction")
    assert (homeless.agent, homeless.origin) == ("claude-code", "rule")


def test_an_open_question_is_a_draft():
    (fact,) = facts(said("We still need to decide whether carts expire."))
    assert (fact.category, fact.origin) == ("question", "rule")


def test_a_forbidden_program_is_a_cue():
    (fact,) = facts(said("We use pnpm, not npm."))
    assert warns(fact, "npm install")
    assert not warns(fact, "pnpm install")


def test_a_correction_is_one_subject_however_it_is_put():
    assert (
        len(facts(said("no, use httpx instead of requests"), said("Use httpx, not requests."))) == 1
    )


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("Never edit a migration. Add a new one instead. Thanks.", 2),
        ("Never touch gen/. It is overwritten on every build.", 2),
        ("Always use double quotes. Now fix the login page.", 1),
        ("Always use double quotes. It crashed again.", 1),
    ],
)
def test_an_order_keeps_the_sentence_that_completes_it(typed, kept):
    assert texts(facts(said(typed))) == [". ".join(typed.rstrip(".").split(". ")[:kept]) + "."]


@pytest.mark.parametrize(
    ("typed", "source", "is_general"),
    [
        ("From now on, always store money as integer cents.", "chat", True),
        ("Never force-push to main.", "chat", True),
        ("Always write docstrings in the Google style.", "chatgpt", True),
        ("Always use metric units.", "chatgpt", False),
        ("From now on, reply only in JSON.", "chat", False),
        ("Never edit src/gen by hand.", "chat", False),
        ("We use pnpm, not npm.", "chat", False),
    ],
)
def test_outside_a_repo_only_a_plainly_general_order_is_active(typed, source, is_general):
    (fact,) = facts(said(typed), repo=None, source=source)
    expected = (
        ("instruction", None) if is_general else ("rule", None if source == "chat" else source)
    )
    assert (fact.origin, fact.agent) == expected


def test_the_case_of_a_flag_tells_two_orders_apart():
    lower, upper = facts(said("Never run `chmod -r`."), said("Never run `chmod -R`."))
    assert lower.subject != upper.subject
    assert upper.cues[0].words == ("chmod", "-R")


def test_an_order_that_is_to_be_written_down_counts():
    (fact,) = facts(said("Add a rule to never commit generated files"))
    assert (fact.origin, fact.text) == ("instruction", "Never commit generated files.")
