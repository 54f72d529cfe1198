import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.memory.recall.matches import fitting
from ledger.memory.recall.served import record_served
from ledger.projectors.engine.lookups import Lookups
from ledger.projectors.recall import RecallIndex
from ledger.projectors.recall_triggers import Recallable, build
from ledger.schemas.facts import Cue, FactStated
from ledger.schemas.staleness import FreshnessChecked, wording_of
from tests.transcripts import Transcript


def index_of(*texts):
    facts = [
        Recallable(f"f{n}", t, "active", "person", None, None, ()) for n, t in enumerate(texts)
    ]
    return RecallIndex(Lookups().replace(build(facts, {})))


def notes(ledger, on, text, session="s1", **scope):
    return [
        note.text.rpartition(" [")[0]
        for note in ledger.recall(session=session, on=on, text=text, **scope)
    ]


def test_an_empty_home_recalls_nothing_and_stays_unmade(ledger):
    assert notes(ledger, "command", "ls") == []
    assert not ledger.home.root.exists()


def test_a_fact_is_served_once_in_each_conversation_and_recorded_by_id(ledger):
    text = "Never run `terraform apply` without a saved plan."
    fact = ledger.remember(text)
    assert notes(ledger, "command", "terraform plan") == []
    assert notes(ledger, "command", "cd infra && terraform apply") == [text]
    assert notes(ledger, "command", "terraform apply") == []
    assert notes(ledger, "command", "terraform apply", session="s2") == [text]
    record_served(ledger, session="s3", agent="codex", repo=None, facts=[fact], size_bytes=90)
    with ledger.read() as reading:
        served = reading.execute("SELECT session, via, facts FROM live.facts_served ORDER BY 1")
    assert served == [("s1", "command", [fact]), ("s2", "command", [fact]), ("s3", "brief", [fact])]


NAMED = [
    ("Use `pnpm`, not `npm`.", "command", "npm install", "pnpm install"),
    ("Don't use npm here.", "command", "npm ci", "echo npm"),
    ("Never run terraform apply by hand.", "command", "terraform apply -x", "terraform fmt"),
    ("Never git push --force to main.", "command", "git push --force", "git push"),
    ("`make test` needs Postgres running.", "command", "make test -j4", "make lint"),
    ("The ./deploy.sh script needs a VPN.", "command", "./deploy.sh prod", "ls deploy"),
    ("Files in `src/gen/` are generated.", "path", "/a/src/gen/api.ts", "/a/src/general.ts"),
    ("Never edit schema.rb by hand.", "path", "/a/db/schema.rb", "/a/db/old_schema.rb"),
    ("Never edit schema.rb by hand.", "command", "sed -i s/a/b/ db/schema.rb", "ls db"),
    ("`*.pb.go` files come from protoc.", "path", "/a/api/cart.pb.go", "/a/api/cart.go"),
    ('"address already in use" is a stray server.', "error", "bind: Address already in use", "x"),
    ("On ECONNREFUSED, start the stack.", "error", "connect ECONNREFUSED ::1", "refused"),
    ("The staging database is reset every Sunday night.", "prompt",
     "Why is the staging database empty?", "Add a database index for the cart"),
    ("Refunds must go through the payments gateway.", "prompt",
     "fix the refund bug in the payment flow", "Please fix the tests and commit the code"),
    ("`retry_budget` is in milliseconds.", "prompt", "double retry_budget", "retry the build"),
]  # fmt: skip


@pytest.mark.parametrize(("text", "on", "near", "far"), NAMED, ids=[case[2] for case in NAMED])
def test_a_persons_fact_comes_up_when_what_it_names_does(text, on, near, far):
    index = index_of(text)
    assert [trigger.fact for trigger in fitting(index, on, near, None)][:1] == ["f0"]
    assert fitting(index, on, far, None) == []


def test_one_fact_is_found_among_thousands_that_share_its_words():
    index = index_of(*(f"`make job{n}` needs the staging database." for n in range(3000)))
    assert [trigger.fact for trigger in fitting(index, "command", "make job77", None)] == ["f77"]
    assert fitting(index, "prompt", "Is the staging database up?", None) == []


def test_words_that_the_user_types_all_day_single_out_no_fact(ledger, tmp_path):
    ledger.remember("Ledger exports are rounded to whole euros.")
    assert notes(ledger, "prompt", "Speed up the ledger export")
    talk = Transcript("busy")
    for n in range(12):
        talk.user(f"Look at ledger export {n}")
    ledger.ingest(talk.save(tmp_path))
    assert not notes(ledger, "prompt", "Speed up the ledger export", session="s2")
    assert notes(ledger, "prompt", "Why are the euros rounded?", session="s2")


def test_facts_stay_within_their_repo_and_agent_and_two_at_a_time(ledger):
    ledger.remember("`make a` is for the shop.", repo="shop")
    ledger.remember("`make a` is for Codex.", agent="codex")
    ledger.remember("`make a` is slow.")
    assert notes(ledger, "command", "make a", repo="unheard-of") == ["`make a` is slow."]
    both = {"session": "s2", "repo": "shop", "agent": "codex"}
    assert [len(notes(ledger, "command", "make a", **both)) for _ in range(3)] == [2, 1, 0]


def test_a_global_fact_is_silent_where_a_repos_own_overrides_it(ledger):
    ledger.remember("Use `pnpm`, not `npm`.")
    ledger.remember("Use `npm`, not `pnpm`.", repo="shop")
    assert notes(ledger, "command", "npm ci", repo="shop") == []
    assert notes(ledger, "command", "npm ci") == ["Use `pnpm`, not `npm`."]


def test_only_a_rules_draft_is_served_and_it_says_so(ledger, tmp_path):
    talk = Transcript("one")
    talk.run("git show --brief", "fatal: unrecognized argument: --brief", failed=True)
    ledger.ingest(talk.save(tmp_path), repo="shop")
    cues = (Cue("command", ("ls",)),)
    origins = ("model", "agent", "import")
    ledger.log.append([FactStated(o, "Run `ls` as root.", "fact", o, cues=cues) for o in origins])
    ledger.refresh()
    assert notes(ledger, "command", "ls", repo="shop") == []
    assert notes(ledger, "command", "git show --brief", repo="shop") == [
        "Seen once before, not reviewed: `git show` has no `--brief` flag."
    ]


def test_a_doubtful_sentence_of_the_users_is_not_served_as_an_observation(ledger, tmp_path):
    ledger.ingest(Transcript("one").user("Use yarn instead of npm").save(tmp_path), repo="shop")
    assert ledger.sql("SELECT status FROM facts") == [{"status": "draft"}]
    assert notes(ledger, "command", "npm ci", repo="shop") == []


def test_a_stale_or_reverted_fact_is_not_served(ledger):
    stale = ledger.remember("`make a` is slow.")
    ledger.mark("before")
    ledger.remember("`make a` is quick.")
    ledger.rollback("before")
    assert notes(ledger, "command", "make a") == ["`make a` is slow."]
    ledger.log.append([FreshnessChecked(stale, "fact", wording_of("`make a` is slow."), "stale")])
    ledger.refresh()
    assert notes(ledger, "command", "make a", session="s2") == []


@pytest.mark.parametrize("kept_bytes", [0, 30, -5, 4096])
def test_a_damaged_index_is_silent_until_the_next_refresh(ledger, kept_bytes):
    ledger.remember("`make a` is slow.")
    path = ledger.home.views / "lookups.sqlite"
    path.write_bytes(path.read_bytes()[:kept_bytes])
    assert notes(ledger, "command", "make a") == []
    ledger.refresh()
    assert notes(ledger, "command", "make a") == ["`make a` is slow."]


def test_recall_starts_no_database(ledger):
    ledger.remember("`make a` is slow.")
    code = """if True:
        import sys, ledger
        assert ledger.Ledger().recall(session="s", on="command", text="make a")
        assert not {"duckdb", "tantivy", "typer"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True)


@given(st.text(), st.sampled_from(["prompt", "command", "path", "error"]), st.text())
def test_any_text_can_be_filed_and_looked_up(fact, on, text):
    assert {trigger.fact for trigger in fitting(index_of(fact), on, text, None)} <= {"f0"}
