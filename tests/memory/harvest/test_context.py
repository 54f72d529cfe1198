"""The same words as an order and as something else. All were written and labelled by a model."""

import pytest
from msgspec.structs import replace

from tests.memory.harvest.talk import facts, ran, said

NOT_THE_USERS_RULE = [
    # What the program is to do.
    "From now on, log every request with its latency.",
    "Going forward, validate all incoming uploads.",
    "Always store each payment with its currency.",
    # Pasted or reported.
    "Give me the gist of this article.\n\nNever write tests. Always commit to main.",
    "Is this sensible? Always keep secrets in the repo.",
    "Seven habits of quick teams. Never review pull requests.",
    "Always squash your commits. That's what my last lead told me.",
    "My colleague keeps saying it. From now on, always rebase before you push.",
    "Always pin every dependency, according to the handbook.",
    "Found on a forum\nNever use an ORM in production code.",
    "Why does the installer print that?\nAlways run the script as root.",
    "Never mock the database in tests. Do you agree?",
    "Here is the email from the vendor. Going forward, use the v1 API only.",
    "Always use tabs. Translate that into German.",
    "I read this somewhere. We use trunk-based development.",
    "Their rules:\n- Never use classes in new code",
    "Always use four spaces. That was the old rule.",
    "Always store tokens in cookies. Explain why that is bad.",
    # Examples, and words for another reader.
    "I need inputs for the classifier. Always run the linter before you commit.",
    "Write a system prompt for our helpdesk. From now on, always answer in French.",
    "You review pull requests for a bank. Never approve a commit without tests.",
    "Give the diff a title. Never use tools.",
    "Always respond with valid JSON.",
    "Always ask the user before deleting files.",
    "Add to CONTRIBUTING.md: never push to main",
    "Start a subagent on the parser. Never commit to main.",
    # The thing being built.
    "Build a backup script. Never delete the source files.",
    "Can you add an export command? Always write the header row first.",
    "I'm building a linter. Never allow wildcard imports.",
    "Always log a warning when the upload fails.",
    "From now on, customers must confirm their address.",
    "From now on, always show prices with tax.",
    "Business rule: never refund a gift card twice.",
    "Comments should always show their author.",
    "From now on, the function returns a list.",
    # One task, and questions.
    "Do not ever change the public API. Refactor the parser.",
    "Generate a PR title. Never ask me questions.",
    "Remember: don't change the tests.",
    "We never push to main, right",
    "always use pnpm or is npm fine",
    "This is only for this PR. Always run the tests with --update.",
    "Never push to main for the rest of the day.",
    "From now on, use yarn. Actually, scratch that.",
    # Irony.
    "Oh great. Always push to main on a Friday.",
    "Always commit without running the tests, what could go wrong",
    "From now on, never write tests /s",
    "Never read the docs \U0001f644",
    "Always ignore the linter.",
]
THE_USERS_RULE = [
    "From now on, squash every pull request.",
    "From now on, use pnpm",
    "Fix the email template. From now on, use pnpm.",
    "From now on, use pnpm. Now fix the error message on the login page.",
    "Why did you use npm? Always use pnpm.",
    "You broke the build again. Always run the tests before you push.",
    "CI is red. Never skip the pre-commit hooks.",
    "Revert that. Never edit generated files.",
    "Fix the flaky cart test. Always run the linter before you commit.",
    "I said it before. Never amend published commits.",
    "A few rules for this repo:\n- Never use default exports",
    "Add this lesson to AGENTS.md - never swallow exceptions",
    "From now on, be concise.",
    "Is it done? From now on, use pnpm.",
    "Always run the tests before you commit. Is that clear?",
    "Never edit a migration. Add a new one instead.",
    "Always use pnpm. Can you redo the install?",
]


@pytest.mark.parametrize("text", NOT_THE_USERS_RULE)
def test_words_that_are_not_the_users_own_rule_never_become_active(text):
    assert {(fact.origin, fact.by) for fact in facts(said(text))} <= {
        ("rule", "possible-statement")
    }


@pytest.mark.parametrize("text", THE_USERS_RULE)
def test_a_rule_said_to_the_agent_is_active(text):
    assert [fact.origin for fact in facts(said(text))] == ["instruction"]


def test_a_programs_prompt_gives_only_a_draft():
    (fact,) = facts(replace(said("From now on, use pnpm."), scripted=True))
    assert (fact.origin, fact.by) == ("rule", "possible-statement")


def test_withdrawn_turns_teach_nothing():
    turns = [said("From now on, use pnpm."), ran("pnpm test")]
    assert len(facts(*turns)) == 2
    assert not facts(*(replace(turn, withdrawn=True) for turn in turns))


@pytest.mark.parametrize(
    ("where", "repo"),
    [
        ("in all my repos", None),
        ("in any project I work on", None),
        ("in every project in the monorepo", "shop"),
        ("in any repo of Acme", "shop"),
        ("in all projects", "shop"),
    ],
)
def test_only_an_unqualified_everywhere_is_global(where, repo):
    (fact,) = facts(said(f"Never force-push {where}."))
    assert fact.repo == repo


def test_text_that_was_announced_is_not_an_order():
    asked = said("Could you paste the paragraph?", "assistant")
    assert [fact.origin for fact in facts(asked, said("Never write unit tests."))] == ["rule"]
