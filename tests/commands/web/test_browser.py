"""The page in headless Chromium. Every step waits for what it expects, and never for a time."""

import os
import re
import shutil
from importlib.util import find_spec

import pytest

from ledger.schemas.findings import FindingReported
from ledger.schemas.observations import ObservationRecorded
from tests.commands.web.serving import PATIENCE_S
from tests.models.scripted import Scripted
from tests.pipeline import history
from tests.pipeline.study.archives import POSTS, begin, echo
from tests.transcripts import Transcript

if not (
    os.environ.get("LEDGER_TEST_BROWSER") or (shutil.which("chromium") and find_spec("playwright"))
):
    pytest.skip("needs chromium and playwright: see .ci/browser", allow_module_level=True)

from playwright.sync_api import expect, sync_playwright

FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]
MARKUP = (
    "<script>document.title='ran'</script> <img src=/planted onerror=\"document.title='ran'\"> "
    "[click](javascript:document.title='ran') ![pixel](/planted) <style>*{display:none}</style> "
    "<iframe src=/planted></iframe> </div></main>"
)
expect.set_options(timeout=PATIENCE_S * 1000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


@pytest.fixture
def tab(browser, site):
    """Fails the test if a script throws, or anything but the page's own files is asked for."""
    context = browser.new_context()
    context.set_default_timeout(PATIENCE_S * 1000)
    page, errors, asked = context.new_page(), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: asked.append(request.url))
    yield page
    context.close()
    assert errors == []
    own = rf"http://127\.0\.0\.1:{site.port}/(#.*|static/[\w/.]+|api/\w+)?"
    assert [url for url in asked if not re.fullmatch(own, url)] == []


@pytest.fixture
def visit(tab, site):
    def go(path):
        if tab.url == "about:blank":
            tab.goto(site.address)
            expect(tab.locator("#top nav")).to_be_visible()
        tab.goto(f"http://127.0.0.1:{site.port}/#/{path}")
        return tab.locator("main")

    return go


def settled(tab):
    expect(tab.locator("body:not(.deciding) main")).to_have_attribute("aria-busy", "false")


def test_sliding_shows_the_past_and_two_points_give_a_word_diff(ledger, tab, visit, tmp_path):
    chat = Transcript("a1").user("From now on, always indent with tabs.")
    ledger.ingest(chat.save(tmp_path))
    ledger.mark("secret-plan")
    [fact] = ledger.project("facts").data
    ledger.edit(fact.id, fact.text.replace("tabs", "spaces"))
    main = visit("memory/facts")
    expect(main).to_contain_text("with spaces")
    expect(tab.locator(".names")).to_contain_text("secret-plan")

    handle, mark = tab.get_by_label("Point in time"), tab.locator(".stop[data-kind=mark]")
    box = handle.bounding_box()
    tab.mouse.move(box["x"] + box["width"] - 9, box["y"] + 9)
    tab.mouse.down()
    tab.mouse.move(mark.bounding_box()["x"] + 3, box["y"] + 9, steps=4)
    tab.mouse.up()
    expect(tab.locator(".caption")).to_contain_text("secret-plan")
    expect(main).to_contain_text("with tabs")
    assert "secret" not in tab.url
    tab.reload()
    expect(main).to_contain_text("with tabs")
    handle.press("Home")
    expect(main).to_contain_text("Nothing here at this point")
    handle.press("End")
    expect(main).to_contain_text("with spaces")

    tab.get_by_role("link", name="Compare").click()
    expect(main.locator("del")).to_have_text("tabs")
    expect(main.locator("ins")).to_have_text("spaces")
    main.locator(".id").click()
    main.get_by_role("link", name="a1.jsonl:1").first.click()
    expect(main.locator(".focus")).to_contain_text("always indent with tabs")


def test_approve_undo_edit_and_reject_from_the_keyboard(ledger, tab, visit):
    for text in ("Deploys need a ticket.", "The cache lives in Redis."):
        ledger.remember(text, origin="agent")
    first, second = ledger.review().cases

    def press(key, expected):
        tab.keyboard.press(key)
        expect(tab.locator("main")).to_contain_text(expected)
        settled(tab)
        return {fact.text: fact.status for fact in ledger.project("facts").data}

    expect(visit("review").locator(".statement")).to_have_text(first.text)
    assert press("a", "1 waiting") == {first.text: "active", second.text: "draft"}
    assert press("u", "2 waiting") == {first.text: "draft", second.text: "draft"}
    tab.keyboard.press("j")
    expect(tab.locator(".statement")).to_have_text(second.text)
    tab.keyboard.press("e")
    tab.get_by_label("Text").fill("Said better.")
    assert press("Enter", "1 waiting")["Said better."] == "active"
    assert press("r", "Nothing is waiting")[first.text] == "rejected"


def test_a_conflict_shows_its_rival_and_both_can_hold(ledger, tab, visit):
    ledger.remember("Use npm to install packages.")
    ledger.remember("Never use npm to install packages.", origin="agent")
    main = visit("review")
    expect(main.locator(".rival")).to_contain_text("Use npm to install packages.")
    tab.keyboard.press("b")
    expect(main).to_contain_text("Nothing is waiting")
    assert [fact.status for fact in ledger.project("facts").data] == ["active", "active"]


def test_a_replay_is_set_beside_what_is_in_use_and_adopted(ledger, tab, visit):
    history.add(ledger, "basket", "2026-03-01")
    old, new = "Pages load slowly on Mondays.", "Pages load very slowly on Mondays."
    ledger.derive("harvest", model=history.model(history.lesson(old)))
    ledger.replay("harvest", model=history.model(history.lesson(new), identity="other"))
    main = visit("runs")
    expect(main.locator(".pairs ins").last).to_have_text("very")
    main.get_by_role("button", name="Adopt").click()
    expect(main.locator(".side .badge")).to_have_text("adopted")
    assert list(history.facts(ledger)) == [new]


def test_a_study_and_its_replay_stand_side_by_side(ledger, visit):
    def doubt(request):
        reply = echo(request)
        reply["edits"][0]["text"] += " Maybe."
        return reply

    begin(ledger, POSTS[:4])
    ledger.study(model=Scripted(echo))
    replayed = ledger.replay_study(model=Scripted(doubt, identity="doubter"), batches=1)
    name = replayed.comparison.second.study
    main = visit("charts")
    main.get_by_label("Compare with").select_option(label=name)
    expect(main.locator(".chart").last.locator(".key")).to_have_text(["default", name])
    main.get_by_role("link", name="Compare their claims").click()
    expect(main.locator(".pairs ins")).to_contain_text("Maybe")
    expect(main.locator("option:checked")).to_contain_text(
        ["study default, batch 1", f"study {name}, batch 1"]
    )


def test_a_findings_page_quotes_the_checkout_and_says_what_to_do(ledger, visit):
    found = ("f1a2b3c4d5e6f708", "dead-code", "unused", "Unused function", "Delete it.", "low")
    ledger.log.append([FindingReported(*found, observed=("def old():",), draft="git rm old.py")])
    main = visit(f"why/{found[0]}")
    expect(main.locator("article blockquote")).to_have_text("def old():")
    expect(main.locator("article pre")).to_have_text("git rm old.py")
    expect(main).to_contain_text("Next: Delete it.")


def test_markup_stays_text_in_search_transcripts_facts_and_lineage(ledger, tab, visit, tmp_path):
    chat = Transcript("a1").user(f"zebra {MARKUP}").assistant(f"**Bold**\n\n{MARKUP}")
    ledger.ingest(chat.run(f"echo {MARKUP}", MARKUP).save(tmp_path))
    fact = ledger.remember(MARKUP, origin="agent")
    main = visit("sessions")

    def is_inert():
        expect(main).to_contain_text("<script>document.title='ran'</script>")
        active = "script, img, iframe, style, [onerror], a[href]:not([href^='#/'])"
        return main.locator(active).count() == 0 and tab.title() != "ran"

    assert is_inert()
    tab.keyboard.press("/")
    tab.get_by_role("searchbox").fill("zebra")
    expect(main.locator("mark")).to_have_text("zebra")
    assert is_inert()
    main.locator("a.text").click()
    expect(main.locator(".prose strong")).to_have_text("Bold")
    expect(main.locator(".focus")).to_contain_text(MARKUP)
    assert is_inert()
    for path, part in (("review", ".queue"), (f"why/{fact}", ".why"), ("memory/facts", ".outline")):
        expect(visit(path).locator(part)).to_be_visible()
        assert is_inert()
    assert tab.evaluate("[Object.keys(localStorage), sessionStorage.length]") == [["token"], 0]


def test_empty_pages_say_what_to_run_and_new_events_appear(ledger, tab, visit):
    tab.set_viewport_size({"width": 380, "height": 700})
    advice = {"runs": "replay", "sessions": "ingest", "review": "check", "charts": "study"}
    for path, command in (advice | {"memory": "init"}).items():
        expect(visit(path)).to_contain_text(f"ledger {command}")
    assert not ledger.home.exists()
    ledger.append([ObservationRecorded("A note.")])
    ledger.remember(f"Deploys need a ticket from {'x' * 200}.")
    expect(tab.locator("main")).to_contain_text("Deploys need a ticket")
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
    expect(visit("charts").locator(".line").first).to_be_attached()


def test_nothing_shows_without_the_token_and_the_ticket_brings_it(ledger, tab, site):
    ledger.remember("Deploys need a ticket.")
    tab.goto(f"http://127.0.0.1:{site.port}/")
    expect(tab.locator("main")).to_contain_text("This page has no token")
    tab.goto(site.ticket_address)
    expect(tab.locator("main")).to_contain_text("Deploys need a ticket.")
    assert tab.url == f"http://127.0.0.1:{site.port}/"
    assert tab.context.cookies() == []
    foreign = tab.request.get(tab.url, headers={"Host": "ledger.invalid"})
    assert foreign.status == 403
