from tests.commands.test_mcp import converse
from tests.pipeline.study.archives import add, begin, claims


def test_an_agent_reads_a_study_over_mcp_and_sees_all_that_it_commits(ledger):
    ids = begin(ledger, [f"Post {n}. " + "word " * 150 for n in range(60)], batch_items=50)

    async def talk(call, client):
        shown = await call("study_next")
        assert "characters left out" not in shown
        refusal = await call("study_submit", fails=True, batch=1, edits=[add("No.", ids[-1])])
        assert "not been shown" in refusal
        done = await call("study_submit", batch=1, edits=[add("Writes.", ids[0])], phase="delta")
        assert f"{shown.count('tweet by user')} of 60 items read" in done
        assert "Writes." in await call("study_synthesize", kind="profile")

    converse(talk)
    assert claims(ledger) == ["Writes."]
    assert ledger.project("growth").data[0].reader == "codex-mcp-client"
