"""When a command has nothing to do, it names a step that works."""

import re
from types import SimpleNamespace

import pytest

from ledger.commands import table
from ledger.commands.output import confirm
from tests.transcripts import Transcript


def test_an_empty_review_says_what_waits_elsewhere(ledger, cli):
    assert cli("review").err == ""
    ledger.remember("Deploys need a ticket.", origin="agent", repo="shop")
    narrowed = cli("review", "--global")
    assert "Nothing is waiting" in narrowed.out
    assert "1 waiting in other repos" in narrowed.err
    assert cli("review", "--all").err == ""


def test_a_rollback_to_before_the_ledger_names_no_option_that_it_lacks(ledger, cli):
    ledger.remember("Deploys need a ticket.")
    refusal = cli("rollback", "2001-01-01", status=1).err
    assert "ledger project milestones" in refusal
    assert "--until" not in refusal


@pytest.mark.parametrize("command", ["review", "project facts", "diff facts --from now"])
@pytest.mark.parametrize("scopes", ["--all --global", "--repo . --all", "--repo . --global"])
def test_scopes_that_contradict_each_other_are_refused(cli, command, scopes):
    assert "contradict" in cli(*command.split(), *scopes.split(), status=1).err


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("project bootstrap shop", "takes no name"),
        ("project bootstrap --all --limit 3", "takes no --all or --limit"),
        ("project bootstrap --format sarif", "no sarif form"),
        ("project facts --max-tokens 100", "takes no --max-tokens"),
        ("diff rb1zztq4 --to yesterday", "takes no --to"),
        ("analyze --graph dot --change HEAD", "takes no --change"),
        ("study synthesize profile --ask --submit", "takes no --submit"),
    ],
)
def test_an_option_that_would_have_no_effect_is_refused(cli, words, complaint):
    assert complaint in cli(*words.split(), status=1).err


def test_a_fact_for_claude_reaches_claude_code(cli):
    cli("remember", "Use absolute paths.", "--global", "--agent", "Claude")
    for agent, served in {"claude-code": True, "claude": True, "codex": False}.items():
        brief = cli("project", "bootstrap", "--global", "--agent", agent).out
        assert ("absolute paths" in brief) is served


def test_a_fact_that_starts_a_repo_says_so(cli):
    assert "Nothing else is known of shpo" in cli("remember", "Be kind.", "--repo", "shpo").err
    assert cli("remember", "Deploys need a ticket.", "--repo", "shpo").err == ""


def test_a_story_or_a_queue_that_is_cut_short_says_so(ledger, cli):
    id = ledger.remember("Deploys need a ticket.")
    rejection = ledger.reject(id).id
    cut = cli("log", id, "--limit", "1")
    assert [line.split()[0] for line in cut.out.splitlines()[1:]] == [rejection]
    assert "raise --limit" in cut.err
    assert cli("log", id, "--limit", "2").err == ""

    for text in ("Money is in cents.", "The cache is per user."):
        ledger.remember(text, origin="agent")
    assert "1 of 2 waiting; raise --limit" in cli("review", "--limit", "1").out
    assert "--limit" not in cli("review").out


@pytest.mark.parametrize(("typed", "rest"), [("n\n", ""), ("", "\n")], ids=["no", "ctrl-d"])
def test_saying_no_is_not_an_error(monkeypatch, capfd, typed, rest):
    terminal = SimpleNamespace(isatty=lambda: True, readline=lambda: typed)
    monkeypatch.setattr("sys.stdin", terminal)
    with pytest.raises(SystemExit, match="1"):
        confirm("Erase?", yes=False)
    assert capfd.readouterr().err == f"Erase? [y/N] {rest}Nothing was changed.\n"


def test_a_finding_is_shown_without_pythons_spellings(ledger, cli, git, tmp_path):
    checkout = tmp_path / "shop"
    git(checkout, "init")
    (checkout / "cart.py").write_text("def _total():\n    return 1\n")
    [finding] = ledger.analyze("dead-code", checkout).findings
    shown = cli("show", finding.id).out
    assert finding.evidence[0].quote.split()[-1] in shown
    assert not re.search("ref=|None|False", shown)


@pytest.mark.parametrize("word", table.ELSEWHERE)
def test_a_word_that_is_no_command_leads_to_those_that_do_the_job(cli, word):
    named = re.findall(r"`ledger (\w+)", cli(word, status=2).err)
    assert named
    assert all(map(table.load, named))
    assert table.load(word) is None


def test_a_lesson_is_explained_in_words(ledger, cli, tmp_path):
    talk = Transcript("aaaaaaaa").user("Add a retry budget to the sync client").edit("retry.py")
    talk.assistant("I chose 4 tries rather than 5 because the fifth is the one GitHub throttles.")
    ledger.ingest(talk.save(tmp_path))
    [lesson] = ledger.sql("SELECT id FROM facts WHERE lesson IS NOT NULL")
    explained = cli("why", lesson["id"]).out
    assert "decision, said by the agent" in explained
    assert "=" not in explained


def test_a_call_is_found_with_its_quotation_marks_as_they_were_written(ledger, cli, tmp_path):
    talk = Transcript("aaaaaaaa").user("Greet them")
    talk.call("Write", file_path="/work/shop/hi.py", content='print("howdy")\n').result("Done.")
    ledger.ingest(talk.save(tmp_path))
    assert 'print("howdy")' in cli("search", "howdy").out
