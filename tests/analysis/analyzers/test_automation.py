import shlex

from tests.transcripts import Transcript

RELEASING = """# Releasing

1. Bump the version.
2. Run `make dist`.
3. Tag it:

   ```sh
   git tag v<version>
   ```
4. Run `twine upload dist/*`.

Don't forget to update the download page.

## Commands

```sh
make test
make lint
make docs
```

## Install

```sh
brew install shop
shop init
make start
```

You no longer have to bump the lock file manually.
"""


def test_a_recurring_sequence_gets_one_draft_in_which_transcript_text_is_quoted(ledger, tmp_path):
    odd = "a; touch 'b' && c"
    for day in (1, 2, 3):
        talk = Transcript(f"{day}" * 8, day=day).user("Ship it").run("git status")
        talk.run(f"make assets TITLE={shlex.quote(odd)} 2>&1 | tail").run("ls dist")
        talk.run(f"docker build -t shop:v{day} . && helm upgrade shop chart")
        talk.user("Next").run("cargo fmt").edit("a.rs").run("cargo clippy")
        talk.user("Save").run("git add -A && git commit -m x && git push").save(tmp_path)
    ledger.ingest(tmp_path)
    [finding] = ledger.analyze("automation").findings
    assert finding.title.startswith("`make assets` → `docker build` → `helm upgrade` ran")
    make, docker, helm = finding.draft.splitlines()[3:]
    assert shlex.split(make) == ["make", "assets", f"TITLE={odd}"]
    assert (docker, helm) == ('docker build -t "${1:?}"', "helm upgrade shop chart")

    ledger.erase("11111111")
    assert ledger.sql("FROM findings") == []


def test_manual_steps_in_docs_scripts_and_cron_files_are_found(ledger, tmp_path, git):
    git(tmp_path, "init")
    files = {
        "RELEASING.md": RELEASING.replace("\n", "\r\n"),
        "CHANGELOG.md": RELEASING.replace("dist", "old"),
        "README.md": "# Usage\nYou must set the type manually.\n"
        "# Deploying\nYou must purge the cache manually.\n",
        "deploy.sh": '#!/bin/sh\nrsync -a . web:\necho "Now manually restart the workers"\n',
        "crontab": "# m h dom mon dow command\n0 1 * * * backup\n# 0 3 * * 1 prune --old\n"
        "@daily pg_dump shop && gzip dump && rclone copy dump.gz far:\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    found = ledger.analyze("automation", tmp_path).findings
    assert sorted((finding.path, finding.line, finding.rule) for finding in found) == [
        ("RELEASING.md", 1, "documented-steps"),
        ("crontab", 3, "disabled-job"),
        ("crontab", 4, "inline-job"),
        ("deploy.sh", 3, "manual-step"),
    ]
    assert found[0].draft.splitlines()[3:] == [
        "# Bump the version.",
        "make dist",
        "# Tag it:",
        'git tag v"${VERSION:?}"',
        "exit 1  # To adapt: twine upload dist/*",
    ]
