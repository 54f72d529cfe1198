"""The page in headless Chromium. Every step waits for what it expects, and never for a time."""

import re
import subprocess
import sys

import pytest

from ledger.schemas.findings import FindingReported
from ledger.schemas.observations import ObservationRecorded
from tests.commands.web.browsers import chromium, require
from tests.commands.web.serving import PATIENCE_S, drafts
from tests.models.real import real_model
from tests.models.scripted import Scripted
from tests.pipeline import history
from tests.pipeline.study.archives import POSTS, begin, echo
from tests.transcripts import Transcript

require("chromium")

from playwright.sync_api import expect  # noqa: E402

MARKUP = (
    "<script>document.title='ran'</script> <img src=/planted onerror=\"document.title='ran'\"> "
    "[click](javascript:document.title='ran') ![pixel](/planted) <style>*{display:none}</style> "
    "<iframe src=/planted></iframe> </div></main>"
)
expect.set_options(timeout=PATIENCE_S * 1000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def tab(browser, site):
    """Fails the test if a script throws, or anything but the page's own files is asked for."""
    context = browser.new_context(locale="en-US", timezone_id="UTC")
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


def test_a_second_replay_shows_what_adopting_it_would_change_now(ledger, tab, visit):
    history.add(ledger, "basket", "2026-03-01")
    texts = {"a": "Pages load slowly on Mondays.", "b": "Invoices are sent from a queue."}
    first, second = (
        ledger.replay("harvest", model=history.model(history.lesson(text), identity=name)).run
        for name, text in texts.items()
    )
    ledger.approve(first)
    main = visit(f"runs/{second}")
    expect(main.locator(".pairs del")).to_have_text(texts["a"])
    main.get_by_role("button", name="Adopt").click()
    expect(main.locator(".side .badge")).to_have_text("adopted")
    expect(main.locator(".pairs del")).to_have_text(texts["a"])
    expect(visit(f"runs/{first}").locator(".side .badge")).to_have_text("replaced")


def test_a_real_models_replay_is_adopted_from_the_page(ledger, visit):
    history.add(ledger, "basket", "2026-03-01")
    ledger.derive("episodes")
    [extracted] = history.in_use(ledger)
    with real_model(ledger, "llama-server") as model:
        run = ledger.replay("episodes", model=model, sample=1).run
    [written] = ledger.compare_runs(run).reworded
    main = visit("runs")
    expect(main.locator(".side .badge")).to_have_text("candidate")
    expect(main.locator(".pairs ins").first).to_be_attached()
    assert history.in_use(ledger) == [extracted]
    main.get_by_role("button", name="Adopt").click()
    expect(main.locator(".side .badge")).to_have_text("adopted")
    assert [row["text"] for row in history.in_use(ledger)] == [written.after.text]


def test_side_effects_are_shown_before_a_decision_takes_hold(ledger, tab, visit):
    ledger.remember("Releases go out on Tuesdays.")
    drafts(ledger, ["Releases need a ticket."])
    expect(visit("review").locator(".statement")).to_be_visible()
    tab.keyboard.press("e")
    tab.get_by_label("Text").fill("Releases go out on Thursdays.")
    for answer, status in (("n", "active"), ("y", "contested")):
        tab.get_by_label("Text").press("Enter")
        expect(tab.locator("dialog")).to_contain_text("Tuesdays.active → contested")
        tab.keyboard.press(answer)
        expect(tab.locator("dialog")).to_have_count(0)
        settled(tab)
        assert ledger.sql("FROM facts WHERE 'Tuesdays' IN text")[0]["status"] == status
    expect(tab.locator("#toast")).to_contain_text("Edited Releases go out on Thursdays.")


def test_typed_text_outlasts_a_lost_connection(ledger, tab, visit):
    drafts(ledger, ["Deploys need a ticket."])
    expect(visit("review").locator(".statement")).to_be_visible()
    tab.keyboard.press("e")
    tab.get_by_label("Text").fill("Said better.")
    tab.context.set_offline(True)
    tab.keyboard.press("Enter")
    expect(tab.locator("#toast")).to_contain_text("does not answer")
    tab.context.set_offline(False)
    drafts(ledger, ["The cache lives in Redis."])
    expect(tab.locator("h1")).to_have_text("2 waiting")
    expect(tab.get_by_label("Text")).to_have_value("Said better.")
    settled(tab)
    tab.keyboard.press("Enter")
    expect(tab.locator("#toast")).to_contain_text("Edited Said better.")


def test_a_case_that_is_decided_elsewhere_stays_with_a_notice_and_no_live_key(ledger, tab, visit):
    drafts(ledger, ["Deploys need a ticket.", "The cache lives in Redis."])
    first = ledger.review().cases[0]
    main = visit("review")
    expect(main.locator(".statement")).to_have_text(first.text)
    tab.keyboard.press("e")
    ledger.reject(first.id)
    expect(main.locator(".notice")).to_contain_text("is now rejected")
    for key in ("Enter", "Escape", "a"):
        tab.keyboard.press(key)
    settled(tab)
    expect(main.locator(".statement")).to_have_text(first.text)
    assert sorted(fact.status for fact in ledger.project("facts").data) == ["draft", "rejected"]


def test_j_goes_on_past_the_first_fifty_cases(ledger, tab, visit):
    drafts(ledger, [f"Note n{number}x holds." for number in range(55)])
    last = ledger.review().cases[-1]
    main = visit("review")
    for presses, listed in ((45, 50), (20, 55)):
        expect(main.locator(".queue a")).to_have_count(listed)
        for _ in range(presses):
            tab.keyboard.press("j")
    expect(main.locator(".statement")).to_have_text(last.text)


def test_any_point_in_the_url_gets_its_own_caption(ledger, tab, visit, tmp_path):
    chat = Transcript("a1").user("From now on, always indent with tabs.").assistant("Yes.")
    run = ledger.ingest(chat.save(tmp_path)).run
    ledger.mark("a-mark-with-a-rather-long-name")
    ledger.remember("Deploys need a ticket.")
    captions = {
        "a-mark-with-a-rather-long-name": "Mark “a-mark",
        run: "After ingest",
        ":2": "At :2",
    }
    for point, caption in captions.items():
        visit(f"memory/facts?at={point}")
        expect(tab.locator(".caption")).to_contain_text(caption)
    expect(visit("memory/facts?at=no-such-mark")).to_contain_text("no-such-mark")
    expect(tab.locator(".caption")).to_have_count(0)


def test_the_calendar_keeps_its_day_in_another_repo_and_the_repo_stays(
    ledger, tab, visit, tmp_path
):
    for name, days in (("shop", (1, 2, 9)), ("blog", (5,))):
        for day in days:
            Transcript(f"{name}{day}", day, f"/work/{name}").user("Hello there.").save(tmp_path)
    ledger.ingest(tmp_path)
    visit("memory?until=now")
    expect(tab.locator(".caption")).to_contain_text("Up to now")
    tab.get_by_label("Point in time").press("Home")
    expect(tab.locator(".caption")).to_contain_text("Up to Mar 1, 2026")
    for number in range(3):
        Transcript(f"b{number}", 6, "/work/blog").user("Hello again.").save(tmp_path)
    ledger.ingest(tmp_path)
    menu = tab.get_by_label("Repo")
    expect(menu.locator("option")).to_have_text(["blog", "shop", "All repos"])
    expect(menu.locator("option:checked")).to_have_text("shop")
    menu.select_option(label="blog")
    expect(tab.locator(".caption")).to_contain_text("Up to Mar 1, 2026as the address")
    tab.get_by_role("link", name="Skills").click()
    expect(tab.locator(".caption")).to_contain_text("Now")


def test_a_hit_opens_with_its_words_marked_and_back_returns_to_it(ledger, tab, visit, tmp_path):
    chat = Transcript("a1")
    for number in range(20):
        chat.user(f"{'Filler line. ' * 900}\n\nThe zebras of case {number} are loose.")
    ledger.ingest(chat.save(tmp_path))
    main = visit("sessions")
    expect(main.locator(".sessions")).to_be_visible()
    tab.keyboard.type("/zebra")
    expect(tab.get_by_role("searchbox")).to_have_value("zebra")
    expect(main.locator("a.text")).to_have_count(20)
    settled(tab)
    main.locator("a.text").last.click()
    expect(main.locator(".focus mark")).to_have_text("zebras")
    expect(main.locator(".focus mark")).to_be_in_viewport()
    tab.go_back()
    expect(main.locator("a.text").last).to_be_in_viewport()


def test_a_transcript_has_dates_and_shows_an_edit_as_a_diff(ledger, visit, tmp_path):
    chat = Transcript("a1").user("Round once.")
    chat.time = chat.time.replace(day=3)
    edit = {"file_path": "/work/shop/cart.py", "old_string": "a\nb", "new_string": "a\nc"}
    ledger.ingest(chat.call("Edit", **edit).result("Done.").save(tmp_path))
    main = visit("sessions/a1")
    expect(main.locator(".diff > *")).to_have_text(["a", "b", "c"])
    expect(main.locator(".diff ins")).to_have_text("c")
    expect(main.locator(".date")).to_contain_text(["March 1", "March 3"])


def test_a_reverted_fact_says_so_and_links_to_the_revert(ledger, visit):
    id = ledger.remember("Deploys need a ticket.")
    revert = ledger.revert(id).id
    main = visit(f"why/{id}")
    expect(main.locator("article")).to_contain_text("Deploys need a ticket.reverted")
    main.get_by_role("link", name="See the revert").click()
    expect(main.locator("h1")).to_contain_text(revert)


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


def test_a_findings_page_quotes_the_checkout_and_leads_to_a_decision(ledger, tab, visit):
    found = ("f1a2b3c4d5e6f708", "dead-code", "unused", "Unused function", "Delete it.", "low")
    ledger.log.append([FindingReported(*found, observed=("def old():",), draft="git rm old.py")])
    main = visit(f"why/{found[0]}")
    expect(main.locator("article blockquote")).to_have_text("def old():")
    expect(main.locator("article pre")).to_have_text("git rm old.py")
    expect(main).to_contain_text("Next: Delete it.")
    main.get_by_role("link", name="Decide").click()
    expect(main.locator(".actions button")).to_have_text(["Confirma", "Dismissr"])
    tab.keyboard.press("r")
    expect(main.locator(".actions button")).to_have_text(["Confirma"])
    assert ledger.sql("SELECT status FROM findings") == [{"status": "dismissed"}]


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
    assert "ticket" not in tab.url
    assert tab.context.cookies() == []
    foreign = tab.request.get(tab.url, headers={"Host": "ledger.invalid"})
    assert foreign.status == 403


def test_the_command_starts_a_browser_with_a_ticket_that_works_once(ledger, browser, monkeypatch):
    ledger.remember("Deploys need a ticket.")
    monkeypatch.setenv("BROWSER", "echo %s")
    command = [sys.executable, "-m", "ledger", "ui"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            printed, launched = (process.stdout.readline().strip() for _ in range(2))
            assert "#ticket=" in launched
            assert printed.partition("#token=")[2] not in launched
            for expected in ("Deploys need a ticket.", "This page has no token"):
                with browser.new_context() as context:
                    page = context.new_page()
                    page.goto(launched, timeout=PATIENCE_S * 1000)
                    expect(page.locator("main")).to_contain_text(expected)
        finally:
            process.terminate()
