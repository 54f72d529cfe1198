"""Every write ends by rewriting the applied files, whoever made it."""

import subprocess
import sys
from contextlib import closing

import pytest

from ledger import Ledger
from ledger.agents.hooks.catch_up import catch_up
from ledger.memory.facts.decisions import deprecate
from ledger.schemas.facts import FactStated
from ledger.store import Store
from tests.log.faults import Crash
from tests.transcripts import Transcript


@pytest.fixture
def fact(ledger, shop):
    id = ledger.remember("Marlowe signs each release.", repo=shop)
    ledger.apply(shop, target="codex")
    assert "Marlowe" in published(shop)
    return id


def published(shop):
    return (shop / "AGENTS.md").read_text()


def test_what_a_peer_erased_goes_when_watch_syncs(ledger, shop, fact, tmp_path):
    peer, remote = Ledger(tmp_path / "peer"), tmp_path / "remote"
    ledger.sync(remote, key_file=tmp_path / "key")
    peer.sync(remote, key_file=tmp_path / "key")
    peer.erase(fact)
    peer.sync(remote, key_file=tmp_path / "key")
    (tmp_path / "history").mkdir()
    with closing(ledger.watch(tmp_path / "history", remote=remote)) as passes:
        assert next(passes).synced
    assert "Marlowe" not in published(shop)


def test_direct_calls_catching_up_and_appends_reach_the_files(ledger, shop, fact, tmp_path):
    deprecate(Store(), fact)
    assert "Marlowe" not in published(shop)
    for session in ("11111111", "22222222"):
        talk = Transcript(session, cwd=str(shop)).user("Test it").run("cargo test", "ok")
        catch_up(Store(), talk.save(tmp_path / "history"))
    assert "cargo test" in published(shop)
    ledger.append(
        FactStated("s", "Ports start at 9000.", "fact", "person", repo="example.com/acme/shop")
    )
    assert "9000" in published(shop)


def test_words_typed_to_an_agent_are_published_only_when_asked(ledger, shop, fact, tmp_path):
    def typed(session, text):
        catch_up(Store(), Transcript(session, cwd=str(shop)).user(text).save(tmp_path / "history"))

    typed("11111111", "From now on, always use tabs in this repo.")
    assert "tabs" not in published(shop)
    ledger.apply(shop)
    typed("22222222", "Never use emojis in this repo.")
    assert "tabs" in published(shop)
    assert "emojis" not in published(shop)
    ledger.approve(ledger.sql("SELECT id FROM facts WHERE text LIKE '%emojis%'")[0]["id"])
    assert "emojis" in published(shop)


@pytest.mark.parametrize("write", ["erase", "deprecate", "revert"])
@pytest.mark.parametrize("then", ["sync", "brief", "status"])
def test_the_next_command_finishes_for_a_process_that_died(
    ledger, shop, fact, tmp_path, monkeypatch, write, then
):
    def append_and_die(*arguments, append=ledger.log.append_sealed, **options):
        append(*arguments, **options)
        raise Crash

    monkeypatch.setattr(ledger.log, "append_sealed", append_and_die)
    with pytest.raises(Crash):
        getattr(ledger, write)(fact)
    assert "Marlowe" in published(shop)
    getattr(Ledger(), then)(*[tmp_path / "remote"] * (then == "sync"))
    assert "Marlowe" not in published(shop)


def test_a_command_names_each_file_that_it_rewrites(shop, fact):
    command = [sys.executable, "-m", "ledger", "deprecate", fact]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stderr.count(f"Rewrote {shop / 'AGENTS.md'}\n") == 1
