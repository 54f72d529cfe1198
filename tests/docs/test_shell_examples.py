"""Every block of commands in the manual, and every command's example, runs as it is written."""

import re
import shutil

import pytest

from tests.docs.examples import PAGES, blocks, shell_examples

EXAMPLES = shell_examples()

# The start of a line, and why no test runs it.
NOT_RUN = {
    "uv tool install": "downloads packages; .ci/run installs the package and runs `init`",
    "claude plugin": "needs Claude Code; tests/agents/real installs the plugin",
    "python3 -m venv": "downloads packages; .ci/run installs and tests in this way",
    "python -m tests.benchmarks": "measures for minutes, on data that the project does not hold",
    "claude mcp add": "another vendor's program",
    "GITHUB_TOKEN=... ledger issues pull": "needs github.com",
    "ledger model download": "downloads a model",
    "ledger search --embeddings on": "downloads a model",
}

USE_A_MODEL = "ledger model use http://localhost:8080"
MARK = "ledger mark before-import"
IMPORT = "ledger ingest ~/Downloads/twitter-archive.zip"
SUBMIT = "ledger study submit < answer.json"
PULL = "ledger issues pull https://gitea.example.com/acme/shop"

# The start of a line, and what its reader is taken to have done before it.
GIVEN = {
    "ledger diff facts --from before-import": [MARK, 'ledger remember "Tag each release"'],
    "jq ": ['ledger append "Nightly build passed"'],
    'ledger sql "SELECT model': [USE_A_MODEL, "ledger derive episodes --limit 1"],
    # Where a repo of that name is known on another host, the short name means that one.
    "GH_HOST=": ["export LEDGER_HOME=../empty"],
    "ledger project priority issues": [PULL],
    "ledger rollback before-import": [MARK, IMPORT],
    "ledger revert rb1zztq4": [IMPORT],
    "ledger erase ~/exports/chatgpt.zip": ["ledger ingest ~/exports/chatgpt.zip"],
    "ledger erase chatgpt": ["ledger ingest ~/Downloads/conversations.json"],
    'ledger erase --matching "the text"': ['ledger append "This is the text"'],
    'ledger erase --matching "the secret text"': ['ledger append "This is the secret text"'],
    "ledger repos join": ["mkdir -p ~/old/shop", 'ledger remember "Ship it" --repo ~/old/shop'],
    "ledger repos split": [
        "git clone ~/src/shop ~/src/shop-fork",
        'ledger remember "Ship it" --repo ~/src/shop-fork',
    ],
    "ledger hooks uninstall": ["ledger hooks install claude-code --project ."],
    "ledger apply --check": ["ledger apply --target all"],
    "ledger issues push --apply --limit": [PULL],
    "ledger replay harvest": [USE_A_MODEL],
    "ledger study --batches": [SUBMIT, USE_A_MODEL],
    "ledger study --name": [USE_A_MODEL],
    "ledger study synthesize": [USE_A_MODEL],
    "ledger diff understanding": [SUBMIT],
}

# These have no result to print.
SILENT = ("export ", "$EDITOR ", "ledger watch", "ledger verify --head >")
EMPTY_RESULT = re.compile(
    r"^(No (changes|findings|issue|rows)\b|Nothing (here|to rank))", re.MULTILINE
)


def runnable(example):
    return [line for line in example.lines if not line.startswith(tuple(NOT_RUN))]


@pytest.mark.parametrize("example", list(filter(runnable, EXAMPLES)), ids=str)
def test_an_example_runs_and_prints_a_result(example, terminal):
    for line in runnable(example):
        if line.startswith("jq ") and not shutil.which("jq"):
            pytest.skip("jq is not installed")
        for start, earlier in GIVEN.items():
            for step in earlier:
                if line.startswith(start) and step not in terminal.history:
                    terminal.type(step)
        printed = terminal.type(line)
        if not line.startswith(SILENT):
            assert printed.out and not EMPTY_RESULT.search(printed.out), (line, printed)


def test_every_exception_is_for_an_example_that_exists():
    lines = [line for example in EXAMPLES for line in example.lines]
    for start in [*NOT_RUN, *GIVEN, *SILENT]:
        assert any(line.startswith(start) for line in lines), start


def test_no_command_hides_in_a_block_that_is_not_run():
    for page in PAGES:
        for block in blocks(page, "|text"):
            assert not re.match(r"(\$ )?(ledger|python3?) ", block), f"{page.name}: mark it `sh`"
