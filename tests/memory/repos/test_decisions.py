import json
import shlex

import pytest

from ledger import Ledger
from ledger.errors import LedgerError
from ledger.schemas.repos import RepoJoined
from tests.memory.repos.test_identity import LOG, ONE, PUSH, TWO, work


def test_the_list_proposes_a_join_whose_command_works(ledger, cli, tmp_path, snapshot):
    work(tmp_path, "/ann/shop", PUSH, "make test")
    work(tmp_path, "/ann/blog", days=[4])
    ledger.ingest(work(tmp_path, "/bob/my src/shop", days=[3]))
    assert cli("repos", "--long").out == snapshot
    [proposal] = json.loads(cli("repos", "--json").out)["proposals"]
    cli(*shlex.split(proposal["command"])[1:])
    assert [entry.sessions for entry in ledger.repos().repos] == [3, 1]


def test_a_join_can_be_reverted_and_has_a_past(ledger, known):
    ledger.remember(ONE, repo="one")
    ledger.remember(TWO, repo="two")
    ledger.mark("apart")
    change = ledger.join_repos("one", "two")
    assert known("one") == known("two") == {ONE, TWO}
    assert known("one", at="apart") == {ONE}
    assert len(ledger.repos(at="apart").repos) == 2
    ledger.revert(change.run)
    assert known("two") == {TWO}


def test_a_long_chain_resolves_and_a_split_cuts_it(ledger):
    ledger.log.append([RepoJoined(f"r{n}", f"r{n + 1}") for n in range(30)])
    assert [entry.repo for entry in ledger.repos().repos] == ["r30"]
    ledger.split_repo("r7")
    assert sorted(len(entry.aliases) for entry in ledger.repos().repos) == [7, 22]


def test_opposite_joins_on_two_machines_agree_after_a_sync(ledger, tmp_path):
    other = Ledger(tmp_path / "other")
    for machine, pair in ((ledger, ("one", "two")), (other, ("two", "one"))):
        machine.remember(ONE, repo="one")
        machine.remember(TWO, repo="two")
        machine.join_repos(*pair)
    other.name_repo("one", "till")
    for machine in (ledger, other, ledger):
        machine.sync(tmp_path / "remote", key_file=tmp_path / "key")
    for machine in (ledger, other):
        assert [(e.repo, e.name) for e in machine.repos().repos] == [("one", "till")]


def test_a_split_takes_a_folders_sessions_and_outlasts_the_evidence(ledger, known, tmp_path):
    work(tmp_path, "/ann/shop", LOG, PUSH, "make test")
    ledger.ingest(work(tmp_path, "/bob/shop", LOG, PUSH, "cargo test"))
    change = ledger.split_repo("/bob/shop")
    ledger.ingest(work(tmp_path, "/bob/shop", LOG, PUSH, days=[5]))
    assert known("/bob/shop") == {"Run the tests with `cargo test`."}
    assert known("acme/shop") == {"Run the tests with `make test`."}
    found = ledger.repos()
    assert ([entry.sessions for entry in found.repos], found.proposals) == ([3, 2], [])
    ledger.revert(change.run)
    assert [(entry.sessions, entry.active_facts) for entry in ledger.repos().repos] == [(5, 2)]


def test_a_checkout_can_be_split_from_its_remote_and_joined_again(ledger, make, known):
    first = make("first", "acme/shop")
    second = make("second", "acme/shop", clone_of=first)
    ledger.remember(ONE, repo=first)
    ledger.split_repo(second)
    ledger.remember(TWO, repo=second)
    assert (known(first), known(second)) == ({ONE}, {TWO})
    ledger.join_repos(second, first)
    assert known(first) == known(second) == {ONE, TWO}


def test_a_split_stops_the_memory_from_following(ledger, make, set_url, known):
    shop = make("shop", "acme/shop")
    ledger.remember(ONE, repo=shop)
    set_url(shop, "acme/blog")
    ledger.remember(TWO, repo=shop)
    ledger.split_repo("acme/shop")
    assert (known("acme/shop"), known(shop)) == ({ONE}, {TWO})


def test_a_name_works_as_a_repo_and_heads_the_brief(ledger, cli, make, set_url, known):
    shop = make("shop", "acme/shop")
    ledger.remember(ONE, repo=shop)
    cli("repos", "name", shop, "Front desk")
    set_url(shop, "acme/store")
    cli("remember", TWO, "--repo", "Front desk")
    assert known(shop) == {ONE, TWO}
    assert cli("project", "bootstrap", "--repo", "Front desk").out.startswith(
        "# Memory for Front desk"
    )
    assert "Redis" in cli("search", "cache", "--repo", "Front desk").out


@pytest.mark.parametrize("name", ["", " a", "a\nb", "./a", "dir:a", "two"])
def test_a_name_that_would_mislead_is_refused(ledger, name):
    ledger.remember(ONE, repo="one")
    ledger.remember(TWO, repo="two")
    with pytest.raises(LedgerError):
        ledger.name_repo("one", name)


def test_what_cannot_be_joined_or_split_is_refused(ledger, cli):
    ledger.remember(ONE, repo="one")
    frontier = ledger.log.frontier()
    for call in (
        lambda: ledger.join_repos("one", "one"),
        lambda: ledger.join_repos("one", "nope"),
        lambda: ledger.split_repo("one"),
    ):
        with pytest.raises(LedgerError):
            call()
    assert ledger.log.frontier() == frontier
