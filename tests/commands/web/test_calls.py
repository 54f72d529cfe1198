import msgspec
from hypothesis import given
from hypothesis import strategies as st

from ledger.commands.web.shapes import PAGE_ROWS, MarkupNode, page_of, prose, word_diff
from ledger.projectors.engine.view import all_views
from ledger.schemas.findings import FindingReported
from tests.transcripts import Transcript

texts = st.lists(st.sampled_from(["run", "make", "test", "now.", "\n"]), max_size=9).map(" ".join)


@given(texts, texts)
def test_a_word_diff_holds_both_texts(before, after):
    parts = word_diff(before, after)
    for text, without in ((before, "insert"), (after, "delete")):
        side = "".join(words for kind, words in parts if kind != without)
        assert "".join(side.split()) == "".join(text.split())


def test_a_word_diff_marks_only_the_words_that_changed():
    assert word_diff("Use `npm ci` for it.", "Use `pnpm i` for it too.") == [
        ("equal", "Use"),
        ("delete", " `npm ci`"),
        ("insert", " `pnpm i`"),
        ("equal", " for it"),
        ("insert", " too"),
        ("equal", "."),
    ]


def test_markdown_keeps_its_structure_while_links_images_and_html_stay_text():
    markup = "<b>a</b> [b](/c) ![d](/e) &amp;"
    assert msgspec.json.decode(msgspec.json.encode(prose(f"3. **x** `y`\n\n{markup}"))) == [
        [
            "ol",
            [["li", [["p", [["strong", ["x"], None], " ", ["code", ["y"], None]], None]], None]],
            3,
        ],
        ["p", [markup], None],
    ]


def test_markdown_too_deep_to_parse_is_shown_as_written():
    text = "> " * 50 + "deep"
    assert prose(text) == [MarkupNode("pre", [text])]


def test_a_page_past_the_end_is_the_last():
    assert page_of(range(5), 9, size=2) == page_of(range(5), 3, size=2)
    assert page_of(range(5), 3, size=2).rows == [4]


def test_every_view_can_be_shown_and_compared(ledger, call, tmp_path):
    chat = Transcript("a1").user("From now on, always use tabs.").run("make test")
    ledger.ingest(chat.save(tmp_path))
    for view in all_views():
        shown = call("view", view=view)
        assert shown["page"]["rows"] or shown["text"], view
    assert call("view", view="facts", at={})["page"]["rows"] == []
    added = call("diff", view="facts", start={})["page"]["rows"]
    assert [row["id"] for row in added] == [c.id for c in ledger.diff("facts", {})] != []


def test_long_transcripts_and_searches_are_paged(ledger, call, tmp_path):
    chat = Transcript("a1")
    for number in range(PAGE_ROWS + 5):
        chat.user(f"Request number {number}")
    ledger.ingest(chat.save(tmp_path))
    first, second = (call("transcript", id="a1", page=page)["page"] for page in (1, 2))
    assert (len(first["rows"]), len(second["rows"]), second["more"]) == (PAGE_ROWS, 5, False)
    assert call("transcript", id="a1", focus=second["rows"][0]["id"])["page"] == second
    hits = [call("search", text="request", page=page)["rows"] for page in (1, 2)]
    assert len({hit["id"] for page in hits for hit in page}) == 40


def test_only_the_case_on_the_screen_can_be_decided(ledger, call):
    id = ledger.remember("Deploys need a ticket.", origin="agent")
    [case] = call("review")["cases"]
    ledger.reject(id)
    asked = {"id": id, "key": "e", "version": case["version"], "text": "Deploys are free."}
    assert "now rejected" in call("decide", status=400, request="one", **asked)["message"]
    assert ledger.case(id).status == "rejected"


def test_a_write_whose_answer_was_lost_is_either_reported_or_never_made(ledger, call):
    id = ledger.remember("Deploys need a ticket.", origin="agent")
    asked = {"id": id, "key": "a", "version": ledger.case(id).version}
    assert call("outcome", id="late") is None
    call("decide", status=400, request="late", **asked)
    assert call("decide", request="lost", **asked) == call("outcome", id="lost")


def test_repos_go_by_the_shortest_name_that_tells_them_apart(ledger, call):
    repos = ["example.com/acme/shop", "example.com/acme/docs", "example.com/other/docs"]
    for repo in repos:
        ledger.remember("Deploys need a ticket.", repo=repo)
    names = {repo["name"] for repo in call("overview")["repos"]}
    assert names == {"shop", "acme/docs", "other/docs"}


def test_namesakes_with_no_remote_go_by_their_folders_and_never_by_a_key(
    ledger, call, git, tmp_path
):
    for owner in ("mine", "theirs"):
        git(tmp_path / owner / "shop", "init")
        git(tmp_path / owner / "shop", "commit", "--allow-empty", "--message", owner)
        ledger.remember("Deploys need a ticket.", repo=tmp_path / owner / "shop")
    ledger.ingest(Transcript("a1", cwd="/home/dev/shop").user("Hello there.").save(tmp_path))
    names = {repo["name"] for repo in call("overview")["repos"]}
    assert names == {"mine/shop", "theirs/shop", "dev/shop"}


def test_a_finding_comes_under_its_kind_with_its_place_and_next_step(ledger, call):
    found = ("f1", "dead-code", "unused", "Unused function", "Delete it.", "low")
    ledger.log.append([FindingReported(*found, path="cart.py", line=3)])
    [row] = call("view", view="findings")["page"]["rows"]
    assert (row["section"], row["notes"]) == ("dead-code", ["cart.py:3", "Delete it."])
