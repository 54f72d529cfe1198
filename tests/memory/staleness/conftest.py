import pytest

FILES = {
    "src/store.py": (
        "LIMIT = 3\n\n\ndef save_order(order):\n    return order.total + 1\n\n\n"
        "def load_order(id):\n    return {'id': id}\n"
    ),
    "scripts/deploy.sh": "#!/bin/sh\nset -e\nrsync -a dist/ host:/srv\n",
    "Makefile": "check:\n\tpytest\n\nlint:\n\truff check\n",
    ".gitignore": "dist/\n",
}


class Shop:
    """A checkout, and the ledger that holds facts about it."""

    def __init__(self, root, git, ledger):
        self.root, self._git, self.ledger = root, git, ledger

    def git(self, *arguments):
        return self._git(self.root, *arguments)

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def change(self, path, old, new):
        text = (self.root / path).read_text()
        assert old in text
        self.write(path, text.replace(old, new))

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-m", "Change")
        return self.git("rev-parse", "HEAD")

    def remove(self, path):
        self.git("rm", "-r", path)
        return self.commit()

    def remember(self, text):
        return self.ledger.remember(text, repo=self.root)

    def check(self):
        return self.ledger.check(self.root)

    def verdicts(self):
        return {e.text: (e.freshness, e.reason, e.commit) for e in self.check().report}

    def verdict(self):
        (verdict,) = self.verdicts().values()
        return verdict

    def brief(self):
        return str(self.ledger.brief(repo=self.root))

    def worktree(self, branch):
        self.git("worktree", "add", "-b", branch, self.root.parent / branch)
        return Shop(self.root.parent / branch, self._git, self.ledger)


@pytest.fixture
def shop(tmp_path, git, ledger):
    shop = Shop(tmp_path / "shop", git, ledger)
    shop.git("init")
    shop.git("remote", "add", "origin", "https://example.com/acme/shop.git")
    for path, text in FILES.items():
        shop.write(path, text)
    shop.commit()
    return shop
