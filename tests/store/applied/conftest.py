import pytest


@pytest.fixture
def shop(tmp_path, git):
    root = tmp_path.resolve() / "shop"
    git(root, "init")
    git(root, "remote", "add", "origin", "https://example.com/acme/shop.git")
    return root
