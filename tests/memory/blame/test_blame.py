import json
import re

import pytest

from ledger import Ledger
from ledger.callers import Actor
from ledger.errors import LedgerError
from tests.memory.blame.conftest import CHARGE, REASON, START


def test_lines_lead_to_their_session_its_request_and_its_reason(shop, cli, snapshot):
    session = shop.add_charge()
    (unsaved,) = shop.ledger.blame("cart.py:9").stretches
    assert (unsaved.commit, unsaved.session, unsaved.reason.text) == (None, session, REASON)
    assert unsaved.request.text == "Customers are billed twice when the gateway is slow"

    sha = shop.commit("Charge once", day=2)
    lines = json.loads(cli("blame", "cart.py", "--lines", "--json").out)
    assert [(it["line"], it["commit"], it["session"]) for it in (lines[4], lines[8])] == [
        (5, shop.first, None),
        (9, sha, session),
    ]
    assert len(lines) == 10
    assert re.sub(r"\[\w+:", "[w:", cli("blame", "cart.py").out) == snapshot


def test_an_author_outlasts_a_squash_a_rename_and_a_formatter(shop):
    shop.git("switch", "-c", "charge")
    session = shop.add_charge()
    shop.commit("Charge once", day=2)
    shop.git("switch", "main")
    shop.git("merge", "--squash", "charge")
    shop.commit("Payments (#7)", day=4)
    shop.git("branch", "-D", "charge")
    assert shop.authors() == dict.fromkeys([8, 9, 10], session)

    shop.git("mv", "cart.py", "basket.py")
    assert shop.authors("basket.py") == dict.fromkeys([8, 9, 10], session)
    shop.commit("Rename", day=5)
    wrapped = CHARGE.replace('"', "'").replace("post(", "post(\n        ")
    shop.write("basket.py", "\ufeff" + f"{START}\n\n{wrapped}".replace("\n", "\r\n"))
    shop.commit("Format", day=6)
    assert shop.authors("basket.py") == dict.fromkeys([8, 9, 10, 11], session)


def test_a_session_is_not_credited_with_what_it_only_repeated_or_wrote_later(shop):
    talk = shop.session("bbbbbbbb-2", 3, "Add a discount to the cart")
    added = "DISCOUNT_PERCENT_FOR_MEMBERS = 15\n"
    session = shop.ingest(shop.edit(talk, "cart.py", "", START + added))
    shop.commit("Discount", day=3)
    assert shop.authors() == {6: session}


def test_a_failed_edit_wrote_nothing(shop):
    talk = shop.session("bbbbbbbb-2", 2, "Charge the card")
    talk.call("Write", file_path="/home/dev/shop/pay.py", content=CHARGE)
    shop.ingest(talk.result("Permission denied", failed=True))
    shop.write("pay.py", CHARGE)
    shop.commit("Charge", day=2)
    assert shop.authors("pay.py") == {}


@pytest.mark.parametrize(
    "command",
    [
        f"cat > pay.py <<'EOF'\n{CHARGE}EOF",
        "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: pay.py\n"
        + re.sub(r"(?m)^(?=.)", "+", CHARGE)
        + "*** End Patch\nEOF",
    ],
    ids=["here-document", "patch"],
)
def test_a_file_written_from_the_shell_is_traced(shop, command):
    session = shop.ingest(shop.session("bbbbbbbb-2", 2, "Charge the card").run(command))
    shop.write("pay.py", CHARGE)
    shop.commit("Charge", day=2)
    assert shop.authors("pay.py") == dict.fromkeys([1, 2, 3], session)


def test_a_commits_own_trailer_or_note_is_believed(shop, cli):
    session = shop.add_charge()
    shop.commit("Charge once", day=2)
    shop.write("tax.py", "RATE = 0.2\nZONE = 'EU'\n")
    shop.commit(f"Tax\n\nClaude-Session-Id: {session}", day=3)
    assert [(it.session, it.basis) for it in shop.ledger.blame("tax.py").stretches] == [
        (session, "trailer")
    ]

    prompts = {"abcd": {"agent_id": {"id": "elsewhere-1234"}}}
    note = f"tax.py\n  abcd 2\n---\n{json.dumps({'prompts': prompts})}"
    shop.git("notes", "--ref=ai", "add", "--message", note)
    assert shop.authors("tax.py") == {1: session}
    assert "names session elsewhere-1234, which is not here" in cli("blame", "tax.py").out


def test_an_agent_learns_nothing_of_another_repos_sessions(shop, git, tmp_path):
    session = shop.add_charge()
    git(tmp_path / "blog", "init")
    (tmp_path / "blog/cart.py").write_text(CHARGE)
    shop.ledger.remember("A fact.", repo=tmp_path / "blog")
    outsider = Ledger(caller=Actor("codex", tmp_path / "blog"))
    assert {it.session for it in outsider.blame("cart.py").lines} == {None}
    with pytest.raises(LedgerError):
        outsider.blame(shop.root / "cart.py")
    assert Ledger(caller=Actor("codex", shop.root)).blame("cart.py:9").lines[0].session == session


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("nope.py", "is not a file"),
        ("cart.py:6", "ends at line 5"),
        ("cart.py:3-2", "no range"),
        ("logo.png", "not a text file"),
        ("../outside.py", "not in a git checkout"),
    ],
)
def test_what_cannot_be_blamed_is_said_plainly(shop, given, message):
    shop.write("logo.png", "\0")
    shop.write("../outside.py", "x = 1\n")
    with pytest.raises(LedgerError, match=message):
        shop.ledger.blame(given)


def test_an_empty_ledger_still_names_commits_and_stays_empty(shop):
    assert {it.commit for it in shop.ledger.blame("cart.py").lines} == {shop.first}
    assert not shop.ledger.home.exists()


def test_an_agent_about_to_change_lines_is_told_once_why_they_were_written(shop, git, tmp_path):
    author = shop.add_charge()
    git(tmp_path / "blog", "init")

    def told(session, new, root=shop.root, path="cart.py"):
        payload = {
            "hook_event_name": "PreToolUse",
            "session_id": session,
            "cwd": str(root),
            "tool_name": "Edit",
            "tool_input": {"file_path": f"{root}/{path}", "old_string": CHARGE, "new_string": new},
        }
        answer = shop.ledger.answer_hook("claude-code", json.dumps(payload).encode())
        assert answer.failures == []
        return f"for this reason: “{REASON}”" in json.dumps(answer.output, ensure_ascii=False)

    careless = CHARGE.replace(", idempotency_key=order_id", "")
    assert not told("next", f"{CHARGE}\n\ndef refund(): ...")
    assert not told("next", careless, path="other.py")
    assert not told("stranger", careless, root=tmp_path / "blog")
    assert not told(author, careless)
    assert told("next", careless)
    assert not told("next", careless)


@pytest.mark.parametrize(
    ("task", "commits", "is_credited"),
    [("Add the tax", True, True), ("Review the tax", True, False), ("Add the tax", False, False)],
)
def test_unrecorded_lines_are_a_guess_and_only_for_a_session_that_could_have_written_them(
    shop, task, commits, is_credited
):
    talk = shop.session("bbbbbbbb-2", 2, "Charge tax on orders")
    talk.call("Task", description=task, prompt="See tax.py").result("Done.").assistant("It is in.")
    if commits:
        talk.run("git commit -am 'Charge tax'", "[main 1a2b3c4] Charge tax")
    session = shop.ingest(talk)
    shop.write("tax.py", "STANDARD_RATE_PERCENT = 20\n")
    shop.git("add", "tax.py")
    shop.git("commit", "--message", "Charge tax", "--date", talk.time.isoformat(), day=2)
    (line,) = shop.ledger.blame("tax.py").lines
    assert (line.session, line.basis) == ((session, "inferred") if is_credited else (None, None))


def test_a_persons_copy_of_a_line_is_not_its_first_writers(shop):
    session = shop.add_charge()
    shop.commit("Charge once", day=2)
    again = "def recharge(card):\n" + CHARGE.splitlines(keepends=True)[1]
    shop.write("cart.py", f"{START}\n\n{CHARGE}\n\n{again}")
    shop.commit("Charge again", day=20)
    assert shop.authors() == dict.fromkeys([8, 9, 10], session)
