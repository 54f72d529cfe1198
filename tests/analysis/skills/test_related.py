import json

from ledger.codebase.git import Git
from ledger.projectors.cochange import CoChanges
from ledger.projectors.commits import past_of
from ledger.projectors.hints import hints_named
from tests.analysis.skills.commits import read_commits


def model(repo):
    shas = repo.save() and repo.git("rev-list", "--reverse", "HEAD").split()
    return CoChanges(past_of(read_commits(Git(repo.root), "shop", shas)))


def paths(companions):
    return [companion.path for companion in companions]


def test_files_are_named_from_the_current_folder_or_the_top(cli, ledger, shop, monkeypatch):
    assert "Run `ledger mine`" in cli("related", "x", "--repo", shop.root, status=1).err
    ledger.mine(shop.root)
    whole = str(shop.root / "shop/registry.py")
    found = json.loads(cli("related", "shop/registry.py", whole, "--repo", "shop", "--json").out)
    assert found[whole] == found["shop/registry.py"]
    assert (found[whole][0]["path"], found[whole][0]["together"]) == ("docs/plugins.md", 9)
    assert list(ledger.related(shop.root / "shop/registry.py")) == [whole]
    monkeypatch.chdir(shop.root / "shop")
    assert "docs/plugins.md  (in 9 of 9 commits)" in cli("related", "registry.py").out
    assert "shows nothing" in cli("related", "../unheard-of").out


def test_staged_says_what_a_commit_lacks(cli, ledger, shop, monkeypatch):
    ledger.mine(shop.root)
    monkeypatch.chdir(shop.root)
    assert "Nothing is staged" in cli("related", "--staged").out
    for path in ("shop/registry.py", "docs/plugins.md"):
        (shop.root / path).write_text("changed")
    shop.git("add", "shop")
    assert paths(ledger.related(staged=True)["shop/registry.py"]) == ["docs/plugins.md"]
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/other-index")
    shop.git("read-tree", "HEAD")
    shop.git("add", "docs", "shop")
    assert "Nothing seems to be missing" in cli("related", "--staged").out


def test_a_new_file_lacks_what_came_with_others_of_its_kind(cli, ledger, shop, monkeypatch):
    for n in range(9):
        shop.commit("Fix", {"shop/plugins/alpha.py": f"a{n}\n", "shop/cart.py": f"b{n}\n"})
    ledger.mine(shop.save())
    monkeypatch.chdir(shop.root)
    (shop.root / "shop/plugins/new.py").write_text("new")
    shop.git("add", ".")
    found = ledger.related(staged=True)["shop/plugins/new.py"]
    assert paths(found)[:2] == ["docs/plugins.md", "shop/registry.py"]
    assert "(in 9 commits that added a file like" in cli("related", "--staged").out
    assert "is in no mined commit" in cli("related", "shop/plugins/new.py").out


def test_a_path_leads_into_a_checkout_and_need_not_be_utf8(cli, ledger, shop, monkeypatch):
    ledger.mine(shop.root)
    monkeypatch.chdir(shop.root.parent)
    found = json.loads(cli("related", "shop/shop/registry.py", "caf\udce9", "--json").out)
    assert found["shop/shop/registry.py"][0]["path"] == "docs/plugins.md"
    assert found["caf\ufffd"] == []


def test_the_edit_hook_names_a_sure_companion_once(cli, ledger, shop):
    def edit(session, path):
        payload = {
            "hook_event_name": "PostToolUse",
            "session_id": session,
            "cwd": str(shop.root),
            "tool_name": "Edit",
            "tool_input": {"file_path": str(shop.root / path)},
            "tool_response": {},
        }
        return cli("append", "--hook", "claude-code", stdin=json.dumps(payload)).out

    run = ledger.mine(shop.root).run
    assert "usually also change `docs/plugins.md` (9 of 9)" in edit("one", "shop/registry.py")
    for path in ("shop/registry.py", "docs/plugins.md", "shop/cart.py"):
        assert "usually" not in edit("one", path)
    assert "`shop/registry.py` (9 of 9)" in edit("two", "docs/plugins.md")
    cli("revert", run, "--yes")
    assert not hints_named(ledger.home, "registry.py")


def test_history_follows_renames_and_drops_deleted_files(shop):
    shop.move("docs/plugins.md", "docs/addons.md")
    shop.commit("Drop one", {"shop/plugins/india.py": None})
    found = model(shop).companions("shop/registry.py")
    assert (found[0].path, found[0].together) == ("docs/addons.md", 9)
    assert not {"docs/plugins.md", "shop/plugins/india.py"} & set(paths(found))


def test_what_bots_change_together_is_listed_but_never_urged(cli, ledger, repo, monkeypatch):
    for n in range(9):
        files = dict.fromkeys(["app/version.txt", "CHANGES.md"], f"{n}\n")
        repo.commit("Release", files, author="release[bot]")
    assert model(repo).sure_companions() == {}
    ledger.mine(repo.root)
    monkeypatch.chdir(repo.root)
    assert (
        "CHANGES.md  (in 8 of 8 commits, mostly by bots)" in cli("related", "app/version.txt").out
    )
    (repo.root / "app/version.txt").write_text("changed")
    repo.git("add", "app")
    assert ledger.related(staged=True) == {"app/version.txt": []}


def test_vendored_code_relates_nothing_and_a_lock_goes_with_its_manifest(repo):
    repo.commit("Start", dict.fromkeys(["a/x.go", "go.mod", "go.sum"], "0\n"))
    for n in range(6):
        repo.commit("Work", dict.fromkeys(["a/x.go", "vendor/v/v.go"], f"w{n}\n"))
    found = model(repo)
    assert found.companions("a/x.go") == []
    assert paths(found.companions("go.mod"))[0] == "go.sum"
