"""Against a real Gitea."""

import json
from datetime import timedelta

import pytest

from ledger.analysis.forges import pull

SECRET = "the quince rollout"


def stored(ledger):
    return b"".join(path.read_bytes() for path in ledger.home.root.rglob("*") if path.is_file())


def labels(gitea, path):
    return [label["name"] for label in gitea("GET", path)["labels"]]


def test_every_page_is_pulled_without_pull_requests_and_then_only_changes(
    gitea, ledger, cli, monkeypatch
):
    """The server sends ten issues a page, however many are asked for."""
    url, api = gitea.repo("big/shop", auto_init=True), "/repos/big/shop"
    for number in range(1, 28):
        if number in (12, 20):
            gitea("POST", f"{api}/contents/{number}", content="eA==", new_branch=f"b{number}")
            gitea("POST", f"{api}/pulls", title="A change", head=f"b{number}", base="main")
        else:
            gitea("POST", f"{api}/issues", title=f"Task {number}", closed=number == 3)
    assert "25 new; 24 open" in cli("issues", "pull", url).out
    numbers = [row["number"] for row in ledger.sql("SELECT number FROM issues ORDER BY 1")]
    assert numbers == [number for number in range(1, 28) if number not in (12, 20)]
    assert ledger.pull_issues(url).run is None

    gitea("PATCH", f"{api}/issues/5", body="Quinces rot.\n\nBlocked by #6")
    gitea("DELETE", f"{api}/issues/9")
    monkeypatch.setattr(pull, "OVERLAP", timedelta(hours=-1))
    [report] = ledger.pull_issues("shop", full=True).projects
    assert (report.new, report.changed, report.gone) == (0, 2, 1)  # Gitea notes the mention on #6.
    assert ledger.pull_issues(url).projects[0].fetched == 0
    assert ledger.show("shop#5").details["depends_on"] == ["127.0.0.1/big/shop#6"]
    assert [hit.kind for hit in ledger.search("quinces")] == ["issue"]
    assert gitea.token.encode() not in stored(ledger)


def test_a_wrong_or_missing_token_is_explained_and_records_nothing(gitea, ledger, cli, monkeypatch):
    url = gitea.repo("locked/shop")
    monkeypatch.setenv("GITEA_TOKEN", "0" * 40)
    said = cli("issues", "pull", url, status=1).err
    assert "401" in said and "token is wrong" in said and "0" * 40 not in said
    monkeypatch.delenv("GITEA_TOKEN")
    assert "private and no token was sent" in cli("issues", "pull", url, status=1).err
    assert ledger.events() == []


def test_an_organisation_is_pulled_whole_and_blocking_crosses_repos(gitea, ledger):
    for name, body in (("core", ""), ("site", "Depends on both/core#1")):
        gitea.repo(f"both/{name}")
        gitea("POST", f"/repos/both/{name}/issues", title=name, body=body)
    assert [one.new for one in ledger.pull_issues(f"{gitea.url}/both").projects] == [1, 1]
    [entry] = ledger.project("priority", repo="core").data.entries
    assert (entry.reasons[1].text, entry.reasons[1].detail) == ("holds up 1 open issue", "site#1")


@pytest.fixture
def shop(gitea, ledger, request):
    """Issue 1 is a bug near a pitfall, 2 is low but blocks 3 and 4."""
    path = f"{request.node.name[5:30].strip('_')}/shop"
    url, api = gitea.repo(path), f"/repos/{path}"
    ids = {
        name: gitea("POST", f"{api}/labels", name=name, color="ffffff")["id"]
        for name in ("Kind/Bug", "Priority/Low", "Priority/High")
    }
    gitea("POST", f"{api}/issues", title="@all: tax_total is off", labels=[ids["Kind/Bug"]])
    gitea(
        "POST", f"{api}/issues", title="Schema", body="Blocks #3, #4", labels=[ids["Priority/Low"]]
    )
    gitea("POST", f"{api}/issues", title="Reports")
    gitea("POST", f"{api}/issues", title="Exports")
    ledger.pull_issues(url)
    ledger.remember(f"`tax_total` broke during {SECRET}.", category="pitfall", repo="shop")
    return url, api, ids


def test_a_push_previews_then_labels_and_comments_once(shop, gitea, ledger, cli):
    url, api, _ = shop
    assert "Nothing was sent" in cli("issues", "push", url).out
    assert labels(gitea, f"{api}/issues/1") == ["Kind/Bug"]

    assert "Set the priority of 2 issues" in cli("issues", "push", url, "--apply").out
    ledger.pull_issues(url)
    assert json.loads(cli("issues", "push", url, "--apply", "--json").out)["changes"] == []
    assert labels(gitea, f"{api}/issues/1") == ["Kind/Bug", "Priority/High"]
    assert labels(gitea, f"{api}/issues/2") == ["priority/medium"]
    comments = [comment["body"] for comment in gitea("GET", f"{api}/issues/comments")]
    assert len(comments) == 2 and "+10 touches 1 known pitfall" in comments[0]
    assert not any(word in "".join(comments) for word in (SECRET, "tax_total", "@"))
    assert len(ledger.events(type="priority.pushed")) == 2
    assert gitea.token.encode() not in stored(ledger)


def test_a_new_score_edits_the_comment_and_a_persons_label_stands(shop, gitea, ledger):
    url, api, ids = shop
    ledger.push_issues(url, apply=True)
    gitea("PUT", f"{api}/issues/1/labels", labels=[ids["Kind/Bug"], ids["Priority/Low"]])
    for number in (3, 4):
        gitea("PATCH", f"{api}/issues/{number}", state="closed")
    ledger.pull_issues(url)
    assert [(c.number, c.level) for c in ledger.push_issues(url, apply=True).changes] == [
        (2, "low")
    ]
    [comment] = gitea("GET", f"{api}/issues/2/comments")
    assert "**low**" in comment["body"]
    assert labels(gitea, f"{api}/issues/1") == ["Kind/Bug", "Priority/Low"]


def test_what_changed_since_the_pull_is_left_alone(shop, gitea, ledger, cli, monkeypatch):
    url, api, ids = shop
    gitea("POST", f"{api}/issues/1/labels", labels=[ids["Priority/Low"]])
    gitea("DELETE", f"{api}/issues/2")
    with monkeypatch.context() as patch:
        patch.setenv("GITEA_TOKEN", "0" * 40)
        assert "token is wrong" in cli("issues", "push", url, "--apply", status=1).err
    assert [change.skipped for change in ledger.push_issues(url, apply=True).changes] == [
        "its priority has been changed since the last pull",
        "it was deleted or moved",
    ]
    assert gitea("GET", f"{api}/issues/comments") == []
