import pytest

from ledger import Ledger
from ledger.errors import InvalidInputError, NotFoundError
from ledger.schemas.staleness import FreshnessChecked, wording_of


def test_each_decision_shows_in_the_next_brief_and_records_who_and_why(ledger, derive, served):
    first, second = derive("The cache is warmed at start."), derive("Seeds are loaded lazily.")
    assert served() == []
    both = ledger.approve(first[:6], second, reason="checked")
    assert len(served()) == 2
    assert (
        ledger.sql("SELECT decided_by AS who, decided_because AS why FROM facts")
        == [{"who": "tester", "why": "checked"}] * 2
    )
    rejection = ledger.reject(first)
    ledger.deprecate(second)
    assert served() == []
    ledger.revert(rejection.id)
    assert served() == ["The cache is warmed at start."]
    assert [entry.type for entry in ledger.events(second)].count("item.decided") == 2
    ledger.revert(both.id)
    assert served() == []


def test_one_unknown_id_refuses_the_whole_call(ledger, derive, served):
    with pytest.raises(NotFoundError):
        ledger.approve(derive("The cache is warmed at start."), "ffffffff")
    assert served() == []


def test_an_approval_binds_to_the_text_approved(ledger, derive, served):
    id = derive("Deploy on Mondays.", "model", subject="deploys")
    ledger.approve(id)
    derive("Deploy whenever you like.", "model", subject="deploys")
    assert served() == ["Deploy on Mondays."]
    (case,) = ledger.review().cases
    assert (case.concern, case.rewording) == ("reworded", "Deploy whenever you like.")
    with pytest.raises(InvalidInputError, match="re-worded"):
        ledger.approve(id, shown={id: "Deploy on Mondays."})
    ledger.approve(id, keep_wording=True)
    assert (served(), ledger.review().waiting) == (["Deploy on Mondays."], 0)
    derive("Deploy on Fridays.", "model", subject="deploys")
    ledger.approve(id)
    assert served() == ["Deploy on Fridays."]


def test_an_edit_keeps_the_id_and_outlasts_new_sightings(ledger, derive):
    id = derive("cache warm at start")
    ledger.edit(id, "The cache is warmed by the launcher.", category="pitfall")
    derive("cache warm at start")
    ledger.approve(id)
    assert [(line.id, line.section, line.text) for line in ledger.brief().lines] == [
        (id, "pitfall", "The cache is warmed by the launcher.")
    ]
    assert ledger.review().waiting == 0


def test_a_rejected_fact_stays_rejected_until_a_person_states_it(ledger, derive, statuses):
    id = derive("Never push to main.")
    ledger.reject(id)
    derive("Never push to main.")
    alias = derive("Please do not push to main!", "instruction")
    derive("Never push any changes directly to main.", "instruction")
    assert statuses() == {"Never push to main.": "rejected"}
    assert ledger.remember("Don't push to main.", origin="agent") == id
    assert ledger.remember("Don't push to main.") == id
    assert statuses() == {"Don't push to main.": "active"}
    assert ledger.deprecate(alias[:8]).items[0].id == id


def test_decisions_made_apart_are_contested_until_someone_decides(
    ledger, derive, share, served, tmp_path
):
    id, other = derive("The cache is warmed at start."), Ledger(tmp_path / "other")
    share(ledger, other)
    other.reject(id, reason="not any more")
    ledger.approve(id)
    share(other, tmp := Ledger(tmp_path / "both"))
    share(ledger, tmp)
    (case,) = tmp.review().cases
    assert (case.status, tmp.brief().lines) == ("contested", [])
    assert [decided.verdict for decided in case.decisions] == ["rejected", "approved"]
    tmp.approve(id)
    share(tmp, ledger)
    assert served() == ["The cache is warmed at start."]


def test_a_replacement_keeps_scope_and_category_and_falls_as_one(ledger, served):
    old = ledger.remember("Ask Ops for a database.", repo="shop", category="pattern")
    new = ledger.remember("The portal creates databases.", supersedes=old[:8], reason="self-serve")
    assert ledger.sql("SELECT repo, category, superseded_by FROM facts ORDER BY first_seen") == [
        {"repo": "shop", "category": "pattern", "superseded_by": new},
        {"repo": "shop", "category": "pattern", "superseded_by": None},
    ]
    assert served("shop") == ["The portal creates databases."]
    ledger.revert(new)
    assert served("shop") == ["Ask Ops for a database."]


def test_an_agent_states_drafts_and_changes_nothing_that_is_active(ledger, statuses):
    kept = ledger.remember("We use poetry.")
    before, (note,) = ledger.sql("FROM facts"), ledger.append("uv.lock exists")
    assert ledger.remember("This repo uses poetry", origin="agent", category="pitfall") == kept
    assert ledger.sql("FROM facts") == before
    with pytest.raises(InvalidInputError):
        ledger.remember("We moved to uv.", origin="agent", supersedes=kept)
    draft = ledger.remember("We moved to uv.", origin="agent", by="codex", evidence=[note])
    assert statuses() == {"We use poetry.": "active", "We moved to uv.": "draft"}
    (case,) = ledger.review().cases
    assert ([q.id for q in case.evidence], [r.id for r in case.against]) == ([note], [kept])
    ledger.approve(draft)
    assert statuses() == {"We use poetry.": "superseded", "We moved to uv.": "active"}


def test_a_stale_fact_leaves_the_brief_even_if_approved(ledger, derive, served):
    text = "Seeds are in `db/seeds.rb`."
    id = derive(text)
    ledger.approve(id)
    ledger.append(
        FreshnessChecked(
            item=id, kind="fact", wording=wording_of(text), freshness="stale", reason="it is gone"
        )
    )
    assert (served(), [case.concern for case in ledger.review().cases]) == ([], ["stale"])
    ledger.edit(id, "Seeds are in `db/seeds/`.")
    assert served() == ["Seeds are in `db/seeds/`."]


def test_another_kind_gets_the_lifecycle_from_one_view(ledger):
    from ledger.schemas.decisions import ItemDecided

    ledger.append(ItemDecided("s1", "skill", "approved", "old steps"))
    rows = ledger.sql(
        """WITH proposed AS (
               SELECT id, [id] AS aliases, 'new steps' AS text, 'draft' AS status
               FROM (VALUES ('s1'), ('s2')) AS skills(id)
           ) SELECT status, text, rewording FROM decided('proposed') ORDER BY id"""
    )
    assert [tuple(row.values()) for row in rows] == [
        ("active", "old steps", "new steps"),
        ("draft", "new steps", None),
    ]
