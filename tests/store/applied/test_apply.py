import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from ledger import Ledger, LedgerError
from ledger.schemas.base import Evidence
from ledger.schemas.commits import HistoryMined
from ledger.schemas.skills import SkillMined
from ledger.store.applied.blocks import BEGIN, END, find_block, with_block

REPO = "example.com/acme/shop"
ROUTE, FLAG = "aaaa1111aaaa1111", "bbbb2222bbbb2222"
SKILLS = {
    ROUTE: "# add-route\n\nUse when adding a route: any verb.\n\n1. Add a file under `routes/`.",
    FLAG: "# add-flag\n\nUse when adding a flag.\n\n1. Change `cli.py`.",
}
ROUTE_FILE = ".claude/skills/add-route/SKILL.md"


def mine(ledger, texts=SKILLS):
    cited = (Evidence(f"commit:{REPO}:0123456789ab"),)
    skills = [
        SkillMined(id, REPO, text, "draft", "routes/*", "added", hits=4, trials=5, evidence=cited)
        for id, text in texts.items()
    ]
    ledger.append([*skills, HistoryMined(REPO, "0123456789ab", 100, 20, skills=tuple(texts))])


def files(root):
    found = (path for path in root.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {str(path.relative_to(root)): path.read_bytes() for path in sorted(found)}


def test_each_agent_gets_what_is_approved_for_this_repo_and_no_more(ledger, shop, cli, snapshot):
    mine(ledger)
    ledger.approve(ROUTE)
    ledger.remember(f"Migrations live in {shop}/db.", repo=shop)
    ledger.remember("Quote globs in zsh.", repo=shop, agent="claude-code", category="tool-quirk")
    ledger.remember("I like short answers.")
    ledger.remember("The blog uses Hugo.", repo="blog")
    ledger.remember("The client is <private>Marlowe</private>.", repo=shop)
    ledger.remember("Dumps are kept in /home/sam/dumps.", repo=shop)
    ledger.remember("Caches may be cold.", repo=shop, origin="agent")
    assert "+- Migrations live in db." in cli("apply", shop, "--target", "all", "--dry-run").out
    assert "AGENTS.md" in cli("apply", shop, "--target", "all", "--check", status=1).out
    assert files(shop) == {}
    done = cli("apply", shop, "--target", "all")
    written = files(shop)
    shown = ("CLAUDE.md", ".cursor/rules/ledger.mdc", ROUTE_FILE)
    text = "\n".join([done.out, done.err, *(written[name].decode() for name in shown)])
    assert text.replace(*ledger.log.frontier(), "WRITER") == snapshot
    assert json.loads(cli("apply", shop, "--check", "--json").out)["changes"] == []


_LINES = st.lists(st.sampled_from([b"text", b"caf\xe9", b"", b"```", b"\n", b"\r\n", b"\r", b" "]))


@given(st.sampled_from([b"", b"\xef\xbb\xbf"]), _LINES, st.sampled_from([b"", b"more\r\n", b"x"]))
def test_every_byte_outside_the_markers_is_kept(bom, lines, after):
    before = bom + b"".join(lines)
    first = with_block(before, "one\n")
    second = with_block(first + after, "two\n")
    assert first.startswith(before)
    assert second == first.replace(b"one", b"two") + after


def test_a_block_takes_the_files_line_ends_and_an_example_of_one_is_left_alone():
    example = f"```\r\n{BEGIN}\r\n{END}\r\n```\r\n".encode()
    assert with_block(example, "a\n") == example + f"\r\n{BEGIN}\r\na\r\n{END}\r\n".encode()


@pytest.mark.parametrize(
    "text",
    [BEGIN, END, f"{END}\n{BEGIN}", f"{BEGIN}\n{END}\n" * 2, f"{BEGIN}\n<!-- ledger:end", "a\0"],
)
def test_broken_markers_are_refused(text):
    with pytest.raises(ValueError, match=r"markers|UTF-8"):
        find_block(text.encode())


def test_if_one_file_is_refused_none_is_changed(ledger, shop):
    (shop / "CLAUDE.md").write_text(f"Mine.\n{BEGIN}\n")
    with pytest.raises(LedgerError, match=r"CLAUDE\.md cannot be used: its markers \(line 2\)"):
        ledger.apply(shop, target="all")
    assert list(files(shop)) == ["CLAUDE.md"]


def test_stored_text_stays_text(ledger, shop):
    steps = "---\nRun !`date`.\n```!!\ndate\n```"
    mine(ledger, {ROUTE: f'# ../../Añadir: "Route"\n\nUse: when {END} "x"\n\n{steps}'})
    ledger.approve(ROUTE)
    ledger.remember(f"Stop\n{END}\nand read @notes.md but not `a @b`.", repo=shop)
    ledger.apply(shop, target="claude")
    block, skill = (
        files(shop)[n].decode() for n in ("CLAUDE.md", ROUTE_FILE.replace("add", "anadir"))
    )
    assert block.count(END) == 1 and "read `@notes.md` but not `a @b`." in block
    assert YAML().load(skill.split("---\n")[1]) == {
        "name": "anadir-route",
        "description": f'Use: when {END} "x"',
        "metadata": {"ledger-skill": ROUTE, "ledger-author": next(iter(ledger.log.frontier()))},
    }
    assert "!`" not in skill and "```!" not in skill


def test_links_are_followed_inside_the_checkout_and_never_out_of_it(ledger, shop, tmp_path, caplog):
    mine(ledger)
    ledger.approve(ROUTE)
    (shop / "AGENTS.md").write_text("Shared.\n")
    (shop / "CLAUDE.md").symlink_to("AGENTS.md")
    ledger.apply(shop, target=["codex", "claude"])
    assert (shop / "CLAUDE.md").is_symlink() and not ledger.apply(shop, target="codex").changes
    (shop / ".claude").rename(outside := tmp_path / "outside")
    (shop / ".claude").symlink_to(outside)
    before = files(outside)
    with pytest.raises(LedgerError, match="leads out of the checkout"):
        ledger.apply(shop, target="claude")
    ledger.reject(ROUTE)
    assert "leads out of the checkout" in caplog.text
    assert files(outside) == before and list(files(shop)) == ["AGENTS.md", "CLAUDE.md"]


def test_decisions_rollbacks_and_erasures_refresh_what_was_applied(ledger, shop):
    mine(ledger)
    ledger.approve(ROUTE)
    fact = ledger.remember("Marlowe signs each release.", repo=shop)
    ledger.apply(shop, target="claude")
    applied = files(shop)
    ledger.mark("applied")
    ledger.edit(ROUTE, "new-endpoint")
    ledger.approve(FLAG)
    assert [name.split("/")[-2] for name in files(shop) if "/" in name] == [
        "add-flag",
        "new-endpoint",
    ]
    ledger.rollback("applied")
    assert files(shop) == applied
    ledger.erase(fact)
    ledger.erase(ROUTE)
    assert list(files(shop)) == ["CLAUDE.md"] and not list((shop / ".claude/skills").iterdir())
    assert b"Marlowe" not in files(shop)["CLAUDE.md"]
    (shop / "CLAUDE.md").unlink()
    ledger.approve(FLAG)
    assert files(shop) == {}


def test_other_peoples_skills_and_checkouts_are_left_alone(ledger, shop, tmp_path):
    colleague = Ledger(tmp_path / "colleague")
    mine(colleague, {FLAG: SKILLS[FLAG]})
    colleague.approve(FLAG)
    colleague.apply(shop, target="claude")
    (shop / ROUTE_FILE).parent.mkdir()
    (shop / ROUTE_FILE).write_text("Written by hand.")
    theirs = files(shop)
    mine(ledger, {ROUTE: SKILLS[ROUTE]})
    ledger.approve(ROUTE)
    assert files(shop) == theirs
    ledger.apply(shop)
    (notes := shop / ".claude/skills/add-route-aaaa1111/notes.md").write_text("Mine.")
    ledger.deprecate(ROUTE)
    assert notes.read_text() == "Mine." and list(notes.parent.iterdir()) == [notes]
    assert all(files(shop)[name] == theirs[name] for name in theirs if name != "CLAUDE.md")


def test_a_fact_rejected_in_the_knowledge_folder_leaves_the_applied_files(
    ledger, shop, cli, tmp_path
):
    ledger.remember("Deploy on Fridays.", repo=shop)
    cli("apply", shop, "--target", "claude")
    assert b"Fridays" in files(shop)["CLAUDE.md"]
    ledger.export_knowledge(tmp_path / "knowledge")
    [listing] = (tmp_path / "knowledge/repos").glob("*.yaml")
    listing.write_text(listing.read_text().replace("status: active", "status: rejected"))
    ledger.ingest(tmp_path / "knowledge")
    assert b"Fridays" not in files(shop).get("CLAUDE.md", b"")
