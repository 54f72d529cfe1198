import pickle

import pytest

from ledger.schemas.conversations import SessionRecorded, ToolCalled
from ledger.sources.records import Conversation
from ledger.sources.repos.clues import find_clues, link_folders

SHOP = "github.com/acme/shop"
LOG = ("git log --oneline", "1a2b3c4 (HEAD -> main) Add the basket\n5d6e7f8 Start")


def push(name="shop", command="git push -u origin main"):
    return command, f"To github.com:acme/{name}.git\n   1a2b3c4..5d6e7f8  main -> main"


def session(cwd, *runs, branch=None, read=None, remote=None, call_cwd=None):
    turns = [
        ToolCalled("s", "Bash", "run", "ok", command, output=output, cwd=call_cwd)
        for command, output in runs
    ]
    if read:
        turns.append(ToolCalled("s", "Read", "read", "ok", f"{cwd}/{read}"))
    recorded = SessionRecorded("s", "test", cwd=cwd, branch=branch, remote=remote)
    return find_clues(Conversation(recorded, turns))


def links(*clues):
    linked = link_folders(pickle.loads(pickle.dumps(clues)))
    assert linked == link_folders(reversed(clues))
    assert len({link.key for link in linked}) == len(linked)
    return {link.alias.removeprefix("dir:"): link.repo for link in linked}


@pytest.mark.parametrize(
    "run",
    [
        push(),
        push(command="cd /w/a && git push 2>&1 | tail"),
        push(command="git -C /w/a push"),
        push(command='git commit -m "cd to the clone" && git push'),
        push(command="git commit -F - <<'EOF'\ncd elsewhere\nEOF\ngit push"),
        ("git pull", "From https://github.com/acme/shop\n * branch main -> FETCH_HEAD"),
        ("git remote -v", "fork\tgit@host.test:me/x (fetch)\norigin\tgithub.com:acme/shop (fetch)"),
        ("git remote get-url origin", "https://github.com/acme/shop.git\n"),
        ("gh pr create --fill", "https://github.com/acme/shop/pull/12\n"),
    ],
)
def test_one_session_that_shows_its_remote_is_enough(run):
    assert links(session("/w/a", run)) == {"/w/a": SHOP}


@pytest.mark.parametrize(
    "runs",
    [
        [push(command="cd ../other && git push")],
        [push(command="(cd $OTHER; git push)")],
        [push(command="git -C vendor/lib push")],
        [push(command="git -c a=b -C vendor/lib push")],
        [("cd /w/other", ""), push()],
        [push(command="git fetch https://github.com/acme/shop main")],
        [push(command="git fetch vendor")],
        [push(command="git submodule foreach git pull")],
        [push(command="ssh build git pull")],
        [push(command="cat notes.txt")],
        [push(command="echo 'git push'")],
        [("git clone https://github.com/acme/shop", "Cloning into 'shop'...")],
        [("git log", "    See https://github.com/acme/shop/pull/12")],
        [("gh pr create --repo acme/shop", "https://github.com/acme/shop/pull/12")],
        [("gh issue create -R acme/shop", "https://github.com/acme/shop/issues/12")],
    ],
)
def test_the_remote_of_something_else_is_no_clue(runs):
    assert links(session("/w/a", *runs)) == {}


def test_a_call_that_ran_in_another_folder_is_no_clue():
    assert links(session("/w/a", push(), call_cwd="/w/other")) == {}


def test_origin_outranks_the_repo_that_a_pull_request_went_to():
    request = ("gh pr create", "https://github.com/upstream/shop/pull/1")
    assert links(session("/w/a", request, push())) == {"/w/a": SHOP}


def test_shared_commits_carry_a_remote_to_other_folders():
    committed = ("git commit -am x", "[main 1a2b3c4] Add the basket\n 1 file changed")
    in_full = ("git log -1", f"commit 5d6e7f8{'0' * 33}\nAuthor: A\nDate:   Today\n\n    Start\n")
    same_hash = ("git log --oneline", "1a2b3c4 Something else")
    assert links(
        session("/w/a", LOG, remote="https://github.com/acme/shop"),
        session("/w/b", committed),
        session("/w/c", in_full),
        session("/w/d", same_hash),
    ) == dict.fromkeys(("/w/a", "/w/b", "/w/c"), SHOP)


def test_relatives_without_a_remote_join_their_busiest_folder():
    listing = ("git worktree list", "/w/main  1a2b3c4 [main]\n/w/a b  5d6e7f8 (detached HEAD)")
    assert links(session("/w/main", listing), session("/w/main")) == {"/w/a b": "dir:/w/main"}


def test_projects_from_one_template_stay_apart():
    assert links(
        session("/w/a", LOG, push()), session("/w/b", LOG, push("blog")), session("/w/c", LOG)
    ) == {"/w/a": SHOP, "/w/b": "github.com/acme/blog"}


def test_a_folder_that_held_several_projects_links_nothing():
    reused = session("/w/try", LOG, push()), session("/w/try", push("blog"))
    assert links(*reused, session("/w/b", LOG)) == {}


@pytest.mark.parametrize("cwd", ["/", "/tmp", "/private/tmp", "/home/me", "C:\\Users\\me", None])
def test_folders_that_everything_shares_are_never_linked(cwd):
    assert links(session(cwd, LOG, push()), session("/w/b", LOG)) == {}


def test_a_folder_is_placed_by_its_path_only_where_that_is_plain():
    assert links(
        session("/w/shop", push()),
        session("/w/shop/.claude/worktrees/x"),
        session("/go/src/acme/shop"),
        session("/other/shop"),
        session("/w/shop/vendor/lib"),
        session("/w"),
        session("/w/.worktrees/shop-x"),
    ) == dict.fromkeys(("/w/shop", "/w/shop/.claude/worktrees/x", "/go/src/acme/shop"), SHOP)


@pytest.mark.parametrize(
    ("cwd", "branch", "file", "linked"),
    [
        ("/b/shop", "fix/empty-basket", "src/basket/total.py", True),
        ("/b/empty-basket", "fix/empty-basket", "src/basket/total.py", True),
        ("/b/blog", "fix/empty-basket", "src/basket/total.py", False),
        ("/b/shop", "main", "src/basket/total.py", False),
        ("/b/shop", "fix/empty-basket", "package.json", False),
        ("/b/shop", "fix/empty-basket", ".github/workflows/ci.yml", False),
    ],
)
def test_name_branch_and_files_link_only_together(cwd, branch, file, linked):
    first = session("/a/shop", push(), branch=branch, read=file)
    assert (cwd in links(first, session(cwd, branch=branch, read=file))) == linked
