import subprocess

import pytest

PLUGINS = ["alpha", "bravo", "charlie", "delta", "echo", "foxtrot", "golf", "hotel", "india"]


class Repo:
    """Builds a history through `git fast-import`, which is quick and fixes every id."""

    def __init__(self, root, git):
        self.root, self.git = root, lambda *arguments: git(root, *arguments)
        self.files, self.pending, self.time = {}, [], 1_700_000_000
        self.git("init")
        self.git("remote", "add", "origin", "https://example.com/team/shop")

    def commit(self, subject, appended, author="Test"):
        """Adds to the end of each file, or deletes it for None."""
        self.time += 3_600
        entry = f"committer {author} <test@example.com> {self.time} +0000\n{_data(subject)}"
        changes = ""
        for path, text in appended.items():
            if text is None:
                changes += f"D {path}\n"
                del self.files[path]
            else:
                self.files[path] = self.files.get(path, "") + text
                changes += f"M 644 inline {path}\n{_data(self.files[path])}"
        self.pending.append((entry, changes))

    def move(self, old, new):
        self.commit(f"Move {old}", {new: self.files[old], old: None})

    def add_plugin(self, name, *, registered=True):
        source = (
            f"import shop.plugin\n\nclass {name.title()}Plugin(Plugin):\n    def run(self): ...\n"
        )
        rest = {"shop/registry.py": f"register('{name}')\n", "docs/plugins.md": f"- {name}\n"}
        files = {f"shop/plugins/{name}.py": source} | (rest if registered else {})
        self.commit(f"Add {name} plugin", files)

    def save(self):
        branch = self.git("symbolic-ref", "HEAD")
        parent = f"from {branch}^0\n" if self.git("for-each-ref", branch) else ""
        stream = "".join(
            f"commit {branch}\n{entry}{'' if n else parent}{changes}"
            for n, (entry, changes) in enumerate(self.pending)
        )
        subprocess.run(
            ["git", "fast-import", "--quiet"], cwd=self.root, input=stream.encode(), check=True
        )
        self.pending = []
        self.git("reset", "--hard")
        return self.root


def _data(text):
    return f"data {len(text.encode())}\n{text}\n"


@pytest.fixture
def repo(tmp_path, git):
    return Repo(tmp_path / "shop", git)


@pytest.fixture
def shop(repo):
    """Nine plugins were added, each with its registration and its line in the docs."""
    start = dict.fromkeys(
        ["shop/registry.py", "docs/plugins.md", "shop/plugins/__init__.py"], "#\n"
    )
    repo.commit("Start", start | {"Makefile": "test:\n\tpytest\n", "shop/cart.py": "", "NOTES": ""})
    for name in PLUGINS:
        repo.add_plugin(name)
        repo.commit("Tune the cart", {"shop/cart.py": f"{name} = 1\n"})
        repo.commit("Take notes", {"NOTES": f"{name}\n"})
    repo.save()
    return repo
