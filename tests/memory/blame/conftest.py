from datetime import UTC, datetime

import pytest

from tests.transcripts import Transcript

START = '''"""The cart."""


def total(items):
    return sum(item.price for item in items)
'''
CHARGE = """def charge(card, amount, order_id):
    reply = gateway.post("/charges", amount=amount, idempotency_key=order_id)
    return Receipt(reply["charge_id"], amount, attempts=MAX_ATTEMPTS)
"""
REASON = (
    "The gateway times out after it has taken the money, so the `idempotency_key` is needed to "
    "avoid charging twice."
)


class Shop:
    """A checkout, and sessions that worked on it under another path. Days are of March 2026."""

    def __init__(self, ledger, git, root, monkeypatch):
        self.ledger, self._git, self.root, self._monkeypatch = ledger, git, root, monkeypatch
        self.git("init")
        self.write("cart.py", START)
        self.first = self.commit("Start the shop", day=1)
        monkeypatch.chdir(root)

    def git(self, *arguments, day=None):
        if day:
            for role in ("AUTHOR", "COMMITTER"):
                time = datetime(2026, 3, day, 12, tzinfo=UTC)
                self._monkeypatch.setenv(f"GIT_{role}_DATE", time.isoformat())
        return self._git(self.root, *arguments)

    def write(self, path, text):
        (self.root / path).write_bytes(text.encode())

    def commit(self, message, day):
        self.git("add", "--all")
        self.git("commit", "--message", message, day=day)
        return self.git("rev-parse", "HEAD")

    def session(self, id, day, request):
        return Transcript(id, day, cwd="/home/dev/shop").user(request)

    def edit(self, talk, path, old, new):
        """Makes the change both in the transcript and on disk."""
        file, named = self.root / path, f"/home/dev/shop/{path}"
        if old:
            talk.call("Edit", file_path=named, old_string=old, new_string=new)
        else:
            talk.call("Write", file_path=named, content=new)
        self.write(path, file.read_text().replace(old, new) if old else new)
        return talk.result("The file has been updated.")

    def ingest(self, talk):
        self.ledger.ingest(talk.save(self.root.parent / "transcripts"), repo=self.root)
        return self.ledger.sql("SELECT id FROM sessions ORDER BY started DESC")[0]["id"]

    def add_charge(self):
        """Returns the session, which leaves lines 8-10 of `cart.py` uncommitted."""
        talk = self.session("aaaaaaaa-1", 2, "Customers are billed twice when the gateway is slow")
        talk.assistant("Shall I change the charge?").user("yes, go ahead").assistant(REASON)
        last = START.splitlines(keepends=True)[-1]
        return self.ingest(self.edit(talk, "cart.py", last, f"{last}\n\n{CHARGE}"))

    def authors(self, path="cart.py"):
        """By line, for those that are not blank and have a known session."""
        lines = self.ledger.blame(path).lines
        return {it.line: it.session for it in lines if it.session and it.text}


@pytest.fixture
def shop(ledger, git, tmp_path, monkeypatch):
    return Shop(ledger, git, tmp_path / "shop", monkeypatch)
