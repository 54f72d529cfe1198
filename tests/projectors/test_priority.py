import json
from datetime import UTC, datetime, timedelta

from markdown_it import MarkdownIt
from msgspec import structs

from ledger.projectors.priority_links import Texts
from ledger.schemas.findings import FindingReported
from ledger.schemas.issues import IssueRecorded, PriorityPushed
from ledger.schemas.staleness import FreshnessChecked, wording_of

SHOP = "git.example/acme/shop"


def issue(number, title, age=0, idle=0, state="open", **fields):
    now = datetime.now(UTC) - timedelta(hours=1)
    times = (now - timedelta(days=age), now - timedelta(days=idle))
    url = f"https://{SHOP}/issues/{number}"
    return IssueRecorded(SHOP, number, title, state, *times, url, key=f"i{number}", **fields)


def finding(id, title, severity="medium", **fields):
    return FindingReported(id * 16, "perf", "r", title, "Speed it up.", severity, SHOP, **fields)


def ranked(ledger, **filters):
    return {entry.title: entry for entry in ledger.project("priority", **filters).data.entries}


def test_every_signal_shows_as_a_reason_and_the_reasons_add_up(ledger, cli, snapshot):
    ledger.log.append(
        [
            issue(1, "Totals are off", 70, body="In /src/billing/tax.py:12", labels=("type: bug",)),
            issue(2, "New schema", blocks=(f"{SHOP}#3",), depends_on=(f"{SHOP}#7",)),
            issue(3, "Reports", parent=f"{SHOP}#4"),
            issue(4, "Dashboards", priority="high", labels=("P1", "bug")),
            issue(5, "Dark mode", 400, 300),
            issue(6, "CI drags", body="`make e2e` is slow", labels=("not a bug",)),
            issue(7, "Done", state="closed"),
            finding("a", "`make e2e` takes long", seconds=9000),
        ]
    )
    ledger.remember("`billing/tax.py` rounds twice.", category="pitfall", repo=SHOP)
    ledger.remember("`billing/tax.py` is elsewhere.", category="pitfall", repo="other")
    text = "Rates are in `billing/tax.py`."
    ledger.remember(text, repo=SHOP)
    [row] = ledger.sql("SELECT id FROM facts WHERE text LIKE 'Rates%'")
    ledger.log.append([FreshnessChecked(row["id"], "fact", wording_of(text), "stale")])
    report = json.loads(cli("project", "priority", "--json").out)
    for entry in report["entries"]:
        assert entry["score"] == sum(reason["points"] for reason in entry["reasons"])
    for form in ("text", "markdown"):
        printed = cli("project", "priority", "--format", form).out
        assert printed.replace(report["as_of"][:10], "TODAY") == snapshot(name=form)
    assert "the first 2 of 7" in cli("project", "priority", "--limit", 2).out
    assert list(ranked(ledger, status="lower")) == ["Dark mode"]


def test_findings_alone_are_ranked_and_the_past_can_be_read_and_compared(ledger, cli):
    odd = structs.replace(finding("b", "Odd", "high"), action="Look.")
    ledger.log.append([finding("a", "Slow", seconds=36000), odd])
    ledger.mark("before")
    ledger.reject("b" * 16)
    assert [(e.title, e.suggestion) for e in ranked(ledger).values()] == [("Slow", "raise")]
    assert list(ranked(ledger, at="before")) == ["Odd", "Slow"]
    assert "Odd" in cli("diff", "priority", "--from", "before").out


def test_alike_findings_are_one_entry_and_what_fails_outranks_style(ledger, cli):
    many = [finding(f"{n:x}", f"Slow {n}", path=f"t{n:02}.py") for n in range(12)]
    style = structs.replace(finding("d", "Tangled"), kind="refactor", rule="complex-function")
    fails = structs.replace(finding("e", "Fails"), kind="improvements", rule="repeated-error")
    ledger.log.append([*many, style, fails, finding("f", "Trifle", "low", seconds=9000)])
    assert list(ranked(ledger)) == ["Fails", "Slow 0", "Tangled", "Trifle"]
    printed = cli("project", "priority").out
    assert "And 11 like it: t01.py, t02.py, t03.py, …" in printed
    assert "Trifle" not in printed
    assert "Trifle" in cli("project", "priority", "--limit", 4).out


def test_the_text_fits_sixty_lines(ledger, cli):
    waits = {"blocks": (f"{SHOP}#1",), "depends_on": (f"{SHOP}#2",), "labels": ("bug",)}
    ledger.log.append([issue(n, f"Issue {n}", 70, **waits) for n in range(1, 40)])
    assert 30 < len(cli("project", "priority").out.splitlines()) <= 60


def test_a_push_changes_no_score(ledger):
    dormant = issue(1, "Old", 400, 300, priority="critical")
    ledger.log.append([dormant])
    before = ranked(ledger)["Old"]
    touched = issue(1, "Old", 400, 0, priority="high", revision=1)
    pushed = PriorityPushed(SHOP, 1, "high", "P1", 73, dormant.updated, touched.updated, "critical")
    ledger.log.append([touched, pushed])
    after = ranked(ledger)["Old"]
    assert (before.suggestion, after.suggestion) == ("lower", "keep")
    assert after.reasons == before.reasons


def test_an_issues_words_stay_text(ledger, cli):
    ledger.log.append([issue(1, "@team <img src=x> [a](http://x.example) ``#2` \x1b[2J\n# h")])
    printed = cli("project", "priority", "--format", "markdown").out
    page = MarkdownIt().render(printed)
    assert not any(live in page for live in ("@team", "<img", 'href="http://x', "#2", "\x1b"))
    assert page.count("<h") == 2


def test_common_words_and_boilerplate_link_nothing():
    texts = {str(n): "See scripts/report_bug.sh and run git diff" for n in range(20)}
    index = Texts(texts | {"hook": "Payment webhook charges customers twice"})
    assert index.about("`scripts/report_bug.sh` needs `bash`.") == set()
    assert index.about("`git diff` has no `--no-stat`.") == set()
    assert index.about("The payment webhook retries, and charges again.") == {"hook"}
