import json
import re
import shlex

import pytest

from ledger.codebase.git import Git
from ledger.errors import LedgerError
from tests.analysis.repos import commit, names, tangled, write

UNUSED = "def _forgotten():\n    return 1\n"


@pytest.fixture
def shop(tmp_path, git):
    return commit(git, tmp_path / "shop", {"app.py": UNUSED}, "--date=2024-05-06T12:00:00Z")


def test_a_finding_keeps_its_id_while_it_moves_goes_and_returns(ledger, shop):
    (id,) = ledger.analyze("dead-code", shop).new
    assert ledger.analyze("dead-code", shop).run is None
    ledger.append("Something else happened.")
    assert ledger.analyze("dead-code", shop).run is None

    write(shop, {"app.py": "import os\n\n\n" + UNUSED})
    moved = ledger.analyze("dead-code", shop)
    assert (moved.new, moved.updated, moved.findings[0].line) == ([], [id], 4)
    assert "last changed 2024-05-06" in moved.findings[0].evidence[1].quote

    (shop / "app.py").rename(shop / "store.py")
    assert [(f.id, f.path) for f in ledger.analyze("dead-code", shop).findings] == [
        (id, "store.py")
    ]

    write(shop, {"store.py": ""})
    assert ledger.analyze("dead-code", shop).resolved == [id]
    assert [f.id for f in ledger.project("findings", status="resolved").data] == [id]

    write(shop, {"store.py": UNUSED})
    assert ledger.analyze("dead-code", shop).new == [id]


def test_a_rejected_finding_stays_dismissed_and_a_run_can_be_reverted(ledger, shop):
    first = ledger.analyze("dead-code", shop)
    assert ledger.review().waiting == 0
    ledger.revert(first.run)
    assert ledger.project("findings").data == []

    (id,) = ledger.analyze("dead-code", shop).new
    ledger.reject(id[:8], reason="a plugin calls it")
    for text in ("", "\n\n" + UNUSED + "    # more\n"):
        write(shop, {"app.py": text})
        assert ledger.analyze("dead-code", shop).findings == []
    assert ledger.sql("SELECT status, reason FROM findings") == [
        {"status": "dismissed", "reason": "a plugin calls it"}
    ]
    ledger.approve(id)
    assert [finding.confirmed for finding in ledger.project("findings").data] == [True]


def test_text_shows_a_screen_of_each_kinds_worst_and_how_to_see_the_rest(cli, shop):
    write(shop, {"app.py": "".join(f"def _old{n}(): ...\n" for n in range(50)) + tangled("knot")})
    shown = cli("analyze", shop).out.splitlines()
    assert len(shown) <= 62 and any("`knot` has a cognitive" in line for line in shown)
    assert re.fullmatch(r"dead-code: the first \d+ of 51 findings", shown[0])
    *shown, _, hint = cli("analyze", "dead-code", shop).out.splitlines()
    assert len(shown) <= 60 and "Next: Find out" in shown[-1]
    assert cli(*shlex.split(hint.partition(": ledger ")[2])).out.count("Unused") == 51
    assert len(json.loads(cli("analyze", "dead-code", shop, "--json").out)) == 51


def test_every_form_shows_the_finding(cli, shop, snapshot):
    write(shop, {"odd [name].py": "def <b>broken(:\n"})
    found = json.loads(cli("analyze", "dead-code", shop, "--json").out)
    assert all({"id", "kind", "title", "path", "line", "evidence"} <= f.keys() for f in found)
    shown = {
        form: cli("project", "findings", "--repo", shop, "--format", form).out
        for form in ("text", "markdown", "sarif")
    }
    sha = found[0]["evidence"][1]["quote"][-9:-1]
    for form, text in shown.items():
        assert text.replace(sha, "COMMIT") == snapshot(name=form)


def test_nothing_in_the_checkout_is_run(ledger, shop, git, tmp_path):
    witness = tmp_path / "ran"
    code = f"open({str(witness)!r}, 'w')\n"
    files = dict.fromkeys(["setup.py", "conftest.py", "sitecustomize.py", "app.py"], code + UNUSED)
    commit(git, shop, files | {".gitattributes": "* diff=x filter=x\n"})
    for setting in ("diff.x.textconv", "diff.x.command", "filter.x.clean", "core.fsmonitor"):
        git(shop, "config", setting, f"touch {witness}")
    assert ledger.analyze(None, shop).findings and ledger.analyze("diff", shop).findings
    assert not witness.exists()


def test_a_plain_folder_is_read_however_its_files_were_saved(ledger, tmp_path):
    write(tmp_path, {"venv/pyvenv.cfg": "", "venv/lib/other.py": "def _installed(): ...\n"})
    (tmp_path / "windows.py").write_bytes(b"\xef\xbb\xbfdef _old():\r\n    pass\r\n")
    (tmp_path / "latin.py").write_bytes(b"# coding: latin-1\ndef _caf():\n    return '\xe9'\n")
    (tmp_path / "recent.py").write_text("type Pair[T] = tuple[T, T]\ndef _new[T](a: T): ...\n")
    (tmp_path / "link.py").symlink_to("missing.py")
    assert names(ledger.analyze("dead-code", tmp_path)) == {"_old", "_caf", "_new"}


def test_masking_a_secret_leaves_the_code_parsing(ledger, tmp_path):
    (tmp_path / "app.py").write_text('print("<private>a\\u00e9b2</private>")\n')
    assert not ledger.analyze("syntax", tmp_path).findings


def test_a_secret_in_the_code_is_neither_recorded_nor_cached(ledger, shop):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    write(shop, {"app.py": f'OLD_TOKEN = "{token}"\n', "deploy.env": f"TOKEN={token}\n"})
    write(shop, {"broken.py": f'connect("{token}" =)\n'})
    assert names(ledger.analyze("dead-code", shop)) == {"OLD_TOKEN", "broken.py"}
    kept = (path.read_bytes() for path in ledger.home.root.rglob("*") if path.is_file())
    assert not any(token.encode() in content for content in kept)


def test_mistakes_are_named(ledger, shop):
    with pytest.raises(LedgerError, match=r"no analyzer named 'dead'.*dead-code"):
        ledger.analyze("dead", shop)
    with pytest.raises(LedgerError, match="is not a folder"):
        ledger.analyze("gaps", shop / "nowhere")


def test_all_committed_dead_code_has_the_date_of_its_newest_line(ledger, shop, git):
    many = "".join(f"def _old{n}():\n    return {n}\n" for n in range(60))
    commit(git, shop, {"a [b].py": many}, "--date=2024-06-01T12:00:00Z")
    commit(git, shop, {"a [b].py": many.replace("n 59", "n 0")}, "--date=2025-01-02T12:00:00Z")
    git(shop, "config", "blame.ignoreRevsFile", "missing")
    write(shop, {"untracked.py": "def _new(): ...\n"})
    found = ledger.analyze("dead-code", shop).findings
    days = {f.title.split("`")[1]: f.evidence[1].quote.partition("changed ")[2][:10] for f in found}
    others = {"_old59": "2025-01-02", "_forgotten": "2024-05-06", "_new": ""}
    assert days == {f"_old{n}": "2024-06-01" for n in range(59)} | others


def test_the_working_tree_is_never_blamed(shop):
    with pytest.raises(ValueError, match="may run"):
        Git(shop).run("blame", "--", "app.py")


def test_markdown_mentions_nobody(ledger, cli, tmp_path):
    ledger.analyze("dead-code", write(tmp_path / "shop", {"a` @team #1 `.py": "def (:"}))
    title = cli("project", "findings", "--format", "markdown").out.split("**")[1]
    assert "\\@\u2060team \\#\u20601" in title
