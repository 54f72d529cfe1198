"""The home folder of the person in the examples, who works on the bundled example's shop."""

import json
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from zipfile import ZipFile

from ledger import Ledger
from ledger.memory.intake.example import EXAMPLE_HISTORY
from tests.sources.examples import gpt_chat, said, tweet, x_file
from tests.transcripts import Transcript

SHOP = "code/shop"
GIT_SETTINGS = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"
FIRST_COMMIT = {
    "Makefile": "test:\n\tpytest\nformat:\n\truff format\nlint:\n\truff check\n",
    "README.md": "## Release\n\n1. `make lint`\n2. `make test`\n3. `git push --tags`\n",
    "manage.py": "import shop.checkout.cart\n",
    "pyproject.toml": '[project]\nname = "shop"\n',
    "shop/checkout/cart.py": "def total(lines):\n    return sum(lines)\n",
    "src/shop/cart.py": "def forgotten_discount():\n    return 0\n",
}
STRICTER = 'List only rules that the user stated. If in doubt, reply {"lessons": []}.\n'
PAYMENTS = ["card", "cash", "cheque", "credit", "invoice", "points", "token", "voucher", "wallet"]


def build(home):
    """`home` is also the process's HOME, and holds its ledger."""
    _write(home, {".gitconfig": GIT_SETTINGS, "Sync/.keep": ""})
    _checkouts(home)
    _histories(home)
    _write(home / SHOP, {"stricter.md": STRICTER})
    _write(home / SHOP, {"chat.json": json.dumps(_long_chat())})

    ledger = Ledger()
    ledger.ingest(home / ".claude/projects/shop")
    ledger.study_submit(_answer(ledger, "Runs a shop."))
    ledger.ingest(home / ".claude/projects/billing")
    _write(home / SHOP, {"answer.json": json.dumps(_answer(ledger, "Looks after billing."))})
    ledger.remember("Keep commits small.")
    ledger.mine(home / SHOP)
    ledger.analyze(None, home / SHOP)


def git(folder, *arguments):
    subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True)


def _checkouts(home):
    """The shop has a habit to learn, a branch, a staged change and an unstaged one."""
    shop = _checkout(home / SHOP, FIRST_COMMIT)
    for name in PAYMENTS:
        if name == PAYMENTS[-1]:
            git(shop, "switch", "--create", name)
        payment = f"class {name.title()}Payment(Payment):\n    def charge(self): ...\n"
        files = {
            f"src/shop/payments/{name}.py": payment,
            "src/shop/models.py": f"register('{name}')\n",
            "src/shop/cart.py": f"accept('{name}')\n",
        }
        _commit(shop, f"Add {name} payment", files)
        _commit(shop, "Take notes", {"NOTES": f"{name}\n"})
    _write(shop, {"src/shop/models.py": "register('coupon')\n"})
    git(shop, "add", ".")
    _write(shop, {"shop/checkout/cart.py": "def tax(total):\n    breakpoint()\n"})

    _checkout(home / "code/billing", {"billing.py": "import shop.checkout.cart\n"})
    (home / "src").symlink_to("code")


def _checkout(folder, files):
    folder.mkdir(parents=True)
    git(folder, "init")
    git(folder, "remote", "add", "origin", f"https://example.com/acme/{folder.name}")
    _commit(folder, "Start", files)
    return folder


def _commit(folder, subject, files):
    _write(folder, files)
    git(folder, "add", ".")
    git(folder, "commit", "--message", subject)


def _histories(home):
    projects = home / ".claude/projects"
    shutil.copytree(EXAMPLE_HISTORY, projects / "shop")
    talk = Transcript("b111-0001", cwd=str(home / "code/billing"))
    talk.time = datetime.now(UTC) - timedelta(days=1)  # Examples ask about the last week.
    talk.user("Why did we drop the retry loop from getUserID?")
    talk.run("make test", "postgres: connection refused", failed=True)
    talk.assistant("It hid outages, and charged some cards twice.").save(projects / "billing")

    tweets = x_file("tweets", "tweet", tweet(1, "The bees swarmed today. #bees"))
    _zip(home / "Downloads/twitter-archive.zip", "data/tweets.js", tweets)
    _zip(home / "exports/chatgpt.zip", "conversations.json", json.dumps([gpt_chat()]))
    _write(home, {"Downloads/conversations.json": json.dumps([gpt_chat("another")])})


def _answer(ledger, claim):
    """A reader's answer to the study's next batch."""
    offer = ledger.study_next()
    edit = {"op": "add", "section": "Who they are", "text": claim, "evidence": [offer.items[0].id]}
    return {"batch": offer.batch, "edits": [edit], "notes": f"Learned: {claim}"}


def _long_chat():
    turns = [said("user", "Go through the orders."), said("assistant", "This one is paid. " * 200)]
    return turns * 30


def _write(folder, files):
    """Adds to the end of each file."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("a") as file:
            file.write(text)


def _zip(path, name, text):
    path.parent.mkdir()
    with ZipFile(path, "w") as archive:
        archive.writestr(name, text)
