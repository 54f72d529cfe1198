import pytest

from ledger.analysis.skills.check_commands import checks_for, discover
from ledger.analysis.skills.families import families
from ledger.analysis.skills.signals import signals
from ledger.codebase.git import Git
from ledger.codebase.shapes import traits
from ledger.codebase.trees import CommitTree
from ledger.schemas.commits import Change
from tests.analysis.skills.commits import read_commits


@pytest.mark.parametrize(
    ("path", "diff", "expected"),
    [
        ("app.py", '+@app.route("/feeds")\n+def feeds():', "route:/feeds function:feeds"),
        ("cli.py", '+@click.option(\n+    "--dry-run",', "option:--dry-run"),
        ("cli.py", "-def run(a):\n+def run(a, b):", ""),
        ("tests/test_app.py", '+def test_it():\n+    client.get("/feeds")', "test:test_it"),
        ("db/migrations.go", "+\t\tsql := `ALTER TABLE users ADD x`", "migration:users"),
        ("api.go", '+\tmux.HandleFunc("GET /v1/me", h.me)', "route:/v1/me"),
        ("a.test.ts", "+  it('works', () => {", "test:works"),
        ("main.rs", '+    .long("quiet")\n+pub struct Pager {', "option:quiet class:Pager"),
        ("Api.java", '+  @GetMapping("/me")\n+  public User me() {', "route:/me function:me"),
        ("version.rb", "+  VERSION = '4.2.1'", "version:4.2.1"),
        ("main.go", '+const Version = "v1.9.0"\n+var version = 3', "version:1.9.0"),
        ("VERSION", "+2.0.0", "version:2.0.0"),
        ("args.go", '+\tcase "-q", "--quiet":\n+\t\t"--not-ours",', "option:--quiet"),
        (
            "Cargo.toml",
            '@@ -3 +3 @@\n+version = "1.2.0"\n@@ -80 +80 @@\n+version = "9"',
            "version:1.2.0",
        ),
    ],
)
def test_a_diff_signals_what_it_adds(path, diff, expected):
    assert signals(path, f"\n{diff}\n") == tuple(expected.split())


def test_commits_are_read_whatever_their_files_hold_or_are_called(repo):
    odd = 'ünï "côde"\t.py'
    repo.commit("Start", {"a.py": "f(a, b)\n", "link": "text\n"})
    repo.save()
    repo.git("config", "diff.noprefix", "true")
    (repo.root / odd).write_text("\x01fake\ndiff --git a b\ndef real(): ...\n")
    (repo.root / "link").unlink()
    (repo.root / "link").symlink_to("a.py")
    repo.git("add", ".")
    repo.git("commit", "-m", "Odd")
    (repo.root / "a.py").write_text("f(\n    a,\n    b,\n)\n")
    repo.git("commit", "-a", "--allow-empty-message", "-m", "")
    repo.git("commit", "--allow-empty", "-m", "Nothing")
    shas = repo.git("rev-list", "--reverse", "HEAD").split()
    commits = read_commits(Git(repo.root), "shop", shas)
    assert [commit.noise for commit in commits] == ["import", None, "formatting", None]
    assert commits[1].changes == (Change("link"), Change(odd, "added", signals=("function:real",)))


def test_no_subject_or_date_spoils_the_reading_of_its_commit(repo):
    subjects = ["diff --git a/x b/x", "\x01 starts like a commit", "Undated"]
    for subject in subjects:
        repo.commit(subject, {"a.py": f"{subject!r}\n"})
    repo.save()
    undated = repo.git("cat-file", "commit", "HEAD").replace(f" {repo.time} +0000", "")
    (repo.root / "undated").write_text(undated)
    tip = repo.git("hash-object", "-t", "commit", "-w", "--literally", "undated")
    shas = repo.git("rev-list", "--reverse", tip).split()
    commits = read_commits(Git(repo.root), "shop", shas)
    assert [(c.subject, c.changes[0].path) for c in commits] == [(s, "a.py") for s in subjects]


@pytest.mark.parametrize(
    ("suffix", "source", "shared"),
    [
        ("py", "import click\n@cli.command()\ndef NAME(): ...", "uses @cli.command"),
        ("go", 'package x\nimport "net/http"\nfunc NAMEHandler() {}', "defines *Handler"),
        ("ts", "import { A } from './base'\nexport class NAME extends Base {}", "extends Base"),
        ("rs", "use serde::Serialize;\nstruct NAMEConfig {}", "imports serde::Serialize"),
        ("java", "import a.Web;\n@Controller class NAME {}", "uses @Controller"),
        ("cs", "using Web;\nclass NAME : Controller {}", "extends Controller"),
        ("rb", "require 'job'\nclass NAME < Job\nend", "imports job"),
    ],
)
def test_files_of_one_shape_are_a_family(suffix, source, shared):
    files = {f"{n}/x.{suffix}": source.replace("NAME", n) for n in ("One", "Two", "Three")}
    shapes = {path: traits(path, text) for path, text in (files | {f"y.{suffix}": ""}).items()}
    (family,) = families(shapes)
    assert (set(family.files), shared in family.traits) == (set(files), True)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"app/x.py": ""}, []),
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}'}, []),
        (
            {"package.json": '{"scripts": {"lint": "x", "ship": "y"}}', "yarn.lock": ""},
            ["yarn run lint"],
        ),
        ({"go.mod": "", "app/Cargo.toml": "", "web/pom.xml": ""}, ["cd app && cargo test"]),
        ({"pom.xml": "", "mvnw": ""}, ["./mvnw test"]),
        ({"build.gradle.kts": ""}, ["gradle test"]),
        ({"Cargo.toml": "[workspace]"}, ["cargo test --workspace"]),
        (
            {"Cargo.toml": "", ".github/workflows/ci.yml": "- run: cargo test --doc\n"},
            ["cargo test"],
        ),
        (
            {
                "Cargo.toml": "",
                "CONTRIBUTING.md": "Run `cargo test`, or faster:\n\n    cargo nextest run --all\n",
                ".github/workflows/ci.yml": "- run: cargo nextest run --profile ci\n",
            },
            ["cargo nextest run --all"],
        ),
        ({"pytest.ini": "", "uv.lock": ""}, ["uv run pytest"]),
        (
            {
                "justfile": "test:\n  pytest -n 2\n",
                ".github/workflows/ci.yml": "- run: pytest\n",
                "AGENTS.md": "`pytest -q`",
            },
            ["just test"],
        ),
        ({"Shop.sln": ""}, ["dotnet test"]),
        ({"pyproject.toml": "[tool.pytest.ini_options]"}, ["pytest"]),
        (
            {".github/workflows/ci.yml": "- run: pytest ${{ x }}\n- run: uv run mypy\r\n"},
            ["uv run mypy"],
        ),
    ],
)
def test_checks_come_from_the_repo_and_are_never_invented(repo, files, expected):
    repo.commit("Start", files)
    with Git(repo.save()) as git:
        found = checks_for(discover(CommitTree(git, "HEAD")), ["app/x"])
    assert [check.line for check in found] == expected


def test_a_check_fits_the_language_and_is_the_one_that_agents_ran(repo):
    scripts = '{"scripts": {"test": "jest"}}'
    repo.commit("Start", {"package.json": scripts, "justfile": "test:\n  x\n", "go.mod": ""})
    with Git(repo.save()) as git:
        found = discover(CommitTree(git, "HEAD"), agents_ran=["npm test"])
    assert [check.line for check in checks_for(found, ["a.js"])] == ["npm run test"]
    assert [check.line for check in checks_for(found, ["a.go"])] == ["just test"]


def test_a_task_that_passes_over_the_changed_package_is_no_check(repo):
    root = '{"scripts": {"test": "pnpm -r run test", "lint": "pnpm -r run lint"}}'
    repo.commit("Start", {"package.json": root, "a/package.json": '{"scripts": {"test": "jest"}}'})
    with Git(repo.save()) as git:
        found = discover(CommitTree(git, "HEAD"))
    assert [check.line for check in checks_for(found, ["a/x.js"])] == ["cd a && npm run test"]
    assert len(checks_for(found, ["a/x.js", "b/x.js"])) == 2


def test_slower_tests_are_a_check_only_of_a_change_that_adds_to_them(repo):
    repo.commit("Start", {"Makefile": "test:\n\tgo test ./...\ne2e:\n\truby spec/all.rb\n"})
    with Git(repo.save()) as git:
        found = discover(CommitTree(git, "HEAD"))
    assert [check.line for check in checks_for(found, ["a.go", "a_test.go"])] == ["make test"]
    both = checks_for(found, ["a.go", "spec/pay.rb"])
    assert [check.line for check in both] == ["make test", "make e2e"]


def test_the_test_runner_that_ci_uses_replaces_the_toolchains_own(repo):
    ci = "jobs:\n  test:\n    run: cargo nextest run --profile ci\n"
    repo.commit("Start", {"Cargo.toml": "[workspace]\n", ".github/workflows/ci.yml": ci})
    with Git(repo.save()) as git:
        [check] = checks_for(discover(CommitTree(git, "HEAD")), ["a.rs"])
    assert check.line == "cargo nextest run --workspace"
