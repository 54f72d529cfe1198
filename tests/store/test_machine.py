import pytest

from ledger import Ledger
from ledger.callers import Actor
from tests.transcripts import Transcript


@pytest.fixture
def shop(git, tmp_path):
    git(tmp_path / "shop", "init")
    git(tmp_path / "shop", "remote", "add", "origin", "https://example.com/acme/shop.git")
    return tmp_path / "shop"


def learn(ledger, shop, cwd):
    for number in (1, 2):
        talk = Transcript(f"5e55-000{number}", cwd=cwd).user("Never push directly to main.")
        talk.run("ls *.orig", "zsh: no matches found: *.orig", failed=True)
        talk.run("timeout 9 make test", "zsh: command not found: timeout", failed=True)
        talk.run("grep -P x a.txt", "grep: invalid option -- P", failed=True)
        talk.run("grep -E x a.txt", "x")
        ledger.ingest(talk.save(shop.parent / "history"), repo=shop)


def told(ledger, shop):
    brief = str(ledger.brief(repo=shop))
    assert "Never push" in brief
    assert brief == str(ledger.project("bootstrap", repo=shop))
    notes = ledger.recall(session="s", on="command", text="timeout 5 make", repo=shop)
    return ["zsh" in brief, "`timeout`" in brief, "`grep`" in brief, bool(notes)]


def test_a_quirk_is_served_on_its_machine(ledger, shop):
    learn(ledger, shop, str(shop))
    assert all(told(ledger, shop))


def test_a_quirk_is_never_published(ledger, shop):
    learn(ledger, shop, str(shop))
    ledger.apply(shop, target="codex")
    published = (shop / "AGENTS.md").read_text()
    assert "Never push" in published
    assert "zsh" not in published
    assert "timeout" not in published


@pytest.mark.parametrize("cwd", ["/Users/nobody-here/shop", "/home/nobody-here/shop", "C:\\shop"])
def test_a_history_from_another_machine_brings_no_quirks(ledger, shop, cwd):
    learn(ledger, shop, cwd)
    assert not any(told(ledger, shop))


def test_quirks_do_not_travel_by_sync(ledger, shop, tmp_path):
    learn(ledger, shop, str(shop))
    laptop = Ledger(tmp_path / "laptop")
    for each in (ledger, laptop):
        each.sync(tmp_path / "remote", key_file=tmp_path / "key")
    laptop.derive()
    assert not any(told(laptop, shop))
    assert all(told(ledger, shop))


@pytest.mark.parametrize("is_here", [True, False])
def test_an_agent_looks_up_only_this_machines_quirks(ledger, shop, is_here):
    learn(ledger, shop, str(shop) if is_here else "/Users/nobody-here/shop")
    agent = Ledger(caller=Actor("codex", str(shop)))
    assert bool(agent.search("zsh glob", kind="fact")) == is_here
    assert agent.search("push", kind="fact")
    assert ledger.search("zsh glob", kind="fact")
