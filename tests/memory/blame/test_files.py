import pytest

from ledger.memory.blame.files import TrackedFile, TrackedFiles
from tests.memory.blame.conftest import CHARGE

REPO = "example.com/acme/shop"


@pytest.fixture
def edit_elsewhere(shop):
    """Records a session of `REPO`, of which this machine has no known checkout."""

    def record(*paths):
        talk = shop.session("aaaaaaaa-1", 2, "Charge each order once")
        for path in paths:
            talk.call("Write", file_path=f"/home/dev/shop/{path}", content=CHARGE).result("Done.")
        shop.ledger.remember("Deploys need a ticket.", repo=REPO)
        shop.ledger.ingest(talk.save(shop.root.parent / "transcripts"), repo=REPO)

    shop.write("charge.py", CHARGE)
    shop.commit("Charge once", day=2)
    return record


def test_a_clone_of_a_local_mirror_is_a_checkout_of_the_repo(
    shop, edit_elsewhere, git, tmp_path, monkeypatch
):
    edit_elsewhere("cart.py", "charge.py", "since_removed.py")
    git(tmp_path, "clone", str(shop.root), "clone")
    monkeypatch.chdir(tmp_path / "clone")
    files = [TrackedFile("cart.py", 1), TrackedFile("charge.py", 1)]
    assert shop.ledger.tracked_files(repo=REPO) == TrackedFiles(str(tmp_path / "clone"), files)


@pytest.mark.parametrize("edited", [["cart.py"], ["cart.py", "charge.py", "a.py", "b.py", "c.py"]])
def test_a_few_names_in_common_make_no_checkout(shop, edit_elsewhere, edited):
    edit_elsewhere(*edited)
    assert shop.ledger.tracked_files(repo=REPO).checkout is None


def test_a_checkout_with_another_remote_serves_only_if_it_is_a_fork(shop, edit_elsewhere):
    edit_elsewhere("cart.py", "charge.py")
    shop.git("remote", "add", "origin", "https://example.com/other/store")
    assert shop.ledger.tracked_files(repo=REPO).checkout is None
    shop.git("remote", "add", "upstream", f"https://{REPO}")
    assert shop.ledger.tracked_files(repo=REPO).checkout == str(shop.root)
