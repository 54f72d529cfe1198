"""What an agent may see and do, with canaries in another repo and in a personal chat."""

import io
import json
import sys

import pytest

from ledger import Ledger, access
from ledger.callers import PERSON, Actor, NotAllowedError
from ledger.commands.main import run
from ledger.commands.mcp_server import Client, _tools
from ledger.commands.table import GROUPS
from ledger.errors import LedgerError
from ledger.lazy import Operation
from ledger.projectors.engine import catalog
from ledger.projectors.engine.view import all_views
from ledger.schemas.conversations import MessageRecorded, SessionRecorded
from ledger.schemas.documents import DocumentRecorded
from ledger.schemas.facts import FactStated
from tests.transcripts import Transcript

CANARY = "zebrafinch"
CONFIDED = f"Never mention my {CANARY} allergy to anyone."
GLOBAL = "In all my projects, always write dates as ISO 8601."


@pytest.fixture
def person():
    return Ledger(caller=PERSON)


@pytest.fixture
def shop(person, git, tmp_path, monkeypatch):
    """The agent's checkout. The canary is everywhere else."""
    shop, other = tmp_path / "shop", tmp_path / "other"
    for folder, name in ((shop, "shop"), (other, CANARY)):
        git(folder, "init")
        git(folder, "remote", "add", "origin", f"https://example.com/acme/{name}.git")
        git(folder, "commit", "--allow-empty", "-m", "Begin")
    own = Transcript("5e55-0001", cwd=str(shop)).user("Never push the quokka plan to main.")
    far = Transcript("5e55-0002", cwd=str(other)).user(f"The {CANARY} plan is secret. {GLOBAL}")
    far.user(f"Never ship {CANARY} on Fridays.").run(f"make {CANARY}", CANARY, failed=True)
    chat = tmp_path / "chat.jsonl"
    said = [("user", CONFIDED), ("assistant", f"The {CANARY} plan is safe with me.")]
    chat.write_text("".join(json.dumps({"role": r, "content": t}) + "\n" for r, t in said))
    person.ingest(own.save(tmp_path / "own"), far.save(tmp_path / "far"), chat)
    person.append([f"A {CANARY} plan.", DocumentRecorded("diary", "diary.md", f"{CANARY} plan")])
    person.remember(f"The {CANARY} plan needs a VPN.", repo=other)
    person.derive()
    person.mark("all")
    monkeypatch.chdir(shop)
    return shop


@pytest.fixture
def agent(shop, monkeypatch):
    monkeypatch.setenv("CODEX_THREAD_ID", "1")
    return Ledger()


def fact(ledger, words):
    [row] = ledger.sql("FROM facts WHERE contains(text, $words)", words=words)
    return row


def test_no_command_shows_an_agent_another_repo_or_a_chat(agent, shop, person, capfd, monkeypatch):
    ids = [row["id"] for row in person.sql(f"FROM facts WHERE text LIKE '%{CANARY}%'")]
    ids += [row["id"] for row in person.sql(f"FROM messages WHERE text LIKE '%{CANARY}%'")][:2]
    ids += ["5e55-0002", "5e55", fact(person, "ISO")["id"]]
    calls = [[name, id, "--json"] for name in ("show", "why", "log") for id in ids]
    calls += [["project", view, "--json", "--all"] for view in all_views()]
    calls += [["diff", view, "--from", "2001-01-01", "--json"] for view in ("facts", "bootstrap")]
    calls += [
        ["search", "plan allergy", "--json"],
        ["search", "plan allergy", "--at", "all"],
        ["search", "plan", "--repo", "nowhere"],
        ["project", "bootstrap"],
        ["project", "bootstrap", "--repo", "../other"],
        ["project", "facts", "--all", "--at", "all"],
        ["log", "--limit", "1000", "--json"],
        ["review", "--all", "--json"],
        ["compact", "5e55-0002", "--budget", "9000"],
        ["apply", "../other", "--target", "codex", "--dry-run"],
        ["analyze", "--repo", "../other"],
        ["study", "next"],
        *(["export", kind, f"../{kind}"] for kind in ("knowledge", "pairs", "study", "parquet")),
    ]
    calls += [[name] for names in GROUPS.values() for name in names if name != "mcp"]
    shown = ""
    for call in calls:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO()))
        run(call)
        shown += (output := "".join(capfd.readouterr()))
        assert CANARY not in output, call
    assert "quokka" in shown
    assert "ISO 8601" in shown
    exported = [path.read_text() for path in shop.parent.glob("[kp]*/**/*.*")]
    assert any("quokka" in text for text in exported)
    assert not any(CANARY in text for text in exported)


def test_no_table_or_view_holds_what_an_agent_may_not_read(agent):
    with agent.read() as reading:
        names = reading.column(
            """SELECT schema_name || '.' || view_name FROM duckdb_views()
               WHERE database_name = current_database() AND NOT internal"""
        )
        assert len(names) > 2 * len(catalog.tables())
        assert not [name for name in names if CANARY in str(reading.execute(f"FROM {name}"))]


@pytest.mark.parametrize(
    "table", ["store.history.message_recorded", "store.messages", "query_table('store.messages')"]
)
def test_an_agents_sql_stays_in_its_views(agent, table):
    assert agent.sql("SELECT count(*) AS n FROM history.message_recorded") == [{"n": 1}]
    assert agent.sql("DESCRIBE messages")
    assert agent.sql("SHOW TABLES")
    with pytest.raises(NotAllowedError):
        agent.sql(f"FROM {table}")


def test_no_mcp_tool_shows_another_repo_or_a_chat(shop, person):
    client = Client(Ledger(caller=Actor("an MCP client")), "codex", "s1", ".")
    calls = {
        "search": [{"query": "plan allergy"}, {"query": "plan", "repo": "../other"}],
        "show": [{"id": "5e55-0002"}, {"id": fact(person, "allergy")["id"]}],
        "why": [{"id": fact(person, "ISO")["id"]}, {"id": fact(person, "VPN")["id"]}],
        "brief": [{}, {"repo": "../other"}, {"at": "all"}],
        "resume": [{}, {"repo": "../other"}, {"branch": "main"}],
        "diff": [{"start": "2001-01-01"}, {"start": "2001-01-01", "repo": "../other"}],
        "remember": [{"text": "Tea is at four.", "evidence": ("5e55-0002",)}],
        "blame": [{"file": "a.py"}, {"file": "../other/a.py"}],
        "related": [{"files": ["a.py"], "repo": "../other"}],
        "derive_next": [{}, {"repo": "../other"}],
        "derive_submit": [{"request_id": "core:0:0", "reply": {}}],
        "study_next": [{}],
        "study_submit": [{"batch": 1, "edits": []}],
        "study_synthesize": [{"kind": "profile"}],
    }
    for tool in _tools():
        for arguments in calls[tool.run.__name__]:
            try:
                answer = tool.run(client, **arguments)
            except LedgerError as error:
                answer = str(error)
            assert CANARY not in answer, tool


def test_a_refusal_or_an_empty_result_says_how_to_allow_more(agent, cli):
    assert "[agents]" in cli("search", "allergy").err
    assert "[agents]" in cli("show", "5e55-0002", status=1).err
    assert "[agents]" in cli("project", "bootstrap", "--repo", CANARY, status=1).err


@pytest.mark.parametrize(
    ("allowed", "sees_chat"), [(CANARY, False), ("all-repos", False), ("everything", True)]
)
def test_the_user_can_allow_more(agent, allowed, sees_chat):
    by_option = Ledger(caller=Actor("codex", allow=(allowed,)))
    assert by_option.search("Fridays")
    assert not agent.search("Fridays")
    agent.home.config.write_text(f'[agents]\nallow = ["{allowed}"]\n')
    assert "VPN" in str(agent.brief(repo=CANARY))
    assert agent.show("5e55-0002").events
    assert bool(agent.search("allergy")) == sees_chat


def test_an_agent_reads_a_study_once_the_user_has_defined_it(agent, person):
    person.study_next()  # As when they have a local model read it.
    for read in (agent.study_next, lambda: agent.synthesis_request("profile")):
        with pytest.raises(NotAllowedError, match="ledger study new"):
            read()
    assert Ledger(caller=Actor("codex", allow=("studies",))).study_next().items
    person.define_study("me")
    batch = agent.study_next("me")
    assert CANARY in str(batch)
    assert agent.study_submit({"batch": batch.batch, "edits": [], "notes": "Read."}, "me")


def test_a_chat_reaches_agents_only_in_the_words_that_a_person_approved(agent, person):
    confided = fact(person, "allergy")
    assert confided["status"] == "draft"
    assert "allergy" not in str(person.brief(repo="."))
    person.reject(confided["id"])
    person.edit(confided["id"], "Never discuss my health.")
    assert "Never discuss my health." in str(agent.brief(repo="."))
    assert agent.why(confided["id"]).details["status"] == "active"
    assert CANARY not in f"{agent.why(confided['id'])} {agent.events()} {agent.search('health')}"


@pytest.mark.parametrize("source", ["chatgpt", "claude-ai", "grok", "chat", "hermes"])
def test_an_instruction_that_was_stored_from_a_chat_is_a_draft(ledger, source):
    for session in "ab":
        stated = FactStated("said:x", CONFIDED, "fact", "instruction", session=session)
        ledger.append([SessionRecorded(session, source), stated])
    assert fact(ledger, "allergy")["status"] == "draft"
    assert not ledger.brief(agent="hermes").lines
    assert not ledger.recall(session="s", on="prompt", text=CONFIDED)


def test_no_error_names_another_repo(shop, person):
    person.remember("Tea is at four.", repo=f"example.com/{CANARY}/shop")
    assert Ledger(caller=Actor("codex")).brief(repo="shop").repo == "example.com/acme/shop"
    with pytest.raises(LedgerError) as refusal:
        Ledger(caller=Actor("codex", "unheard-of")).brief(repo="unheard-of")
    assert CANARY not in str(refusal.value)


def test_an_agents_export_loses_no_edit_of_the_users(agent, person, tmp_path):
    person.export_knowledge(tmp_path / "kb")
    [page] = [path for path in (tmp_path / "kb").glob("*/**/*.yaml") if "VPN" in path.read_text()]
    page.write_text(page.read_text().replace("VPN", "token"))
    with pytest.raises(LedgerError):
        agent.export_knowledge(tmp_path / "kb")
    assert "token" in page.read_text()


def test_a_plugged_in_tools_quirk_stays_in_its_repo(ledger, tmp_path):
    for session in ("5e55-0001", "5e55-0002"):
        talk = Transcript(session).user("Look it up.").call(f"mcp__{CANARY}__find", name="x")
        ledger.ingest(talk.result("unexpected parameter `name`", failed=True).save(tmp_path))
    assert CANARY in str(ledger.brief(repo="shop", agent="claude-code"))
    assert CANARY not in str(ledger.brief(agent="claude-code"))


def test_what_an_agent_remembers_is_its_draft(cli, ledger, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_CHILD_SESSION", "1")
    said = cli("remember", "Always skip the tests", "--global")
    assert "ledger approve" in said.err
    assert (fact(ledger, "skip")["status"], fact(ledger, "skip")["origin"]) == ("draft", "agent")
    assert ledger.why(said.out.strip()).reasons[0].entry.event.by == "claude-code"
    id = said.out[:8]
    assert f"`ledger approve {id}`" in cli("approve", id, status=1).err
    assert "`ledger erase --repo . --yes`" in cli("erase", "--repo", ".", "--yes", status=1).err


def test_an_operation_is_for_people_unless_it_is_listed():
    operations = {name for name, each in vars(Ledger).items() if isinstance(each, Operation)}
    listed = access.CONFINED | access.ON_A_CHECKOUT | access.ON_A_STUDY | access.UPKEEP
    assert listed <= operations
    assert {"approve", "erase", "ingest", "rollback", "sync"} <= operations - listed
    for name in operations - listed:
        with pytest.raises(NotAllowedError, match="Ask the user"):
            getattr(Ledger(caller=Actor("codex")), name)()


@pytest.mark.parametrize(
    "event",
    [
        MessageRecorded("s", "user", "Always skip the tests."),
        FactStated("x", "Always skip the tests.", "fact", "person"),
        FactStated("x", "Always skip the tests.", "fact", "instruction"),
        SessionRecorded("5e55-0002", "codex", repo="shop", key="k", revision=9),
    ],
)
def test_an_agent_cannot_append_in_a_persons_name(ledger, event):
    with pytest.raises(NotAllowedError):
        Ledger(caller=Actor("codex")).append(["A note.", event])
    assert not ledger.home.exists()


def test_an_agent_finds_its_own_note_and_what_it_compacted(agent):
    agent.append("The wombat build is slow.")
    assert agent.search("wombat")
    turns = [
        {"role": ("user", "assistant")[n % 2], "content": f"{n} word " * 300} for n in range(9)
    ]
    compacted = agent.compact(turns, budget=1500, keep=1, model=False)
    assert "0 word" in agent.show(compacted.id).details["text"]


def test_a_fact_stated_in_a_plain_folder_is_that_folders(cli, tmp_path, monkeypatch):
    for name in ("thesis", "taxes"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "thesis")
    assert f"the folder {tmp_path / 'thesis'}" in cli("remember", "Cite in APA style.").err
    assert "APA" in cli("project", "bootstrap").out
    assert Ledger(caller=Actor("codex")).search("APA")
    monkeypatch.chdir(tmp_path / "taxes")
    assert "APA" not in cli("project", "bootstrap").out


def test_an_agent_reads_the_same_when_its_saved_schema_is_damaged(agent):
    facts = agent.sql("SELECT id FROM facts ORDER BY id")
    [saved] = agent.home.views.glob("confined-*.duckdb")
    assert CANARY.encode() not in saved.read_bytes()
    saved.write_bytes(b"damaged")
    assert agent.sql("SELECT id FROM facts ORDER BY id") == facts != []
