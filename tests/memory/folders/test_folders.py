import json
import re
import shutil

import pytest

from ledger import Ledger
from ledger.errors import InvalidInputError

AWKWARD = 'no: "quotes" # hash\n- second line\u2028é \x7f 日本'


@pytest.fixture
def folder(ledger, derive, tmp_path):
    derive("Seeds load lazily.", "person", repo="example.com/a/shop")
    derive("The cache is warmed at start.", repo="example.com/a/shop")
    derive("Sign your commits.", "person")
    ledger.export_knowledge(tmp_path / "knowledge")
    return tmp_path / "knowledge"


def change(path, old, new):
    text, count = re.subn(old, new, path.read_text(), count=1)
    assert count
    path.write_text(text)


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def test_an_unedited_round_trip_changes_nothing(ledger, folder):
    ledger.remember(AWKWARD, repo="other.org/b/shop", agent="codex")
    ledger.remember("007", agent="codex")
    assert len(ledger.export_knowledge(folder).files) == 4
    head = ledger.log.frontier()
    for path in folder.rglob("*.*"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert ledger.ingest(folder).problems == []
    assert ledger.log.frontier() == head


def test_the_index_has_each_fact_with_its_evidence(folder):
    item = json.loads((folder / "index.json").read_text())["items"][0]
    shown = [item[name] for name in ("fact", "category", "repo", "confidence")]
    assert shown == ["Sign your commits.", "fact", None, 1.0]
    assert item["evidence"][0]["quote"] == "source 3"


def test_an_old_unedited_export_undoes_nothing(ledger, folder):
    first, second, _ = (row["id"] for row in ledger.sql("FROM facts ORDER BY first_seen"))
    ledger.edit(first, "Seeds load eagerly.")
    ledger.reject(second)
    ledger.remember("Tag each release.")
    assert ledger.ingest(folder).added == {}


def test_edits_become_events_once(ledger, folder, statuses):
    change(folder / "repos/shop.yaml", "load lazily", "load on demand")
    change(folder / "repos/shop.yaml", "status: draft", "status: Rejected")
    change(folder / "global/facts.yaml", r"(?s)- fact:.*", "- fact: Tag each release.\n")
    report = ledger.ingest(folder)
    assert statuses() == {
        "Seeds load on demand.": "active",
        "The cache is warmed at start.": "rejected",
        "Sign your commits.": "deprecated",
        "Tag each release.": "active",
    }
    assert ledger.ingest(folder).added == {}
    ledger.revert(report.run)
    assert sorted(statuses().values()) == ["active", "active", "draft"]


def test_a_folder_can_be_edited_again_and_back(ledger, folder, served):
    for old, new in (("Sign", "Squash"), ("Squash", "Sign")):
        change(folder / "global/facts.yaml", old, new)
        ledger.ingest(folder / "global/facts.yaml")
        assert served() == [f"{new} your commits."]


def test_an_edit_does_not_overrule_a_decision_made_since_the_export(ledger, folder, statuses):
    ledger.reject(ledger.brief().lines[0].id)
    change(folder / "global/facts.yaml", "Sign", "Squash")
    ledger.ingest(folder)
    assert statuses()["Squash your commits."] == "contested"


def test_a_copied_entry_is_new_and_a_moved_one_changes_scope(ledger, folder, served):
    page, shop = folder / "global/facts.yaml", folder / "repos/shop.yaml"
    entry = page.read_text().partition("facts:\n")[2]
    change(page, "facts:\n", "facts:\n" + entry.replace("Sign your commits", "Tag releases"))
    ledger.ingest(folder)
    assert served() == ["Sign your commits.", "Tag releases."]
    page.write_text(page.read_text().replace(entry, ""))
    shop.write_text(shop.read_text() + entry)
    ledger.ingest(folder)
    assert (served(), "Sign your commits." in served("shop")) == (["Tag releases."], True)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('commits."', "commits.", "not valid YAML"),
        ("status: active\n", "status: actve\n", "'actve' is not a status"),
        ("category: fact\n", "category: fcat\n", "'fcat' is not a category"),
        ("- fact:", "- fcat:", "text is empty"),
        ("(?s).*", "", "it is empty"),
    ],
)
def test_a_slip_is_named_and_retires_nothing(ledger, folder, old, new, cause):
    change(folder / "global/facts.yaml", old, new)
    report = ledger.ingest(folder)
    assert (report.added, cause in report.problems[0].reason) == ({}, True)
    with pytest.raises(InvalidInputError, match=cause):
        ledger.export_knowledge(folder)


def test_export_overwrites_neither_edits_nor_foreign_files(ledger, folder, tmp_path):
    write(folder, {"repos/mine.md": "- A note.", "repos/blog.yaml": "facts: [Mine.]"})
    change(folder / "global/facts.yaml", "Sign", "Squash")
    with pytest.raises(InvalidInputError, match="not in the ledger yet"):
        ledger.export_knowledge(folder)
    ledger.ingest(folder)
    with pytest.raises(InvalidInputError, match=r"blog\.yaml was not written"):
        ledger.export_knowledge(folder)
    (folder / "repos/blog.yaml").unlink()
    ledger.export_knowledge(folder, repo="shop")
    assert (folder / "repos/mine.md").read_text() == "- A note."
    with pytest.raises(InvalidInputError, match=r"index\.json was not written"):
        ledger.export_knowledge(write(tmp_path / "site", {"index.json": "{}"}))


def test_another_ledgers_export_arrives_as_drafts_even_zipped(folder, tmp_path):
    other = Ledger(tmp_path / "other")
    other.ingest(shutil.make_archive(tmp_path / "shared", "zip", folder))
    assert [row["status"] for row in other.sql("FROM facts")] == ["draft"] * 3
    assert other.ingest(folder).added == {}


def test_another_tools_folder_arrives_as_drafts(ledger, tmp_path):
    ledger.remember("Sign your commits.", repo="example.com/a/shop")
    items = [{"fact": "Only listed.", "category": "gotcha", "repo": "shop", "confidence": 0.9}]
    files = {
        "index.json": json.dumps({"items": [*items, {"fact": "Ports clash."}]}),
        "global/pitfalls.yml": "tags: [ci]\nentries:\n- text: Ports clash.\n  status: active\n"
        "- {text: Gone., status: rejected}\n- Mind this: it bites\n",
        "repos/shop.md": "---\ndescription: About the shop\n---\nIntro.\n"
        "## Open questions\n- Split the\n  cart?\n"
        "```\n- code\n```\n## Other\n1. Sign your commits.\n",
        "agents/codex.yaml": "tool_quirks:\n  - Patches need context.\n",
    }
    ledger.ingest(write(tmp_path / "theirs", files))
    rows = ledger.sql("SELECT text, category, repo, agent FROM facts WHERE status = 'draft'")
    assert sorted(tuple(row.values()) for row in rows) == [
        ("Mind this: it bites", "pitfall", None, None),
        ("Only listed.", "pitfall", "example.com/a/shop", None),
        ("Patches need context.", "tool-quirk", None, "codex"),
        ("Ports clash.", "pitfall", None, None),
        ("Split the cart?", "question", "example.com/a/shop", None),
    ]


def test_notes_beside_a_folder_named_repos_stay_notes(ledger, tmp_path):
    files = {"repos/app/ci.yaml": "facts: [a]", "repos/app/todo.md": "- x", "diary/a.md": "- y"}
    assert "fact.stated" not in ledger.ingest(write(tmp_path / "home", files)).added


def test_nesting_and_aliases_cannot_exhaust_the_reader(ledger, tmp_path):
    bomb = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
    files = {"global/a.yaml": bomb + "facts: *a60", "global/b.yaml": "- " * 2000}
    report = ledger.ingest(write(tmp_path / "theirs", files))
    assert [problem.reason for problem in report.problems] == ["nested too deeply"]


def test_odd_keys_and_unclosed_comments_neither_crash_nor_hang_the_reader(
    ledger, tmp_path, statuses
):
    notes = "- Kept. <!-- hidden -->\n\n" + "<!--" * 200_000
    files = {"global/a.yaml": "[[a]]: b", "global/b.md": notes}
    (problem,) = ledger.ingest(write(tmp_path / "theirs", files)).problems
    assert ("not valid YAML" in problem.reason, list(statuses())) == (True, ["Kept."])


@pytest.mark.parametrize(
    "entry",
    [
        "fact: Never deploy before PR #42 is merged",
        "Ask in channel #releases before a deploy",
        "fact: !important is banned in stylesheets",
        "fact: &mut borrows stay inside the parser",
    ],
)
def test_a_sentence_that_yaml_would_cut_is_refused_with_the_cause(ledger, folder, entry):
    path = folder / "global" / "facts.yaml"
    path.write_text(f"{path.read_text()}  - {entry}\n")
    before = ledger.sql("SELECT text, status FROM facts ORDER BY ALL")
    [problem] = ledger.ingest(folder).problems
    assert "put the text in quotes" in problem.reason
    assert problem.line == len(path.read_text().splitlines())
    assert ledger.sql("SELECT text, status FROM facts ORDER BY ALL") == before


def test_a_comment_after_a_sentence_is_a_comment(ledger, folder):
    path = folder / "global" / "facts.yaml"
    path.write_text(f"{path.read_text()}  - fact: Write the workers in C#  # agreed in May\n")
    ledger.ingest(folder)
    assert ledger.sql("FROM facts WHERE text = 'Write the workers in C#'")


def test_a_bullet_keeps_the_list_that_it_introduces(ledger, tmp_path):
    page = "- Never edit by hand:\n  - the lock file\n  - the API client\n- Tag each release.\n"
    ledger.ingest(write(tmp_path / "theirs", {"index.json": "{}", "global/rules.md": page}))
    assert ledger.sql("SELECT text FROM facts ORDER BY text") == [
        {"text": "Never edit by hand: the lock file; the API client"},
        {"text": "Tag each release."},
    ]
