import pytest

from ledger.errors import LedgerError
from ledger.pipeline.loader import load
from tests.pipeline.history import add, built, declare, model

CHAIN = """
def chain(job):
    names = [one.title.split()[4] for one in job.inputs]
    return " ".join([job.state.text, *names] if job.state else names)
"""


def text_of(ledger, step):
    return [artifact.text for artifact in ledger.project("artifacts", name=step).data]


def test_a_fold_goes_on_from_its_checkpoint_and_rebuilds_from_an_insertion(ledger, chats):
    declare(ledger, "EPISODES, Fold('story', 'episodes', build=chain, every=1)", CHAIN)
    assert built(ledger.derive())["story"] == 3
    add(ledger, "latest", "2026-05-01")
    assert built(ledger.derive())["story"] == 1
    add(ledger, "between", "2026-03-20")
    assert built(ledger.derive())["story"] == 3
    assert text_of(ledger, "story") == ["basket search between login latest"]


def test_a_folds_state_never_passes_its_budget(ledger, chats):
    declare(
        ledger, "EPISODES, Fold('story', 'episodes', build=chain, every=1, max_tokens=3)", CHAIN
    )
    (failure,) = ledger.derive().failures
    assert "max_tokens is 3" in failure.error
    assert text_of(ledger, "story") == []


def test_a_fold_shows_a_model_its_state(ledger, chats):
    declare(ledger, "EPISODES, Fold('core', 'episodes', prompt='core.md', every=2)")
    writer = model()
    ledger.derive(model=writer)
    assert "the summary so far: - Summary" in writer.requests[-1].messages[1].content


def test_undated_conversations_get_their_own_bucket_and_repos_are_kept_apart(ledger):
    add(ledger, "basket", "2026-03-01")
    add(ledger, "search", None)
    add(ledger, "drafts", "2026-03-02", repo="blog")
    ledger.derive()
    rollups = {(a.repo, a.grouped_as) for a in ledger.project("rollups").data}
    assert rollups == {("shop", "2026-03"), ("shop", "undated"), ("blog", "2026-03")}
    assert "drafts" not in str(ledger.project("core", repo="shop"))


def test_a_pipeline_in_the_current_folder_is_never_run(ledger, isolated):
    (isolated / "pipeline.py").write_text("raise SystemExit('planted')")
    assert list(load(ledger.home).steps) == ["harvest", "episodes", "monthly", "core"]


@pytest.mark.parametrize(
    ("steps", "complaint"),
    [
        ("missing", r"pipeline.py:4: NameError"),
        ("'episodes'", "list of steps"),
        ("EPISODES, EPISODES", "name of its own"),
        ("CORE", "not an earlier step"),
        ("Map('idle')", "needs a prompt or a build function"),
    ],
)
def test_a_mistake_in_a_pipeline_is_named(ledger, steps, complaint):
    with pytest.raises(LedgerError, match=complaint):
        load(ledger.home, declare(ledger, steps))


def test_a_home_with_nothing_in_it_says_what_to_do(ledger, cli):
    assert "no conversations yet" in cli("derive").out
    assert not ledger.home.exists()
