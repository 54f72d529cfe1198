import pytest

from ledger.analysis.skills.check_commands import discover
from ledger.analysis.skills.freshness import MinedRepo
from ledger.analysis.skills.skill_events import revise
from ledger.codebase.git import Git
from ledger.codebase.trees import CommitTree
from ledger.projectors.commits import past_of
from ledger.schemas.skills import SkillMined
from tests.analysis.skills.commits import read_commits
from tests.analysis.skills.conftest import PLUGINS


def mined(repo):
    """The text of each skill, by its name."""
    with Git(repo.save()) as git:
        commits = read_commits(git, "shop", repo.git("rev-list", "--reverse", "HEAD").split())
        tree = CommitTree(git, "HEAD")
        events = revise("shop", MinedRepo(past_of(commits), commits, tree, discover(tree), ()), [])[
            0
        ]
    return {e.text.partition("\n")[0][2:]: e.text for e in events if isinstance(e, SkillMined)}


def grow(repo, subject, files, start=None):
    """Nine commits of a kind, with others between them."""
    repo.commit("Start", {"NOTES": "\n", "shop/registry.py": "\n"} | (start or {}))
    for number, name in enumerate(PLUGINS, 1):
        repo.commit(subject.format(name), files(name, number))
        repo.commit("Take notes", {"NOTES": f"{number}\n"})


def plugin(name, folder="plugins"):
    return {f"shop/{folder}/{name}.py": f"{name} = 1\n", "shop/registry.py": f"add('{name}')\n"}


def test_a_release_note_is_asked_for_though_releases_deleted_them_all(repo):
    grow(repo, "Add {} plugin", lambda name, n: plugin(name) | {f"news/{n}.feature.md": name})
    repo.commit("Ship", {path: None for path in repo.files if path.startswith("news/")})
    step = (
        "3. Add a release note as a new file in `news/`, named like `9.feature.md` with the number"
    )
    assert step in mined(repo)["Add a plugin"]


def test_the_changelog_is_a_step_where_features_usually_have_an_entry(repo):
    grow(repo, "Write {} plugin", lambda name, _: plugin(name), {"CHANGELOG.md": "\n"})
    for name in PLUGINS[:4]:
        repo.commit(f"feat: sell {name}", {"NOTES": f"{name}\n", "CHANGELOG.md": f"{name}\n"})
    assert "3. Add an entry to `CHANGELOG.md`." in mined(repo)["Add a plugin"]


def test_a_list_that_no_commit_of_the_kind_has_met_yet_is_a_step(shop):
    shop.commit("Export them", {"shop/exports.py": "".join(f"'{p}',\n" for p in PLUGINS)})
    shop.commit("Prefer one", {"shop/defaults.py": "'alpha'\n"})
    text = mined(shop)["Add a plugin"]
    assert "Add it beside the others in `shop/exports.py`." in text
    assert "defaults.py" not in text


def test_a_step_that_the_last_commits_did_without_is_not_required(repo):
    def files(name, number):
        return plugin(name) | ({"shop/old.py": f"x{number}\n"} if number < 8 else {})

    grow(repo, "Add {} plugin", files, {"shop/old.py": "\n"})
    assert "old.py" not in mined(repo)["Add a plugin"]


@pytest.mark.parametrize(
    ("folder", "subject", "names"),
    [
        ("shoptls", "shoptls: let {} in", []),
        ("payplugins", "Add {} plugin", ["Add a plugin"]),
        ("import", "Add {} importer", ["Add an importer"]),
    ],
)
def test_a_name_is_a_word_that_people_wrote(repo, folder, subject, names):
    grow(repo, subject, lambda name, _: plugin(name, folder))
    assert list(mined(repo)) == names


def test_only_the_function_that_a_subject_names_is_given_as_an_example(repo):
    def files(name, n):
        code = f"def __call{n}__(): ...\ndef helper{n}(): ...\ndef {name}(): ...\n"
        return {"shop/validators.py": code, "docs/api.md": f"{name}\n"}

    grow(repo, "Add `{}` validator", files, {"shop/validators.py": "\n", "docs/api.md": "\n"})
    assert "such as `india` or `hotel`." in mined(repo)["Add a validator"]


def test_a_change_to_the_site_alone_gets_no_check_of_the_code(repo):
    def files(name, _):
        return {f"docs/themes/{name}.toml": name, "docs/themes.md": f"{name}\n"}

    grow(repo, "Add {} theme", files, {"docs/themes.md": "\n", "Makefile": "test:\n\tpytest\n"})
    assert "## Check" not in mined(repo)["Add a theme"]


def release(_, number):
    return {"VERSION": f"1.{number}.0\n", "CHANGELOG.md": f"## 1.{number}.0\n"}


def test_a_release_says_how_it_is_published(repo):
    workflow = {".github/workflows/release.yml": "on:\n  push:\n    tags: ['v*']\njobs:\n"}
    grow(repo, "Release {}", release, release("", 0) | workflow)
    assert "pushes the tag, which starts `.github/wo" in mined(repo)["Prepare a release"]


@pytest.mark.parametrize(
    ("subject", "start"),
    [
        ("Release {}", {"release-plz.toml": "\n"}),
        ("Release {}", {".github/workflows/prepare-release.yml": "\n"}),
        ("Restyle {}", {}),
    ],
)
def test_a_version_that_a_bot_sets_or_that_changes_in_passing_is_no_skill(repo, subject, start):
    grow(repo, subject, release, release("", 0) | start)
    assert mined(repo) == {}


@pytest.mark.parametrize("command", ["make release", "make tag"])
def test_a_release_task_is_named_only_if_the_guide_uses_it(repo, command):
    start = {"Makefile": "release:\n\tgit tag $(VERSION)\n", "RELEASE.md": f"Run `{command}`.\n"}
    grow(repo, "Release {}", release, release("", 0) | start)
    assert ("task `release`" in mined(repo)["Prepare a release"]) == (command == "make release")


def test_options_that_have_all_moved_into_one_file_start_there(repo):
    homes = ["cli/a.py", "cli/b.py", "cli/c.py"]

    def files(name, number):
        home = homes[number % 2 if number < 5 else 2]
        return {home: f'parser.add_argument("--{name}")\n', "cli.md": f"{name}\n"}

    grow(repo, "Allow {}", files, dict.fromkeys([*homes, "cli.md"], "\n"))
    repo.commit("Clear out", dict.fromkeys(homes[:2]))
    repo.commit("Keep the rest", dict.fromkeys(homes[:2], "run()\n"))
    assert "1. Add a CLI option to `cli/c.py`" in mined(repo)["Add a CLI option"]


def test_nobody_is_sent_to_a_tree_of_files_that_are_mostly_generated(repo):
    def files(name, number):
        return plugin(name) | {f"docs/api/{number % 3}/{name}.md": "<!-- @generated -->\n"}

    start = {f"docs/api/{n}/index.md": "\n" for n in range(3)}
    made = {".gitattributes": "docs/api/*/*.md linguist-generated\n"}
    grow(repo, "Add {} plugin", files, start | made)
    assert "docs/" not in mined(repo)["Add a plugin"]


def test_lists_in_one_folder_are_one_step_though_most_commits_left_them_for_later(repo):
    shells = ["shells/a.bash.in", "shells/a.fish.in", "shells/a.zsh.in"]

    def files(name, number):
        late = dict.fromkeys(shells, " ".join(PLUGINS[number - 3 : number]) + "\n")
        own = {"cli.py": f'parser.add_argument("--{name}")\n', "cli.md": f"{name}\n"}
        return own | (late if number % 3 == 0 else {})

    grow(repo, "Allow {}", files, dict.fromkeys(["cli.py", "cli.md", *shells], "\n"))
    step = "Add it beside the others in `{}`, `{}` and `{}`.".format(*shells)
    assert step in mined(repo)["Add a CLI option"]


def test_a_migration_quotes_its_counter_and_asks_for_the_test_that_follows_it(repo):
    paths = ["db/migrate.py", "db/schema.py", "db/test_schema.py"]
    repo.commit("Start", dict.fromkeys([*paths, "NOTES"], "\n"))
    for n in range(1, 8):
        counter = {"db/schema.py": f"LEVEL = {n}\n"} if n != 2 else {}
        repo.commit("Migrate", {"db/migrate.py": f"def apply_v{n}(): ...\n"} | counter)
        repo.commit("Mend the test", {"db/test_schema.py": f"assert {n}\n"})
        for note in range(40):
            repo.commit("Take notes", {"NOTES": f"{note}\n"})
    assert (
        "2. Update `db/schema.py`, as the example does with `LEVEL = 7`.\n"
        "3. Cover it in `db/test_schema.py`."
    ) in mined(repo)["Add a migration"]


@pytest.mark.parametrize(("later", "name"), [(0, "Add a route"), (9, "Add a new group of routes")])
def test_a_new_file_is_a_group_where_single_routes_go_into_old_ones(repo, later, name):
    def files(name, _):
        mount = {"app.ts": f"app.route('/{name}', {name})\n"}
        return mount | {f"web/{name}.ts": "app.get('/', list)\n"}

    grow(repo, "Serve {}", files, {"app.ts": "\n"})
    for old in PLUGINS[:later]:
        repo.commit("Serve more", {f"web/{old}.ts": "app.get('/more', more)\n"})
    assert list(mined(repo)) == [name]


@pytest.mark.parametrize(
    ("path", "text", "is_guide"),
    [
        (".claude/commands/release.md", "Tag it.\n", True),
        (".agents/skills/release/SKILL.md", "Tag it.\n", True),
        (".agents/skills/release/SKILL.md", "---\nmetadata:\n  ledger-skill: 1\n---\n", False),
    ],
)
def test_a_release_points_to_a_guide_for_agents_but_not_to_itself(repo, path, text, is_guide):
    grow(repo, "Release {}", release, release("", 0) | {path: text})
    assert (f"follow `{path}`" in mined(repo)["Prepare a release"]) == is_guide


def test_a_page_that_a_test_records_is_regenerated_and_not_documented_in(repo):
    def files(name, number):
        return plugin(name) | ({"doc/help.txt": f"{number}\n"} if number > 5 else {})

    test = {"tests/cli.rs": 'expect_file!["../doc/help.txt"]\n', "doc/help.txt": "\n"}
    grow(repo, "Add {} plugin", files, test)
    assert "3. Regenerate `doc/help.txt` by running the tests" in mined(repo)["Add a plugin"]
