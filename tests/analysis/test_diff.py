import json

import pytest

from ledger.errors import LedgerError
from ledger.schemas.commits import HistoryMined
from ledger.schemas.skills import SkillMined, SkillStep
from tests.analysis.repos import commit

BEFORE = (
    "def charge(card):\n    pass\n\n\ndef void_charge():\n    pass\n\n\ndef same():\n    pass\n"
)
AFTER = (
    "def charge(card, tip):\n    pass\n\n\ndef same():\n    pass\n\n\nclass Tip:\n    rate = 1\n"
)
CHANGES = {
    "pay.py": [
        "changed function charge: def charge(card): → def charge(card, tip):",
        "removed function void_charge",
        "added class Tip",
    ],
    "routes/café.py": ["added function menu"],
    "new name.txt": ["+0 -0"],
}


@pytest.fixture
def shop(tmp_path, git):
    shop = commit(git, tmp_path / "shop", {"pay.py": BEFORE, "old name.txt": "Hello\n"})
    git(shop, "mv", "old name.txt", "new name.txt")
    return commit(git, shop, {"pay.py": AFTER, "routes/café.py": "def menu(): ...\n"})


def test_a_range_and_its_patch_read_the_same_on_either_side(cli, shop, git, tmp_path):
    def changes(*arguments, **options):
        found = json.loads(cli("analyze", "diff", shop, *arguments, "--json", **options).out)
        return {f["path"]: [seen["quote"] for seen in f["evidence"]] for f in found}

    patch = git(shop, "diff", "HEAD^", "HEAD") + "\n"
    (tmp_path / "saved.patch").write_text("\ufeff" + patch, newline="\r\n")
    assert changes() == changes("HEAD^..HEAD") == changes(tmp_path / "saved.patch") == CHANGES
    git(shop, "checkout", "HEAD^")
    assert changes("--change", "-", stdin=patch) == CHANGES


def test_the_facts_and_skills_that_a_change_touches(ledger, shop):
    ledger.remember("Refunds go through `void_charge`.", repo=shop)
    ledger.remember("Deploy `routes/` on Tuesdays, with `deploy.sh`.", repo=shop)
    repo = "example.com/team/shop"
    steps = (SkillStep("routes/*.py", "add", 1), SkillStep("docs/api.md", "change", 1))
    skill = SkillMined(
        "5" * 16, repo, "# Add a route\n\nUse it.", "draft", "routes/*.py", "x", steps
    )
    ledger.log.append([skill, HistoryMined(repo, "0" * 40, 1, 1, skills=(skill.skill,))])
    fact, touched, *files = ledger.analyze("diff", shop, change="HEAD").findings
    assert fact.title == "Removes what a fact names: Refunds go through `void_charge`."
    assert touched.title == "Touches the skill: Add a route" and "docs/api.md" in touched.action
    assert len(files) == len(CHANGES)
    assert ledger.project("findings").data == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("main..nowhere", "'nowhere' is neither"),
        ("just\nwords\n", "no unified diff"),
        ("--- a/x\n+++ b/x\n@@ -1,3 +1,3 @@\n-a\n", "damaged"),
    ],
)
def test_a_change_that_cannot_be_read_is_refused(ledger, shop, change, cause):
    with pytest.raises(LedgerError, match=cause):
        ledger.analyze("diff", shop, change=change)
