"""A checkout that other agents read, and that other ledgers write to."""

import re

import pytest

from ledger import Ledger, LedgerError
from ledger.schemas.base import Evidence
from ledger.schemas.facts import FactStated
from ledger.schemas.publishing import MemoryApplied
from ledger.store.applied.blocks import BEGIN, END
from tests.store.applied.test_apply import REPO, ROUTE, ROUTE_FILE, files, mine

OURS, THEIRS = "Ports start at 9000.", "Marlowe signs each release."
RULE = ".claude/rules/ledger.md"


def write(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"Written by hand in {name}.\n")


def holding(root, text):
    return [name for name, content in files(root).items() if text.encode() in content]


def old_block(*facts):
    """As release 0.1.0 wrote it."""
    notice = "<!-- Written by `ledger apply`. Changes between the markers are overwritten. -->"
    return f"{BEGIN}\n{notice}\n\n## Facts\n\n" + "".join(f"- {x}\n" for x in facts) + f"{END}\n"


@pytest.mark.parametrize(
    ("present", "target", "written"),
    [
        (["AGENTS.md"], "claude", [RULE]),
        (["web/AGENTS.md"], "claude", [RULE]),
        (["../AGENTS.md"], "claude", [RULE]),
        ([".cursorrules"], "claude", [RULE]),
        ([".claude/CLAUDE.md"], "claude", [".claude/CLAUDE.md"]),
        (["AGENTS.md", "CLAUDE.md"], "claude", ["CLAUDE.md"]),
        (["CLAUDE.md"], "codex", ["AGENTS.md", "CLAUDE.md"]),
        (["CLAUDE.md"], "codex,claude", ["AGENTS.md", "CLAUDE.md"]),
        ([".cursorrules"], "codex", [".cursorrules", "AGENTS.md"]),
        (["AGENTS.override.md"], "codex", ["AGENTS.override.md"]),
        (["AGENTS.md", "AGENTS.override.md"], "codex", ["AGENTS.md", "AGENTS.override.md"]),
        (["AGENTS.md"], "copilot", [".github/instructions/ledger.instructions.md"]),
    ],
)
def test_the_block_hides_no_file_and_is_hidden_by_none(ledger, shop, present, target, written):
    write(shop, *present)
    fact = ledger.remember(OURS, repo=shop)
    ledger.apply(shop, target=target)
    assert holding(shop, OURS) == written and not ledger.apply(shop).changes
    if "AGENTS.md" in written:
        assert "Written by hand" in (shop / "AGENTS.md").read_text()
    ledger.deprecate(fact)
    assert holding(shop, OURS) == []


def test_a_file_of_our_own_makes_way_for_instructions_that_it_hides(ledger, shop):
    ledger.remember(OURS, repo=shop)
    ledger.apply(shop, target="claude")
    write(shop, "AGENTS.md")
    ledger.apply(shop)
    assert list(files(shop)) == [RULE, "AGENTS.md"]


def test_the_block_pushes_nothing_past_what_codex_reads(ledger, shop):
    (shop / "web").mkdir()
    (shop / "web/AGENTS.md").write_text("x" * 10_000)
    (shop / "AGENTS.md").write_text("x" * 22_000)
    texts = (f"Service number {n} listens on port {9000 + n}." for n in range(40))
    ledger.append([FactStated(text, text, "fact", "person", repo=REPO) for text in texts])
    applied = ledger.apply(shop, target="codex")
    assert applied.facts > 5 and applied.facts + applied.omitted == 40
    assert sum(map(len, files(shop).values())) <= 32 * 1024
    (shop / "AGENTS.md").write_text("x" * 23_000)
    with pytest.raises(LedgerError, match="no room"):
        ledger.apply(shop, target="codex")


def test_one_way_to_run_the_tests_is_published_as_in_the_brief(ledger, shop):
    def seen(flag, session):
        text = f"Run the tests with `pytest {flag}`."
        return FactStated(
            f"command:test:{flag}",
            text,
            "fact",
            "rule",
            repo=REPO,
            session=session,
            evidence=(Evidence(session + flag),),
        )

    ledger.append([seen(flag, session) for flag in ("-q", "-x", "-v") for session in "ab"])
    brief = str(ledger.brief(repo=shop))
    ledger.apply(shop, target="codex")
    [line] = re.findall("Run the tests.*", (shop / "AGENTS.md").read_text())
    assert line in brief
    assert line not in str(ledger.brief(repo=shop))  # The agent has read it already.


@pytest.mark.parametrize("release", ["this", "0.1.0"])
def test_a_colleagues_lines_stay_whatever_we_do(ledger, shop, tmp_path, release):
    colleague = Ledger(tmp_path / "colleague")
    theirs = colleague.remember(THEIRS, repo=shop)
    if release == "this":
        colleague.apply(shop, target="codex")
    else:
        (shop / "AGENTS.md").write_text(old_block(THEIRS))
    committed = files(shop)
    assert not ledger.apply(shop).changes
    ours, same = (ledger.remember(text, repo=shop) for text in (OURS, THEIRS))
    text = (shop / "AGENTS.md").read_text()
    assert text.count(OURS) == text.count(THEIRS) == 1
    ledger.deprecate(same)
    ledger.erase(ours)
    assert files(shop) == committed
    colleague.deprecate(theirs)
    assert bool(holding(shop, THEIRS)) == (release == "0.1.0")


def test_a_colleagues_skill_stays_though_we_mined_the_same(ledger, shop, tmp_path):
    colleague = Ledger(tmp_path / "colleague")
    for each in (colleague, ledger):
        mine(each)
    colleague.approve(ROUTE)
    colleague.apply(shop, target="claude")
    committed = files(shop)
    ledger.apply(shop)
    ledger.approve(ROUTE)
    ledger.reject(ROUTE)
    assert files(shop) == committed and ROUTE_FILE in committed


@pytest.mark.parametrize("release", ["this", "0.1.0"])
@pytest.mark.parametrize("undo", ["deprecate", "revert", "erase"])
def test_our_own_lines_go_from_a_machine_that_never_applied(ledger, shop, tmp_path, release, undo):
    facts = [ledger.remember(text, repo=shop) for text in (OURS, THEIRS)]
    if release == "this":
        ledger.apply(shop, target="codex")
    else:
        (shop / "AGENTS.md").write_text(old_block(OURS, THEIRS))
        ledger.append(MemoryApplied(REPO, ("codex",), tuple(facts)))
    laptop = Ledger(tmp_path / "laptop")
    for machine in (ledger, laptop):
        machine.sync(tmp_path / "remote", key_file=tmp_path / "key")
    getattr(laptop, undo)(facts[1])
    laptop.apply(shop)
    assert holding(shop, OURS) and not holding(shop, THEIRS)


def test_a_line_that_the_last_release_erased_and_left_behind_goes(ledger, shop):
    kept = ledger.remember(OURS, repo=shop)
    ledger.append(MemoryApplied(REPO, ("codex",), (kept, "0123456789abcdef")))
    (shop / "AGENTS.md").write_text(old_block(OURS, THEIRS))
    ledger.apply(shop)
    assert holding(shop, OURS) and not holding(shop, THEIRS)
