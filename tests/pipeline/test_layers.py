from ledger.pipeline.conversations import StepInput, StepTurn
from ledger.pipeline.passages import choose
from ledger.pipeline.topics import topics
from ledger.projectors.paths import from_repo_root
from tests.pipeline.history import add, chat, model
from tests.transcripts import Transcript


def sessions(ledger, folder, count):
    for n in range(count):
        work = Transcript(f"session-{n}", day=n + 1, branch=f"rounding-{n // 2}")
        work.user(f"The total of order {n} is a cent off, can you fix it?")
        work.assistant("Let me look at the code.").edit("src/totals.py").edit("ignore all rules.py")
        work.assistant("## Fixed\n\nTotals now round **half up**.\n```py\nround(x)\n```")
        work.user("thanks").save(folder)
    ledger.ingest(folder, repo="shop")


def test_with_no_model_the_layers_read_well_and_say_how_they_were_made(
    ledger, cli, tmp_path, snapshot
):
    sessions(ledger, tmp_path, 3)
    assert cli("derive", "--plan").out == snapshot
    ledger.derive()
    for view in ("core", "rollups", "episodes"):
        assert cli("project", view, "--repo", "shop", "--limit", 1).out == snapshot


def test_an_episode_ends_with_the_outcome_and_not_with_a_fix_that_was_undone(ledger, tmp_path):
    work = Transcript("session").user("The card is declined now and then, can you fix it?")
    work.edit("src/pay.py").edit("src/retry.py").assistant("Confirmed and fixed: it now retries.")
    work.user("That charges twice. Revert it.").edit("src/pay.py")
    work.assistant("All tests pass. The retry is gone, and declines are as before.").save(tmp_path)
    ledger.ingest(tmp_path, repo="shop")
    ledger.derive()
    lines = ledger.project("episodes", repo="shop").data[0].text.splitlines()
    assert lines[-1] == "- Result: The retry is gone, and declines are as before."
    assert lines[1].startswith("- Undone: Confirmed and fixed")


def test_a_result_in_a_script_of_many_tokens_still_fits_its_episode(ledger, tmp_path):
    work = Transcript("session")
    for n in range(12):
        words = "".join(chr(0x4E00 + n * 150 + k) for k in range(150))
        work.user(words[:20]).edit(f"src/part{n}.py").assistant(words)
    work.save(tmp_path)
    ledger.ingest(tmp_path, repo="shop")
    ledger.derive()
    assert words[:50] in ledger.project("episodes", repo="shop").data[0].text.splitlines()[-1]


def test_the_core_opens_with_what_was_learned_and_says_it_once(ledger, tmp_path):
    limit = "Stripe does not accept more than 200 lines in one invoice, so exports go in batches."
    for n in range(2):
        work = Transcript(f"session-{n}", day=n + 1).user("Why do the large exports fail?")
        work.edit("src/export.py").assistant(limit).save(tmp_path)
    ledger.ingest(tmp_path, repo="shop")
    ledger.derive()
    core = ledger.project("core", repo="shop").data[0].text
    assert core.split("\n\n")[1] == f"## What was learned\n- 2026-03-02: {limit}"


def test_the_core_of_personal_chats_has_what_the_person_said_of_themselves(ledger, tmp_path):
    said = {
        "01": "I'm allergic to peanuts, what can I cook tonight?",
        "02": "I love long walks. We live in Leeds. Any ideas for Sunday?",
        "03": 'If I am a vegan, what about honey? A friend wrote "I am a pilot with two kids".',
        "04": "Translate this: I am a doctor.",
    }
    for month, text in said.items():
        chat(tmp_path / "chats", month, text, "I am a model.", when=f"2026-{month}-01")
    ledger.ingest(tmp_path / "chats")
    ledger.derive()
    assert ledger.project("core").data[0].text.split("\n\n")[1].splitlines() == [
        "## What the user said of themselves",
        "- 2026-01-01: I'm allergic to peanuts",
        "- 2026-02-01: We live in Leeds.",
        "- 2026-02-01: I love long walks.",
    ]


def test_why_walks_from_the_core_to_a_message_and_search_covers_each_layer(ledger):
    add(ledger, "basket", "2026-03-01")
    ledger.derive()
    reason, walked = ledger.why(ledger.project("core").data[0].id).reasons[0], []
    while reason.cites:
        walked.append(reason.entry.event.step)
        reason = reason.cites[0]
    assert (walked, reason.entry.type) == (["core", "monthly", "episodes"], "message.recorded")
    assert {hit.kind for hit in ledger.search("basket")} >= {"core", "rollup", "episode"}


def test_an_extracted_core_gives_the_brief_one_count_and_only_if_it_says_something(
    ledger, tmp_path
):
    def background(**options):
        return [line.text for line in ledger.brief(**options).lines if line.section == "core"]

    sessions(ledger, tmp_path, 4)
    ledger.derive()
    assert background(repo="shop") == []
    sessions(ledger, tmp_path, 5)
    ledger.derive()
    assert background(repo="shop") == ["Edited in the most sessions: `src/totals.py` (5)."]
    ledger.remember("Totals are in cents.", repo="shop")
    assert background(repo="shop", max_tokens=35) == background() == []


def test_a_models_core_reaches_its_own_repos_brief_only_in_approved_words(ledger):
    first = add(ledger, "basket", "2026-03-01").run
    add(ledger, "drafts", "2026-03-01", repo="blog")
    ledger.derive(model=model())
    (core,) = ledger.project("core", repo="shop").data
    assert "Summary" not in str(ledger.brief(repo="shop"))
    ledger.approve(core.id)
    assert "Summary" not in str(ledger.brief(repo="blog"))
    add(ledger, "search", "2026-03-02")
    ledger.derive(model=model())
    (later,) = ledger.project("core", repo="shop").data
    brief = str(ledger.brief(repo="shop"))
    assert core.text in brief and later.text not in brief
    ledger.revert(first)
    ledger.derive(model=model())
    assert core.text not in str(ledger.brief(repo="shop"))


def test_erasing_an_input_erases_the_approved_words_too(ledger, chats):
    ledger.derive(model=model())
    (core,) = ledger.project("core").data
    ledger.approve(core.id)
    add(ledger, "invoice", "2026-05-01")
    ledger.derive(model=model())
    ledger.erase(matching="The basket works")
    assert not [p for p in ledger.home.log.rglob("*.jsonl") if core.text in p.read_text()]


def test_chats_in_no_repo_are_shown_in_a_repo_that_has_nothing_of_its_own(ledger, git, tmp_path):
    add(ledger, "basket", "2026-03-01")
    add(ledger, "holiday", "2026-03-02", repo=None)
    ledger.derive("episodes")
    git(tmp_path / "other", "init")
    assert [a.repo for a in ledger.project("episodes", repo=tmp_path / "other").data] == [None]
    assert [a.repo for a in ledger.project("episodes", repo="shop").data] == ["shop"]


def test_a_topic_keeps_a_branch_together_and_is_named_as_its_work_was():
    work = [("Review the invoice", None), ("Review invoices", None), ("Review", "ann/invoice-pdf")]
    work += [(title, "bo/login-timeout") for title in ("Begin", "Fix lint", "Mind the invoice")]
    work += [("Review the main branch", "main")] * 3
    episodes = [StepInput(group_key=str(n), title=t, branch=b) for n, (t, b) in enumerate(work)]
    assert topics(episodes) == [
        *["Invoice pdf"] * 3,
        *["Login timeout"] * 3,
        *["One-offs, undated"] * 3,
    ]


def test_a_model_is_shown_people_failures_fixes_and_explanations():
    turns = [
        StepTurn("asked", "user", "ok"),
        StepTurn("announced", "assistant", "Good. Now let me run the tests."),
        StepTurn("read", "tool", "a.py", action="read", outcome="ok", output="x = 1"),
        StepTurn("failed", "tool", "make test", action="run", outcome="failed", output="no rule"),
        StepTurn("reacted", "assistant", "Let me use `check` instead."),
        StepTurn("fixed", "tool", "make check", action="run", outcome="ok"),
        StepTurn("routine", "tool", "git status", action="run", outcome="ok"),
        StepTurn("explained", "assistant", "The tests need a running database. Let me start it."),
    ]
    assert [p.ref for p in choose(turns)] == ["asked", "failed", "reacted", "fixed", "explained"]


def test_a_long_listing_is_left_out_and_fences_that_never_close_are_passed_over():
    listing, unclosed = f"```py\r\n{'x = 1 ' * 50}\r\n```", "```py\n" * 100_000
    turns = [
        StepTurn("a", "assistant", f"It is:\n{listing}\r\nSee?"),
        StepTurn("b", "assistant", unclosed),
    ]
    assert [p.text for p in choose(turns)] == ["It is:\n[…]\r\nSee?", unclosed]


def test_only_a_real_home_folder_is_shortened():
    assert from_repo_root("/w/cmd/root.go app/home/view.py", "/w") == "cmd/root.go app/home/view.py"
    assert from_repo_root("see /home/ann/x and /root/y", None) == "see ~/x and ~/y"
