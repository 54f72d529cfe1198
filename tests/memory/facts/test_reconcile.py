import json
import shutil
from datetime import UTC, datetime

from ledger.memory.facts.comparable import FEW_FACTS
from ledger.memory.facts.overruled import overruled
from ledger.memory.facts.reconcile import reconcile
from ledger.schemas.facts import FactStated, Lesson, fact_id

POETRY, UV = "We use poetry.", "We moved to uv."


def links(ledger):
    return ledger.sql("SELECT id FROM events WHERE type IN ('conflict.found', 'facts.merged')")


def test_a_clear_replacement_supersedes_by_when_it_was_said(ledger, served, tmp_path):
    for name, text, month in (("later", UV, 6), ("earlier", POETRY, 1)):
        turn = {"role": "user", "content": text, "timestamp": f"2026-0{month}-01T09:00:00Z"}
        (tmp_path / f"{name}.jsonl").write_text(json.dumps(turn))
        ledger.ingest(tmp_path / f"{name}.jsonl", repo="shop")
    assert served("shop") == [UV]
    new, old = ledger.sql("SELECT id, status, superseded_by FROM facts ORDER BY status")
    assert (old["status"], old["superseded_by"]) == ("superseded", new["id"])


def test_saying_it_again_brings_a_superseded_fact_back(ledger, served):
    for text in (POETRY, UV, POETRY):
        ledger.remember(text)
        assert served() == [text]


def test_a_chain_of_replacements_leaves_only_the_last(ledger, derive, served):
    for text in (POETRY, UV):
        id = derive(text, "instruction")
    ledger.remember("The platform team picks the tools.", supersedes=id)
    assert served() == ["The platform team picks the tools."]


def test_rejecting_the_replacement_restores_what_it_replaced(ledger, derive, served):
    derive(POETRY, "instruction")
    ledger.reject(derive(UV, "instruction"))
    assert served() == [POETRY]


def test_a_doubtful_conflict_goes_to_review_where_both_may_be_kept(ledger, served):
    old = ledger.remember("We use Zorp for feature flags.")
    new = ledger.remember("We use Flagbox for feature flags.")
    assert served() == ["We use Flagbox for feature flags."]
    assert [(case.id, case.concern) for case in ledger.review().cases] == [(old, "conflict")]
    ledger.approve(old, new)
    assert (len(served()), ledger.review().waiting) == (2, 0)


def test_a_derivation_never_overrides_a_person(ledger, derive, statuses):
    ledger.approve(derive(POETRY))
    later = derive(UV, "instruction", day=28)
    assert statuses() == {POETRY: "active", UV: "contested"}
    ledger.approve(later)
    assert statuses() == {POETRY: "superseded", UV: "active"}


def test_an_edit_drops_old_conflicts_and_finds_new_ones(ledger, served):
    ledger.remember(POETRY)
    id = ledger.remember(UV)
    ledger.edit(id, "We moved to a monorepo.")
    assert len(served()) == 2
    ledger.edit(id, "We moved to pdm.")
    assert served() == ["We moved to pdm."]


def test_an_instruction_retires_the_commands_of_the_old_tool(derive, statuses):
    old = "Run chosen tests with `poetry run pytest <path>`."
    for _ in range(2):
        derive(old, subject="command:test-some:poetry pytest")
    derive(UV, "instruction")
    assert statuses()[old] == "superseded"


def test_commands_in_use_side_by_side_do_not_conflict(derive, statuses):
    for tool in ("npm", "pnpm") * 2:
        derive(f"Run the tests with `{tool} test`.", subject=f"command:test:{tool} test")
    assert list(statuses().values()) == ["active", "active"]


def test_a_repo_does_not_retire_a_global_fact_or_another_repos(ledger, served):
    everywhere = ledger.remember(POETRY)
    ledger.remember(UV, repo="shop")
    ledger.remember("We switched to pdm.", repo="blog")
    assert (served(), UV in served("shop")) == ([POETRY], True)
    assert ledger.sql("SELECT DISTINCT overrides FROM facts WHERE repo IS NOT NULL") == [
        {"overrides": [everywhere]}
    ]


def test_near_duplicates_are_one_fact_with_all_their_evidence(ledger, derive):
    first = derive("Use uv instead of pip.")
    derive("Please use uv, not pip")
    assert ledger.sql("SELECT id, status, conversations FROM facts") == [
        {"id": first, "status": "active", "conversations": 2}
    ]


def test_a_model_neither_rewords_nor_activates_a_fact_by_merging(derive, statuses):
    derive("Never push to main.", "instruction")
    derive("Do not push to main", "model")
    derive("Seeds load lazily.")
    derive("The seeds load lazily", "model")
    assert statuses() == {"Never push to main.": "active", "Seeds load lazily.": "draft"}


def test_a_reverted_link_is_not_found_again(ledger, derive, served):
    derive(POETRY, "instruction")
    derive(UV, "instruction")
    ledger.revert(links(ledger)[0]["id"])
    derive(UV, "instruction")
    shutil.rmtree(ledger.home.views)
    assert (reconcile(ledger), len(served())) == ([], 2)


def test_a_conflict_outlives_the_sighting_that_it_quoted(ledger, derive, served):
    for text in (POETRY, POETRY, UV):
        derive(text, "instruction")
    ledger.revert(ledger.sql("FROM facts WHERE status = 'superseded'")[0]["statement"])
    reconcile(ledger)
    assert served() == [UV]


def test_a_conflict_is_found_again_after_a_rollback(ledger, served):
    ledger.remember(POETRY)
    ledger.mark("before")
    ledger.remember(UV)
    ledger.rollback("before")
    assert served() == [POETRY]
    ledger.remember(UV)
    assert served() == [UV]


def test_erasing_a_fact_erases_the_links_and_decisions_that_quote_it(ledger, served):
    ledger.remember(POETRY)
    id = ledger.remember("We moved from poetry to canary.")
    ledger.approve(id)
    ledger.erase(id)
    assert not any(b"canary" in path.read_bytes() for path in ledger.home.log.rglob("*.jsonl"))
    assert served() == [POETRY]


def test_a_conflict_is_found_among_many_facts_that_share_a_common_word(ledger, monkeypatch):
    monkeypatch.setattr("ledger.memory.facts.comparable.MAX_FACTS_PER_TOPIC", 2)
    texts = [f"The server `app{n}` has a cache." for n in range(6)] + ["The server uses port 3000."]
    ledger.log.append([FactStated(text, text, "fact", "person") for text in texts])
    reconcile(ledger)
    assert not links(ledger)
    ledger.remember("The server uses port 8080.")
    assert len(links(ledger)) == 1


def test_a_few_new_lessons_overrule_what_a_pass_over_all_would(ledger):
    texts = ["`load_all()` retries.", "`save_all` calls `load_all`.", "`save_all` is slow."]
    texts += ["We removed `load_all`.", "`load_all` is back, beside `other_name`."]
    lesson = Lesson("decision", "agent")
    ledger.log.append(
        [
            FactStated(text, text, "decision", "rule", session=f"s{n}", lesson=lesson, time=day)
            for n, text in enumerate(texts)
            for day in [datetime(2026, 3, 1 + n, tzinfo=UTC)]
        ]
    )
    ids = [fact_id(None, None, text) for text in texts]
    with ledger.read() as reading:
        everything = set(overruled(reading, ids * FEW_FACTS))
        assert {(each.item, each.rival) for each in everything} == {(id, ids[3]) for id in ids[:2]}
        for id in ids:
            own = {each for each in everything if id in (each.item, each.rival)}
            assert own <= set(overruled(reading, [id])) <= everything
