import shutil

import pytest

from ledger.schemas.facts import FactStated
from ledger.schemas.repos import RepoLinked
from tests.transcripts import Transcript

ONE, TWO, THREE = "Deploys need a ticket.", "The cache lives in Redis.", "Invoices round down."


def work(history, cwd, *commands, days=(1, 2), branch="main"):
    """Two sessions, so that what they show is active."""
    for day in days:
        session = Transcript(f"{abs(hash((str(cwd), day))):08}", day, str(cwd), branch)
        session.user("Fix the rounding")
        for command in commands:
            session.run(*([command, "ok"] if isinstance(command, str) else command))
        session.save(history)
    return history


def test_the_memory_follows_a_new_remote(ledger, make, set_url, known, hook):
    shop = make("shop", "acme/shop")
    ledger.remember(ONE, repo=shop)
    set_url(shop, "acme/store")
    assert known(shop) == {ONE}
    assert str(ledger.brief(repo=shop)).startswith("# Memory for forge.example/acme/store")
    assert ONE in hook("SessionStart", shop)
    hook("UserPromptSubmit", shop, prompt="Hello")
    assert known(shop) == {ONE}
    ledger.catch_up()
    assert known("acme/store") == known("acme/shop") == {ONE}
    assert [entry.repo for entry in ledger.repos().repos] == ["forge.example/acme/store"]


def test_it_follows_any_number_of_changes_and_back(ledger, make, set_url, known):
    shop = make("shop", "acme/shop")
    for number, remote in enumerate(["a/b", "c/d", "e/f", "g/h", "acme/shop"]):
        ledger.remember(
            [ONE, TWO, THREE, "Logs rotate daily.", "Fonts are vendored."][number], repo=shop
        )
        set_url(shop, remote)
    assert len(known(shop)) == 5
    assert len(ledger.repos().repos) == 1


def test_what_was_imported_follows_too(ledger, make, set_url, known, tmp_path):
    shop = make("shop", "acme/shop")
    ledger.ingest(work(tmp_path / "history", shop, "make test"))
    set_url(shop, "acme/store")
    assert known(shop) == {"Run the tests with `make test`."}


def test_a_project_that_moved_stays_one_with_its_other_clones(ledger, make, set_url, known):
    first = make("first", "acme/shop")
    second = make("second", "acme/shop", clone_of=first)
    ledger.remember(ONE, repo=first)
    ledger.remember(TWO, repo=second)
    set_url(first, "globex/shop")
    ledger.remember(THREE, repo=first)
    assert known(first) == known(second) == {ONE, TWO, THREE}


@pytest.mark.parametrize("remotes", [("acme/shop", "acme/blog"), (None, None), ("acme/shop", None)])
def test_a_reused_folder_inherits_nothing(ledger, make, known, remotes):
    folder = make("work", remotes[0])
    ledger.remember(ONE, repo=folder)
    shutil.rmtree(folder)
    make("work", remotes[1])
    assert known(folder) == set()
    ledger.remember(TWO, repo=folder)
    assert known(folder) == {TWO}


def test_another_history_in_the_same_git_directory_inherits_nothing(
    ledger, make, set_url, git, known
):
    folder = make("work", "acme/shop")
    ledger.remember(ONE, repo=folder)
    git(folder, "commit", "--amend", "--allow-empty", "-m", "Another project")
    set_url(folder, "acme/blog")
    assert known(folder) == set()


def test_two_clones_of_a_starter_each_keep_their_own(ledger, make, set_url, known):
    starter = make("starter")
    one, two = make("one", clone_of=starter), make("two", clone_of=starter)
    ledger.remember(ONE, repo=one)
    assert known(two) == known(starter) == set()
    set_url(one, "me/one")
    set_url(two, "me/two")
    ledger.remember(TWO, repo=two)
    assert (known(one), known(two)) == ({ONE}, {TWO})


def test_a_copy_is_apart_and_a_moved_checkout_is_not(ledger, make, known, tmp_path):
    app = make("app")
    ledger.remember(ONE, repo=app)
    assert known(shutil.copytree(app, tmp_path / "copy")) == set()
    moved = app.rename(tmp_path / "renamed")
    ledger.remember(TWO, repo=moved)
    assert known(moved) == known("renamed") == {ONE, TWO}
    assert known(tmp_path / "copy") == set()


def test_a_starter_keeps_its_memory_when_a_clone_leaves(ledger, make, set_url, known):
    starter = make("starter", "acme/starter")
    ledger.remember(ONE, repo=starter)
    app = make("app", "acme/starter", clone_of=starter)
    ledger.remember(TWO, repo=app)
    set_url(app, "me/app")
    ledger.remember(THREE, repo=app)
    assert (known(starter), known(app)) == ({ONE, TWO}, {THREE})


def test_a_later_clone_of_a_starter_is_not_the_first_ones_project(
    ledger, make, set_url, known, hook
):
    one = make("one", "acme/starter")
    ledger.remember(ONE, repo=one)
    set_url(one, "me/one")
    ledger.remember(TWO, repo=one)
    two = make("two", "acme/starter", clone_of=one)
    assert ONE not in hook("SessionStart", two)
    hook("UserPromptSubmit", two, prompt="Hello")
    ledger.remember(THREE, repo=two)
    set_url(two, "me/two")
    assert (known(one), known(two)) == ({ONE, TWO}, {THREE})
    assert ledger.sql("FROM sessions WHERE repo = 'forge.example/me/one'") == []


def test_a_fork_does_not_take_its_sources_memory(ledger, make, set_url, git, known):
    source = make("source", "acme/shop")
    fork = make("fork", "acme/shop", clone_of=source)
    ledger.remember(ONE, repo=source)
    ledger.remember(TWO, repo=fork)
    git(fork, "remote", "rename", "origin", "upstream")
    set_url(fork, "me/shop")
    ledger.remember(THREE, repo=fork)
    assert known(source) == {ONE, TWO}


@pytest.mark.parametrize("second_had_a_remote", [False, True])
def test_an_import_parts_the_copies_that_were_stored_as_one(
    ledger, make, set_url, git, known, tmp_path, second_had_a_remote
):
    one = make("one")
    two = make("two", clone_of=one)
    shared = "git:" + git(one, "rev-parse", "HEAD")[:12]
    second = (shared, "forge.example/me/two") if second_had_a_remote else (f"dir:{two}", shared)
    for link, text in (((f"dir:{one}", shared), ONE), (second, TWO)):
        stated = FactStated(text, text, "fact", "person", "me", shared, key=text)
        ledger.log.append([RepoLinked(*link, "the same checkout"), stated])
    set_url(one, "me/one")
    set_url(two, "me/two")
    ledger.ingest(work(tmp_path / "history", "/work/other"))
    assert (known(one), known(two)) == ({ONE}, {TWO})


def test_every_spelling_of_a_windows_folder_is_one_repo(ledger, known, tmp_path):
    spellings = [
        "c:\\Src\\Till",
        "C:/src/till/",
        "\\\\?\\C:\\Src\\Till",
        "/mnt/c/Src/Till",
        "/c/SRC/Till",
    ]
    for day, cwd in enumerate([*spellings, "D:\\Src\\Till", "/a/App", "/a/app"], 1):
        work(tmp_path, cwd, "dotnet test", days=[day])
    ledger.ingest(tmp_path)
    assert [entry.sessions for entry in ledger.repos().repos] == [5, 1, 1, 1]
    assert known("C:\\SRC\\TILL") == {"Run the tests with `dotnet test`."}


def test_a_session_above_a_repo_teaches_that_repo(ledger, make, known, tmp_path):
    till = make("code/till", "acme/till")
    ledger.ingest(work(tmp_path / "history", till.parent, "cd till && cargo test"))
    assert known(till) == {"Run the tests with `cargo test`."}
    assert [(e.name, e.sessions) for e in ledger.repos().repos] == [("forge.example/acme/till", 2)]


def test_each_repo_that_a_session_touched_gets_its_own(ledger, make, known, tmp_path):
    till, site = make("code/till", "acme/till"), make("code/site")
    for day in (1, 2):
        session = Transcript(f"session{day}", day, str(till.parent))
        session.user("Never use unwrap in this repo.").run("cd till && cargo test", "ok")
        session.user("Now the site").run(f"cd {site} && npm test", "ok").save(tmp_path / "history")
    ledger.ingest(tmp_path / "history")
    assert known(till) == {"Run the tests with `cargo test`.", "Never use unwrap in this repo."}
    assert known(site) == {"Run the tests with `npm test`."}
    assert ledger.sql("SELECT DISTINCT repo FROM sessions") == [{"repo": f"dir:{till.parent}"}]


def test_commands_and_paths_are_relative_to_the_root(ledger, make, known, tmp_path):
    mono = make("mono", "acme/mono")
    (mono / "web").mkdir()
    missing = ("cat src/cart.js", "cat: src/cart.js: No such file or directory", True)
    work(tmp_path / "history", mono / "web", "npm test", missing, "cat src/cart.ts")
    work(tmp_path / "history", mono, "cd web && npm test")
    Transcript("editing", 9, str(mono / "web")).user("Tidy up the cart page and its styles").edit(
        "a.ts"
    ).save(tmp_path / "history")
    ledger.ingest(tmp_path / "history")
    assert known(mono) == {
        "Run the tests with `npm test` in `web/`.",
        "There is no `web/src/cart.js`; the file is `web/src/cart.ts`.",
    }
    assert "web/a.ts" in str(ledger.brief(repo=mono))


def test_hooks_alone_also_know_the_root(ledger, make, hook):
    mono = make("mono", "acme/mono")
    (mono / "web").mkdir()
    call = {"tool_name": "Bash", "tool_input": {"command": "npm test"}, "tool_use_id": "toolu_1"}
    hook("PostToolUse", mono / "web", **call, tool_response={"stdout": "ok"})
    ledger.catch_up()
    assert ledger.sql("SELECT text FROM facts") == [
        {"text": "Run the tests with `npm test` in `web/`."}
    ]


LOG = ("git log --oneline", "1a2b3c4 Add the basket\n5d6e7f8 Start")
PUSH = ("git push", "To forge.example:acme/shop.git\n   1a2b3c4..5d6e7f8  main -> main")


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_evidence_works_across_imports(ledger, tmp_path, order):
    work(tmp_path / "a", "/ann/shop", LOG, PUSH)
    work(tmp_path / "b", "/bob/tree", LOG, branch="basket")
    for name in order:
        ledger.ingest(tmp_path / name)
    assert [(e.repo, e.sessions) for e in ledger.repos().repos] == [("forge.example/acme/shop", 4)]


def test_a_starters_commits_only_propose_a_join(ledger, tmp_path):
    work(tmp_path, "/ann/shop", LOG, PUSH)
    ledger.ingest(work(tmp_path, "/ann/blog", LOG))
    [proposal] = ledger.repos().proposals
    assert (proposal.repo, proposal.evidence) == ("dir:/ann/blog", ["2 commits in common"])


def test_naming_the_repo_on_import_leaves_no_session_behind(ledger, known, tmp_path):
    work(tmp_path, "/ann/shop", PUSH, "make test")
    work(tmp_path, "/ann/shop", days=[3])
    ledger.ingest(work(tmp_path, "/bob/shop"))
    ledger.ingest(tmp_path, repo="store")
    assert ledger.sql("SELECT repo, count(*) AS n FROM sessions GROUP BY 1") == [
        {"repo": "store", "n": 5}
    ]
    assert known("store") == {"Run the tests with `make test`."}


def test_a_clone_that_was_never_seen_follows_a_project_that_kept_its_name(
    ledger, make, set_url, git, known
):
    ledger.remember(ONE, repo="forge.example/acme/shop")
    shop = make("shop", "acme/shop")
    entry = f"{'0' * 40} {'1' * 40} T <t@t> 1 +0000\tclone: from https://forge.example/acme/shop\n"
    (shop / ".git/logs/HEAD").write_text(entry)
    set_url(shop, "acme/blog")
    assert known(shop) == set()
    set_url(shop, "globex/shop")
    assert known(shop) == {ONE}


def test_a_checkout_that_pushed_takes_a_renamed_project_along(ledger, make, set_url, git, known):
    first = make("first", "acme/shop")
    second = make("second", "acme/shop", clone_of=first)
    git(second, "update-ref", "-m", "update by push", "refs/remotes/origin/main", "HEAD")
    ledger.remember(ONE, repo=first)
    ledger.remember(TWO, repo=second)
    set_url(second, "acme/store")
    assert known(second) == {ONE, TWO}


def test_a_folder_whose_checkout_had_no_commit_is_not_inherited(ledger, make, git, known, tmp_path):
    git(tmp_path / "work", "init")
    ledger.remember(ONE, repo=tmp_path / "work")
    shutil.rmtree(tmp_path / "work")
    assert known(make("work", "acme/blog")) == set()
