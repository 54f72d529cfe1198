import json
from datetime import UTC, datetime
from subprocess import run

import pytest

from ledger.projectors.code_areas import area_name, areas
from ledger.projectors.lesson_excerpts import excerpt
from ledger.schemas.facts import ConflictFound, FactStated, Lesson, fact_id
from ledger.text.markdown import with_code
from tests.transcripts import Transcript

REDIS = "Carts are cached in Redis, as checkout was slow without it."
POSTGRES = "Carts stay in Postgres and are not cached: a failover once emptied them."
TAX = "TaxCloud rejects more than 200 lines in a request, so `send_invoice` splits large orders."
MIGRATIONS = "always show me the migration script before running anything"


@pytest.fixture
def learn(ledger):
    def learn(text, kind="decision", day=1, origin="model", speaker="agent", files=(), **more):
        sighting = FactStated(
            *(text, text, "decision", origin),
            repo=more.get("repo", "shop"),
            session=f"day {day}",
            lesson=Lesson(kind, speaker, more.get("medium", "turn"), files=tuple(files)),
            time=datetime(2026, 3, day, tzinfo=UTC),
        )
        ledger.append(sighting)
        return fact_id(sighting.repo, None, text)

    return learn


@pytest.fixture
def reverse(ledger, learn):
    def reverse(old):
        new = learn(POSTGRES, day=9, files=["src/cart/store.py"])
        ledger.append(ConflictFound(old, new, decisive=(new,)))
        return new

    return reverse


def handbook(ledger, **filters):
    return str(ledger.project("understanding", repo="shop", **filters))


def test_the_handbook_of_a_repo(ledger, learn, reverse, snapshot):
    reverse(learn(REDIS, files=["src/cart/store.py"]))
    learn(TAX, "limit", 2, "rule", files=["src/sales_tax/client.py"], medium="commit")
    learn("Partial refunds on gift cards are still wrong.", "open", 8, files=["src/cart/refund.py"])
    learn(MIGRATIONS, "preference", 3, "rule", "person")
    learn("That is why it failed, so I changed this one too.", "cause", 3, "rule")
    learn("The blog is static.", repo="blog")
    assert handbook(ledger) == snapshot


def test_until_shows_what_held_before_a_later_reversal(ledger, learn, reverse):
    reverse(learn(REDIS))
    then = handbook(ledger, until="2026-03-05")
    assert f"### Decisions\n\n- {REDIS}" in then
    assert "Postgres" not in then
    assert f"No longer held: “{REDIS}”" in handbook(ledger, until="2026-03-10")


def test_at_and_diff_show_a_reversal_and_its_cause(ledger, learn, reverse):
    old = learn(REDIS)
    ledger.mark("before")
    new = reverse(old)
    assert "Postgres" not in handbook(ledger, at="before")
    changes = ledger.diff("understanding", "before", repo="shop")
    assert [(each.change, each.id) for each in changes] == [("added", new), ("retired", old)]
    assert all(each.causes for each in changes)


def test_near_copies_fold_and_are_rejected_together(ledger, learn, cli):
    first, second = learn(POSTGRES), learn(POSTGRES.replace("stay", "are kept"), day=2)
    [area] = json.loads(cli("project", "understanding", "--repo", "shop", "--json").out)["areas"]
    assert [(entry["id"], entry["copies"]) for entry in area["entries"]] == [(second, [first])]
    ledger.reject(second)
    assert "Postgres" not in handbook(ledger)


def test_a_limit_says_how_much_is_left_out(ledger, learn):
    learn(POSTGRES)
    learn(TAX, day=2)
    assert "Left out: 1 lesser lesson." in handbook(ledger, limit=1)


def test_a_named_study_is_still_a_study(ledger, learn):
    learn(POSTGRES)
    assert "Nothing has been studied" in handbook(ledger, name="default")


def test_a_brief_quotes_a_general_lesson_as_a_record_and_no_reversed_one(ledger, learn, reverse):
    reverse(learn(REDIS))
    learn("The export test shared a temp folder.", "cause")
    [line] = ledger.brief(repo="shop").lines
    assert line.section == "lesson"
    assert line.text == f"2026-03-09, the agent, in a model's words: “{POSTGRES}”"


def test_an_unreviewed_lesson_is_never_applied(ledger, learn, tmp_path):
    run(["git", "init", "-q", tmp_path], check=True)
    run(["git", "-C", tmp_path, "remote", "add", "origin", "https://example.com/a/b"], check=True)
    learn(POSTGRES, repo="example.com/a/b")
    ledger.remember("Prices are in cents.", repo=tmp_path)
    assert POSTGRES in str(ledger.brief(repo=tmp_path))
    ledger.apply(tmp_path, target="codex")
    applied = (tmp_path / "AGENTS.md").read_text()
    assert ("cents" in applied, "Postgres" in applied) == (True, False)
    assert "cents" not in str(ledger.brief(repo=tmp_path, agent="codex"))
    assert "cents" in str(ledger.brief(repo=tmp_path, agent="gemini"))


def test_a_repeated_preference_is_offered_once_and_becomes_an_instruction(ledger, learn):
    learn(MIGRATIONS, "preference", 1, "rule", "person")
    assert ledger.review().cases == []
    learn(f"{MIGRATIONS} on staging", "preference", 2, "rule", "person")
    [case] = ledger.review().cases
    assert (case.concern, case.conversations) == ("repeated", 2)
    ledger.approve(case.id)
    assert ledger.review().cases == []
    assert [line.section for line in ledger.brief(repo="shop").lines] == ["instruction"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"Found it. {TAX} Want me to push?", TAX),
        (f"fix(tax): {TAX}", TAX),
        (f"This is because {TAX}", None),
        (f"Split large orders before they are sent. {TAX} Added a test for the split.", TAX),
        ("The lint failed because `send_invoice` in the tax client has an unused import.", None),
        ("Ticket `shop-12` remains open because the TaxCloud sandbox has been down all day.", None),
        (
            "Option B would keep the carts in Postgres, because Redis loses them in a failover.",
            None,
        ),
    ],
)
def test_only_sentences_that_stand_alone_are_excerpted(text, expected):
    found = excerpt(text, Lesson("limit", "agent"))
    assert (found and found.text) == expected


def test_a_reasoned_choice_is_a_decision_and_a_question_is_none():
    said = "Carts are kept in Postgres instead of Redis, because a Redis failover silently fails."
    found = excerpt(said, Lesson("limit", "agent"))
    assert (found.kind, found.is_general) == ("decision", True)
    assert not excerpt(said, Lesson("limit", "author", "commit", commit="1a2b3c4d")).is_general
    asked = "wait why are invoices in their own folder shouldn't we have one for each order"
    assert excerpt(asked, Lesson("preference", "person")) is None


@pytest.mark.parametrize(
    ("said", "is_preference"),
    [
        (MIGRATIONS, True),
        ("if a payment is refused, always log the gateway's code", True),
        ("I want you to always run the migration on a copy", True),
        ("migrations should never drop a column in one step", True),
        ("keep the order total always visible in the header", False),
        ("the coupon field is never cleared after checkout", False),
    ],
)
def test_always_and_never_mark_a_preference_only_where_they_give_an_order(said, is_preference):
    assert excerpt(said, Lesson("decision", "person")).is_general == is_preference


def test_a_brief_quotes_a_reply_once(ledger, tmp_path):
    session = Transcript("5e55-0001").user("Send large orders to the tax service in parts.")
    ledger.ingest(session.edit("/work/shop/tax.py").assistant(TAX).save(tmp_path))
    brief = ledger.brief(repo="shop")
    assert [line.section for line in brief.lines] == ["lesson", "recent"]
    assert str(brief).count("TaxCloud") == 1


def test_a_small_folder_is_read_with_its_parent_unless_that_names_nothing():
    found = areas([*["apps/web/cart"] * 4, "apps/web/menu", "apps/api"])
    assert list(found.values()) == ["apps/web/cart", "apps/web", "apps/api"]
    assert areas(["docs", "docs", "Bun.spawn"]) == {"docs": "docs", "Bun.spawn": ""}
    assert area_name("apps/web/src/components/order-list") == "Web: order list"


def test_stored_text_stays_text():
    assert with_code("# a_b _c_ ![x](y) <img> `<d>`\n*") == r"\# a_b \_c\_ !\[x](y) \<img> `<d>` \*"
