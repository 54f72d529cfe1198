import os
import shutil
import subprocess

import pytest

from ledger.sources.repos.checkouts import find_checkout, folder_repo, normalise_remote, repo_name

URL = "git@github.com:acme/shop.git"
REPO = "github.com/acme/shop"


def git(folder, *arguments):
    settings = ["user.name=Test", "user.email=test@example.com", "protocol.file.allow=always"]
    options = [word for setting in settings for word in ("-c", setting)]
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", *options, "-C", folder, *arguments]
    return subprocess.run(command, check=True, capture_output=True, env=environment).stdout


def make_repo(folder, origin=None):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-b", "main")
    git(folder, "commit", "--allow-empty", "-m", f"Start {folder}")
    if origin:
        git(folder, "remote", "add", "origin", origin)
    return folder


@pytest.mark.parametrize(
    "url",
    [
        URL,
        "github.com:acme/shop",
        "https://github.com/acme/shop",
        "https://GitHub.com/Acme/Shop.git/",
        "https://user:" + "p@ss@github.com:443/acme/shop.git",
        "https://user:" + "pa/ss@github.com/acme/shop.git",
        "https://github.com/acme/shop?access=1",
        "ssh://git@ssh.github.com:443/acme/shop.git",
        "git://github.com/acme/shop.git\n",
        "git@github.com-work:acme/shop.git",
    ],
)
def test_every_spelling_of_a_remote_is_one_repo(url):
    assert normalise_remote(url) == REPO


@pytest.mark.parametrize(
    ("url", "repo"),
    [
        ("git@gitlab.com:acme/team/shop.git", "gitlab.com/acme/team/shop"),
        ("git@ssh.dev.azure.com:v3/acme/web/shop", "dev.azure.com/acme/web/shop"),
        ("https://acme@dev.azure.com/acme/web/_git/shop", "dev.azure.com/acme/web/shop"),
        ("ssh://git@[::1]:2222/Shop.git", "[::1]/Shop"),
        *((url, None) for url in ("", "/srv/shop", "../a:b", "file:///srv/shop", "C:\\src\\shop")),
        *((url, None) for url in ("https://github.com/", "ext::sh -c x", "host:a\x1b[0m")),
        ("https://github.com/..git", None),
    ],
)
def test_other_forges_and_things_that_are_no_remote(url, repo):
    assert normalise_remote(url) == repo


def test_subfolders_links_worktrees_and_local_clones_are_one_repo(tmp_path):
    shop = make_repo(tmp_path / "shop", URL)
    (shop / "src").mkdir()
    (tmp_path / "link").symlink_to(shop / "src")
    git(shop, "worktree", "add", "../tree")
    git(tmp_path, "clone", "--bare", "shop", "bare.git")
    git(tmp_path, "clone", "bare.git", "clone")
    for name in ("shop/src", "link", "tree", "clone"):
        assert find_checkout(tmp_path / name).repo == REPO
    assert find_checkout(tmp_path / "link").root == shop
    assert find_checkout(tmp_path / "tree").aliases == (f"dir:{tmp_path}/tree", f"dir:{shop}")


def test_origin_is_preferred_and_git_is_not_started(tmp_path, monkeypatch):
    git(make_repo(tmp_path), "remote", "add", "fork", "https://github.com/me/shop")
    assert find_checkout(tmp_path).repo == "github.com/me/shop"
    git(tmp_path, "remote", "add", "origin", URL)
    monkeypatch.delattr(subprocess, "run")
    assert find_checkout(tmp_path).repo == REPO


def test_a_config_edited_by_hand_is_read(tmp_path):
    config = f'\ufeff[Remote "origin"]\r\n# url = old:shop\r\n\tURL = "{URL}" ; moved\r\n'
    (make_repo(tmp_path) / ".git/config").write_bytes(config.encode())
    assert find_checkout(tmp_path).repo == REPO


def test_a_submodule_is_its_own_repo(tmp_path):
    shop, library = make_repo(tmp_path / "shop", URL), make_repo(tmp_path / "library")
    git(shop, "submodule", "add", library, "vendor")
    assert find_checkout(shop / "vendor").repo == find_checkout(library).repo != REPO


def test_without_a_remote_a_copy_shares_only_the_first_commit(tmp_path):
    first, namesake = make_repo(tmp_path / "a/app"), make_repo(tmp_path / "b/app")
    copy = shutil.copytree(first, tmp_path / "renamed")
    git(copy, "checkout", "--orphan", "pages")
    git(copy, "commit", "--allow-empty", "-m", "Publish")
    first, copy, namesake = map(find_checkout, (first, copy, namesake))
    assert copy.first_commit() == first.first_commit() != namesake.first_commit()
    assert copy.repo != first.repo


def test_a_repo_keeps_its_earlier_names_as_it_gains_a_commit_and_a_remote(tmp_path):
    git(tmp_path, "init")
    empty = find_checkout(tmp_path)
    assert (empty.repo, empty.aliases) == (folder_repo(str(tmp_path)), ())
    git(tmp_path, "commit", "--allow-empty", "-m", "Start")
    local = find_checkout(tmp_path)
    first = git(tmp_path, "rev-parse", "HEAD").decode()[:12]
    assert (local.repo, local.aliases) == (f"git:{first}#{local.stamp}", (empty.repo,))
    git(tmp_path, "remote", "add", "origin", URL)
    assert find_checkout(tmp_path).first_commit() == first


def test_clones_that_name_each_other_still_have_an_identity(tmp_path):
    first = make_repo(tmp_path / "first", "../second")
    git(tmp_path, "clone", "first", "second")
    assert find_checkout(first).repo == find_checkout(tmp_path / "second").repo


def test_what_is_no_checkout_gives_none(tmp_path):
    for name in ("pipe", "broken", "empty/.git"):
        (tmp_path / name).mkdir(parents=True)
    os.mkfifo(tmp_path / "pipe/.git")
    (tmp_path / "broken/.git").write_text("gitdir: gone")
    for name in ("pipe", "broken", "empty", "missing", "a\0b"):
        assert find_checkout(tmp_path / name) is None


def test_nothing_that_a_config_names_is_run(tmp_path):
    shop, trace = make_repo(tmp_path / "shop"), tmp_path / "ran"
    for setting in ("core.fsmonitor", "core.pager", "remote.origin.uploadpack"):
        git(shop, "config", setting, f"touch {trace}; true")
    # A partial clone that lacks its first commit would ask the remote for it.
    first = git(shop, "rev-parse", "HEAD").decode().strip()
    git(shop, "config", "remote.origin.url", str(tmp_path / "gone"))
    git(shop, "config", "remote.origin.promisor", "true")
    (shop / ".git/objects" / first[:2] / first[2:]).unlink()
    assert find_checkout(shop).repo == folder_repo(str(shop))
    assert not trace.exists()


def test_names_are_short_and_folders_have_one_spelling():
    assert repo_name(REPO) == repo_name(folder_repo("/src/shop/")) == "shop"
    assert folder_repo("C:\\src\\shop\\") == folder_repo("C:/src/./shop") == "dir:C:/src/shop"


@pytest.mark.parametrize(
    "url", ["gh:acme/shop", "git@work:acme/shop", "ssh://two.example/acme/shop", URL]
)
def test_shorthands_of_git_and_ssh_are_spelt_out(tmp_path, isolated, url):
    (isolated / ".gitconfig").write_text(f'[includeIf "gitdir:{tmp_path}/"]\npath = urls\n')
    (isolated / "urls").write_text(
        '[url "https://github.com/"]\ninsteadOf = gh:\n'
        '[url "https://mirror.example/"]\ninsteadOf = git@github.com:\n'
    )
    (isolated / ".ssh").mkdir()
    (isolated / ".ssh/config").write_text("Host other\n HostName a.example\nInclude more*\n")
    (isolated / ".ssh/more").write_text("Host work two.*\n  HostName=github.com\n")
    assert find_checkout(make_repo(tmp_path, url)).repo == REPO
