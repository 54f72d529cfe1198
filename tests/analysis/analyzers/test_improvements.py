from datetime import timedelta

from tests.transcripts import Transcript


def timed(talk, command, seconds):
    talk.call("Bash", command=command)
    talk.time += timedelta(seconds=seconds - 20)
    return talk.result("ok")


def analyzed(ledger, folder, talks):
    for talk in talks:
        talk.save(folder)
    ledger.ingest(folder)
    return ledger.analyze("improvements").findings


def test_planted_losses_are_all_found_with_their_cost(ledger, tmp_path):
    talks = [Transcript(f"{day}" * 8, day=day) for day in (1, 2, 3)]
    for day, talk in enumerate(talks, 1):
        error = f"Error: cannot reach db on port 543{day}"
        talk.user("Go").run("./seed" if day > 1 else "./seed 2>&1 | tail", error, failed=day > 1)
        timed(talk, "cargo build 2>&1 | tail", 100)
        timed(talk, "sleep 60 && gh run view", 60)
        talk.assistant("Please run `vault login` first.").user("the lint is failing")
        talk.assistant("Fixed.").user("Regenerate the partner fixtures").edit("fixtures.json")
        for _ in range(3 if day < 3 else 0):
            talk.run("mypy .", f"a.py:1: error: {talk.session[0] * 2}x{day}", failed=True)
            talk.edit("a.py")
    for _ in range(4):
        talks[0].run("terraform apply", "Error: state is locked", failed=True)
    found = analyzed(ledger, tmp_path, talks)
    assert sorted(finding.title for finding in found) == [
        "Agents asked a person to run `vault`, 3 times in 3 conversations",
        "People had to point out a failing check, 3 times in 3 conversations",
        'People typed "Regenerate the partner fixtures" 3 times in 3 conversations',
        '`./seed` failed 3 times in 3 conversations with errors like "Error: cannot reach db on'
        ' port 5431"',
        "`cargo build` usually takes 2 min, and ran 3 times in 3 conversations",
        "`mypy` kept failing through 3 or more rounds of edits, 2 times in 2 conversations",
        "`mypy` usually takes 20 s, and ran 6 times in 2 conversations",
        "`terraform apply` was retried in vain with no edit between, once",
    ]
    costs = {finding.title.split()[0]: (finding.seconds, finding.tokens) for finding in found}
    assert costs["`./seed`"] == (3 * 40, 3 * 960)
    assert costs["`cargo"] == (300, None)
    assert all(finding.evidence[0].ref for finding in found)
    assert ledger.analyze("improvements").run is None


def test_ordinary_work_and_waits_for_permission_are_no_findings(ledger, tmp_path):
    talks = [Transcript(f"{day}" * 8, day=day) for day in (1, 2, 3)]
    for talk, name, wait in zip(talks, ("tax", "cart", "mail"), (21, 90, 4000), strict=True):
        output = f"FAILED tests/test_{name}.py::test_{name}\nmake: *** [test] Error 1"
        talk.user("commit the tax changes").run("git status")
        talk.user("yes please").run("make test", output, failed=True).edit("a.py").run("make test")
        talk.run("grep -r needle .", "Exit code 1", failed=True)
        timed(talk, "git commit -m x", wait)
        talk.run("cat old.log | tail", "Error: cannot reach db")
        timed(talk, "ls", 500)
    [finding] = analyzed(ledger, tmp_path, talks)
    assert finding.title.startswith("`make test` usually takes 20 s")  # As every call here does.


def test_failures_of_one_suite_are_one_finding_until_their_command_passes(ledger, tmp_path):
    def errors(day, command, output, failed=False):
        talk = Transcript(f"{day}" * 8, day=day).user("Go").run(command, output, failed=failed)
        return [f.occurrences for f in analyzed(ledger, tmp_path, [talk]) if "failed" in f.title]

    for day, case in enumerate(("adds", "empties", "totals"), 1):
        found = errors(day, "bun test cart", f"(fail) cart > {case} [0.{day}ms]", failed=True)
    assert found == [3]
    assert errors(4, "bun test mail", "1 pass") == [3]
    assert errors(5, "bun test cart | grep pass", "1 pass") == [3]
    assert errors(6, "bun test cart | tail", "3 pass") == []
    assert errors(7, "bun test cart", "(fail) cart > adds", failed=True) == [4]


def test_a_test_that_each_session_broke_and_mended_is_no_finding(ledger, tmp_path):
    talks = [Transcript(f"{day}" * 8, day=day).user("Go") for day in (1, 2, 3)]
    for talk in talks:
        talk.run("bun test cart", "(fail) cart > adds [1ms]", failed=True)
        talk.edit("cart.ts").run("bun test", "9 pass")
    assert [f.title for f in analyzed(ledger, tmp_path, talks) if "failed" in f.title] == []
