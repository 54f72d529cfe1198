"""Against a stand-in that follows GitHub's documentation."""

import pytest

from ledger.analysis.forges import addresses
from ledger.errors import LedgerError
from tests.analysis.forges.servers import FakeGitHub


def test_cursor_links_are_followed_and_pull_requests_left_out(github, ledger):
    github.add("Epic")
    github.add("A change", pull_request={"url": "somewhere"})
    github.add("Child", parent_issue_url=f"{github.url}/api/v3/repos/acme/shop/issues/1")
    github.add("Leak", body="token ghp_" + "a1B2c3D4e5F6" * 3)
    github.add("Last")
    github.script = [(429, {"Retry-After": "0"}, {})]
    assert ledger.pull_issues(github.shop).projects[0].new == 4
    assert ledger.show("shop#3").details["parent"] == "127.0.0.1/acme/shop#1"
    assert "ghp_a1" not in ledger.show("shop#4").details["body"]
    assert {token for _, _, token in github.requests} == {"Bearer a-test-token"}
    assert ledger.pull_issues(github.shop).projects[0].fetched == 0

    ledger.erase(ledger.show("shop#5").id)
    assert ledger.pull_issues(github.shop, full=True).projects[0].new == 0


def test_a_pull_that_a_rate_limit_stops_keeps_its_pages_and_misses_nothing_later(github, ledger):
    for number in range(3):
        github.add(f"Task {number}")
    github.script = [None, None, (403, {"Retry-After": "1200"}, {"message": "Slow down"})]
    with pytest.raises(LedgerError, match=r"Slow down\. Try again in 21 min"):
        ledger.pull_issues(github.shop)
    [report] = ledger.pull_issues(github.shop).projects
    assert (report.new, report.open) == (1, 3)


def test_a_secondary_limit_with_no_time_is_waited_out_ever_longer(github, ledger, monkeypatch):
    waits = []
    monkeypatch.setattr("ledger.analysis.forges.connection.time.sleep", waits.append)
    limited = (403, {}, {"message": "You have exceeded a secondary rate limit."})
    github.script = [limited] * 3
    with pytest.raises(LedgerError, match="Try again in 5 min"):
        ledger.pull_issues(github.shop)
    assert waits == [60, 120]

    github.script = [(403, {}, {"message": "Resource not accessible by personal access token"})]
    with pytest.raises(LedgerError, match="what the token is allowed to do"):
        ledger.pull_issues(github.shop)


def test_a_users_private_repos_are_pulled_too(github, ledger):
    github.add("Task")
    reachable = [{"full_name": "acme/shop"}, {"full_name": "another/secret"}]
    github.script = [(404, {}, {}), (200, {}, []), (200, {}, reachable)]
    assert [project.new for project in ledger.pull_issues(f"{github.url}/acme").projects] == [1]
    assert github.requests[2][1].startswith("/api/v3/user/repos?visibility=private")


def test_a_push_that_failed_midway_is_finished_by_the_next(github, ledger):
    github.add("Dormant")
    github.add("Hole", labels=["security"])
    github.add("Waits", body="Blocked by #2", labels=["P2"])
    ledger.pull_issues(github.shop)
    github.script = [None, None, None, (500, {}, {})]
    with pytest.raises(LedgerError, match="500"):
        ledger.push_issues(github.shop, apply=True, limit=1)
    [change] = ledger.push_issues(github.shop, apply=True, limit=1).changes
    assert change.applied and len(github.comments) == 1
    assert [label["name"] for label in github.issues[2]["labels"]] == ["security", "priority: high"]
    assert [change.number for change in ledger.push_issues(github.shop).changes] == [1, 3]


@pytest.mark.parametrize("status, header", [(301, "Location"), (200, "Link")])
def test_another_origin_is_never_called(github, ledger, status, header):
    with FakeGitHub.running() as other:
        target = other.shop if status == 301 else f'<{other.shop}>; rel="next"'
        github.script = [None, (status, {header: target}, [])]
        with pytest.raises(LedgerError, match="which was not called"):
            ledger.pull_issues(github.shop)
        assert other.requests == []


def test_an_answer_that_is_no_forges_is_refused_without_the_token(github, ledger):
    github.script = [(200, {}, "<html>"), (400, {}, {"message": "Bad a-test-token"})]
    with pytest.raises(LedgerError, match="did not answer as github"):
        ledger.pull_issues(github.shop)
    with pytest.raises(LedgerError, match=r"Bad \[token\]"):
        ledger.pull_issues(github.shop)


def test_each_token_goes_only_to_its_own_server(monkeypatch):
    def token(url):
        return addresses.token_for(addresses.parse(url), url, None)

    monkeypatch.setenv("GITHUB_TOKEN", "hub")
    monkeypatch.setenv("GITEA_TOKEN", "tea")
    with pytest.raises(LedgerError, match="not GITEA_URL"):
        token("https://git.example/a/b")
    monkeypatch.setenv("GITEA_URL", "https://git.example/tea/")
    assert token("https://GIT.example:443/tea/a/b.git") == "tea"
    assert token("https://www.github.com/a/b/issues?q=x") == "hub"
    for elsewhere in ("http://git.example", "https://git.example:8", "https://github.com.example"):
        assert token(f"{elsewhere}/a/b") == ""


def test_a_checkouts_remote_names_a_forge_only_if_the_user_has(tmp_path, git, monkeypatch):
    git(tmp_path, "init")
    git(tmp_path, "remote", "add", "origin", "git@git.example:acme/shop.git")
    with pytest.raises(LedgerError, match="No forge is known"):
        addresses.locate(tmp_path, {}, [], None)
    monkeypatch.setenv("GITEA_URL", "http://git.example:3000")
    assert str(addresses.locate(tmp_path, {}, [], None)) == "http://git.example:3000/acme/shop"


def test_a_short_name_is_looked_up_on_the_one_server_that_is_set(monkeypatch):
    with pytest.raises(LedgerError, match="No forge is known"):
        addresses.locate("acme/shop", {}, [], None)
    monkeypatch.setenv("GITEA_URL", "http://git.example:3000")
    for where in ("acme/shop", "git.example:3000/acme/shop"):
        assert str(addresses.locate(where, {}, [], None)) == "http://git.example:3000/acme/shop"
    assert addresses.locate("acme", {}, [], None).is_owner
    with pytest.raises(LedgerError, match="No forge is known"):
        addresses.locate("other.example/acme/shop", {}, [], None)


def test_following_the_hint_sends_the_token(github, ledger, monkeypatch):
    monkeypatch.delenv("GH_HOST")
    github.script = [(404, {}, {"message": "Not Found"})]
    with pytest.raises(LedgerError, match="GH_HOST=") as refusal:
        ledger.pull_issues(github.shop, forge="github")
    monkeypatch.setenv("GH_HOST", str(refusal.value).rpartition("GH_HOST=")[2])
    ledger.pull_issues(github.shop)
    assert github.requests[-1][2] == "Bearer a-test-token"


@pytest.mark.parametrize(
    "url", ["ftp://x.example/a", "https://x.example", "https://u:hunter2@x.example/a", "http://[/a"]
)
def test_a_bad_address_is_refused(url):
    with pytest.raises(LedgerError) as refusal:
        addresses.parse(url)
    assert "hunter2" not in str(refusal.value)
