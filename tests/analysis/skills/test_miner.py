import json

import pytest

from ledger.codebase.git import GitError
from ledger.errors import LedgerError
from ledger.projectors.hints import SNAPSHOT
from ledger.schemas.work import CommitLinked, WorkTraced
from tests.transcripts import Transcript


def only_skill(ledger, repo):
    (skill,) = ledger.mine(repo.save() if repo.pending else repo.root).skills
    return skill


def test_a_recurring_change_becomes_a_skill_that_explains_itself(cli, ledger, shop, snapshot):
    skill = only_skill(ledger, shop)
    assert (skill.mined_from, skill.hits, skill.trials) == (6, 3, 3)
    assert cli("project", "skills", "--repo", "shop").out == snapshot(name="report")
    assert "2. Update `shop/registry.py`, as" in cli("review", "--all").out
    why = ledger.why(skill.id)
    assert why.details["terms_used"] == ["plugin (9 of 9)"]
    assert why.details["terms_rejected"] == ["add (commonplace)"]
    assert "shop/plugins/alpha.py" in why.details["similar_files"]
    assert [r.cites[0].quote for r in why.reasons if r.cites] == ["Add india plugin"]
    assert skill.id in [hit.id for hit in ledger.search("plugin registry")]


def test_confidence_is_measured_on_later_commits_only(ledger, shop):
    shop.add_plugin("juliet", registered=False)
    skill = only_skill(ledger, shop)
    assert (skill.mined_from, skill.hits, skill.trials, skill.confidence) == (7, 2, 3, 0.67)
    assert "Add juliet plugin" in ledger.why(skill.id).details["false_positives"][0]


def test_mining_again_writes_only_what_is_new_and_keeps_an_approval(ledger, shop):
    ledger.approve(only_skill(ledger, shop).id)
    frontier = ledger.log.frontier()
    assert ledger.mine(shop.root).run is None
    assert ledger.log.frontier() == frontier
    shop.add_plugin("juliet")
    mined = ledger.mine(shop.save())
    assert (mined.recorded, mined.skills[0].status, len(mined.skills[0].commits)) == (
        1,
        "approved",
        10,
    )
    assert ledger.review().cases == []


def test_files_that_change_as_one_are_one_step(ledger, repo):
    tongues = [f"translations/{code}.json" for code in ("de", "en", "fr", "ja")]
    repo.commit("Start", dict.fromkeys([*tongues, "page.html", "NOTES"], "\n"))
    for n in range(9):
        repo.commit("Show more", dict.fromkeys([*tongues, "page.html"], f'"label{n}": "x",\n'))
        repo.commit("Take notes", {"NOTES": f"{n}\n"})
    skill = only_skill(ledger, repo)
    assert skill.name == "Add a translation key"
    assert "1. Add a key to every `translations/*.json`, such as `label8`" in skill.body


def test_a_thin_history_says_so_and_its_pattern_can_be_promoted(cli, ledger, shop):
    assert "No skills: in 4 commits" in cli("mine", shop.root, "--limit", 4).out
    assert "The history is thin" in cli("mine", shop.root, "--limit", 9).out
    (pattern,) = ledger.sql("FROM skills")
    assert (pattern["status"], ledger.review().cases) == ("pattern", [])
    ledger.approve(pattern["id"])
    assert only_skill(ledger, shop).offered


def test_renaming_keeps_an_earlier_edit_and_the_evidence(ledger, shop):
    draft = only_skill(ledger, shop)
    ledger.edit(draft.id, "# Plug in\n\nFor plugins.\n\n1. Edit `shop/registry.py`.")
    ledger.edit(draft.id, "Write a plugin")
    skill = only_skill(ledger, shop)
    assert (skill.name, skill.description) == ("Write a plugin", "For plugins.")
    assert (skill.body, skill.commits) == ("1. Edit `shop/registry.py`.", draft.commits)
    assert skill.freshness == "fresh"


def test_a_rejected_skill_does_not_return_under_another_id(ledger, shop):
    ledger.reject(only_skill(ledger, shop).id)
    shop.add_plugin("juliet")
    assert only_skill(ledger, shop).status == "rejected"


def test_a_skill_drifts_and_goes_stale_with_its_files(cli, ledger, shop):
    id = only_skill(ledger, shop).id
    ledger.approve(id)
    shop.move("shop/registry.py", "shop/catalog.py")
    skill = only_skill(ledger, shop)
    assert skill.freshness_reason == "`shop/registry.py` is now `shop/catalog.py`"
    assert (skill.id, skill.freshness, skill.offered) == (id, "drifting", True)
    ledger.approve(id)
    skill = only_skill(ledger, shop)
    assert (skill.freshness, "shop/catalog.py" in skill.body) == ("fresh", True)

    shop.commit("Drop plugins", {path: None for path in shop.files if "plugins/" in path})
    cli("mine", shop.save(), "--strict", status=1)
    assert "Add a plugin" in cli("check", shop.root, "--strict", status=1).out
    (standing,) = ledger.project("staleness", status="active").data
    assert (standing.freshness, standing.commit) == ("stale", shop.git("rev-parse", "HEAD"))
    ledger.edit(id, "A new name")
    assert ledger.sql("FROM skills WHERE offered") == []
    assert "A new name" in cli("check", shop.root, "--strict", status=1).out


def test_a_skill_keeps_its_id_when_its_folder_moves(ledger, shop):
    id = only_skill(ledger, shop).id
    for path in [path for path in shop.files if "plugins/" in path]:
        shop.move(path, path.replace("plugins", "addons"))
    skill = only_skill(ledger, shop)
    assert (skill.id, skill.freshness, "shop/addons/*.py" in skill.body) == (id, "fresh", True)


def test_commits_of_another_branch_or_a_rewritten_history_stop_counting(ledger, shop):
    skill = only_skill(ledger, shop)
    shop.git("switch", "-c", "early", "HEAD~24")
    mined = ledger.mine(shop.root)
    assert (mined.commits, mined.recorded, mined.skills) == (4, 0, [])
    assert ledger.related(["shop/registry.py"], repo="shop")["shop/registry.py"][0].commits == 1
    shop.git("switch", "main")
    assert only_skill(ledger, shop) == skill
    shop.git("commit", "--amend", "-m", "Reworded")
    assert ledger.mine(shop.root).recorded == 1
    assert ledger.sql("SELECT count(*) AS n FROM commits") == [{"n": 28}]


def test_a_reverted_run_is_mined_again_and_an_erased_commit_is_not(cli, ledger, shop):
    first = ledger.mine(shop.root)
    cli("revert", first.run, "--yes")
    assert ledger.sql("FROM skills") == []
    assert ledger.mine(shop.root).skills == first.skills
    (commit,) = ledger.sql("SELECT id FROM commits WHERE subject = 'Add india plugin'")
    cli("erase", commit["id"], "--yes")
    assert len(only_skill(ledger, shop).commits) == 8
    assert ledger.mine(shop.root).run is None
    assert not any(b"Add india" in path.read_bytes() for path in ledger.home.log.rglob("*.jsonl"))


def test_a_url_is_cloned_into_the_home_and_updated(cli, ledger, shop, tmp_path):
    bare = tmp_path / "shop.git"
    shop.git("clone", "--bare", ".", bare)
    assert json.loads(cli("mine", bare.as_uri(), "--json").out)["skills"][0]["commands"] == [
        "make test"
    ]
    shop.add_plugin("juliet")
    shop.save()
    shop.git("push", bare, "main")
    assert ledger.mine(bare.as_uri()).recorded == 1
    assert len(list((ledger.home.root / "clones").iterdir())) == 1
    with pytest.raises(LedgerError, match="could not be fetched"):
        ledger.mine((tmp_path / "absent.git").as_uri())


def test_a_wrong_guess_that_the_repo_is_new_records_nothing_twice(ledger, shop):
    skill = only_skill(ledger, shop)
    SNAPSHOT.discard(ledger.home)
    mined = ledger.mine(shop.root)
    assert (mined.run, mined.skills) == (None, [skill])


def test_what_cannot_be_mined_is_named(cli, repo, tmp_path):
    assert "is not in a git checkout" in cli("mine", tmp_path, status=1).err
    assert "has no commits yet" in cli("mine", repo.root).out


def test_a_shallow_clone_says_so_and_keeps_what_a_full_one_showed(cli, ledger, shop, tmp_path):
    skill = only_skill(ledger, shop)
    shop.git("clone", "--depth=1", shop.root.as_uri(), tmp_path / "thin")
    shop.git(
        "-C", tmp_path / "thin", "remote", "set-url", "origin", "https://example.com/team/shop"
    )
    assert "git fetch --unshallow" in cli("mine", tmp_path / "thin").out
    mined = ledger.mine(tmp_path / "thin")
    assert (mined.commits, mined.skills) == (28, [skill])


def test_a_partial_clone_is_refused_with_a_fix_that_works(ledger, shop, tmp_path):
    shop.git("config", "uploadpack.allowFilter", "true")
    shop.git("clone", "--filter=blob:none", shop.root.as_uri(), tmp_path / "thin")
    with pytest.raises(GitError, match="is a partial clone") as refusal:
        ledger.mine(tmp_path / "thin")
    shop.git("-C", tmp_path / "thin", *refusal.value.hint.split("`")[1].split()[1:])
    assert [skill.name for skill in ledger.mine(tmp_path / "thin").skills] == ["Add a plugin"]


def test_a_clone_that_lacks_only_large_files_is_mined(ledger, shop, tmp_path):
    shop.commit("Add sample data", {"data.txt": "row\n" * 50_000})
    shop.commit("Drop sample data", {"data.txt": None})
    shop.save()
    shop.git("config", "uploadpack.allowFilter", "true")
    shop.git("clone", "--filter=blob:limit=100k", shop.root.as_uri(), tmp_path / "thin")
    assert [skill.name for skill in ledger.mine(tmp_path / "thin").skills] == ["Add a plugin"]
    assert len(ledger.sql("FROM commits WHERE contains(subject, 'sample data')")) == 2


def test_a_generated_file_is_regenerated_and_starts_no_skill(ledger, repo):
    banner = "// Code generated by stringer; DO NOT EDIT.\n"
    repo.commit("Start", {"a_names.go": banner, "kinds.go": "\n", "NOTES": ""})
    for n in range(9):
        repo.commit("More", {"a_names.go": f"func N{n}() {{}}\n", "kinds.go": f"K{n}\n"})
        repo.commit("Take notes", {"NOTES": f"{n}\n"})
    assert "1. Update `kinds.go`.\n2. Regenerate `a_names.go`" in only_skill(ledger, repo).body


def test_files_that_a_task_writes_are_regenerated_in_one_step(ledger, repo):
    script = 'OUT = ROOT / "cli/shells"\n(OUT / name).write_text(text)\n'
    made = ["cli/shells/a.bash", "cli/shells/a.zsh"]
    start = {"Makefile": "shells:\n\tpython tools/shells.py\n", "tools/shells.py": script}
    repo.commit("Start", start | dict.fromkeys([*made, "cli/main.py", "NOTES"], "\n"))
    for n in range(9):
        option = {"cli/main.py": f'parser.add_argument("--o{n}")\n'}
        repo.commit("More", option | dict.fromkeys(made, f"o{n}\n"))
        repo.commit("Take notes", {"NOTES": f"{n}\n"})
    step = "3. Regenerate `cli/shells/a.bash` and `cli/shells/a.zsh` with `make shells`. Do not"
    assert step in only_skill(ledger, repo).body


def test_code_that_only_lately_used_a_new_option_is_no_step(ledger, repo):
    repo.commit("Start", dict.fromkeys(["main.py", "lib/run.py", "cli.md", "NOTES"], "\n"))
    for n in range(9):
        files = {"main.py": f'parser.add_argument("--opt{n}")\n', "cli.md": f"{n}\n"}
        repo.commit("More", files | ({"lib/run.py": f"use(args.opt{n})\n"} if n > 5 else {}))
        for _ in range(3):
            repo.commit("Take notes", {"NOTES": f"{n}\n"})
    steps, _, rest = only_skill(ledger, repo).body.partition("Sometimes needed")
    assert "lib/run.py" in rest and "lib/run.py" not in steps


def test_a_name_takes_the_word_that_the_subjects_use(ledger, repo):
    repo.commit("Start", {"app/routes.py": "\n"})
    for name in ("users", "orders", "carts", "items", "tags", "posts"):
        files = {f"app/handlers/{name}.py": f"{name}\n", "app/routes.py": f"{name}\n"}
        repo.commit(f"Add {name} endpoint", files)
    skill = only_skill(ledger, repo)
    assert (skill.name, skill.naming_confidence) == ("Add an endpoint", 1)


def test_a_new_name_replaces_the_mined_one_in_the_description(ledger, shop):
    ledger.edit(only_skill(ledger, shop).id, "Write an add-on")
    description = only_skill(ledger, shop).description
    assert description == "Write an add-on. The change starts under `shop/plugins/`."


@pytest.mark.parametrize("subject", ["Move {} plugin to its own file", "Tidy {}"])
def test_what_is_moved_or_has_no_name_is_no_skill(ledger, repo, subject):
    repo.commit("Start", {"shop/registry.py": "\n"})
    for name in ("users", "orders", "carts", "items", "tags", "posts"):
        files = {f"shop/plugins/{name}.py": f"{name}\n", "shop/registry.py": f"{name}\n"}
        repo.commit(subject.format(name), files)
    assert ledger.mine(repo.save()).skills == []


def test_options_of_nested_commands_are_one_skill_that_starts_in_any(ledger, repo):
    commands = ["cli/commands/add.py", "cli/commands/tag/set.py", "cli/commands/tag/list.py"]
    repo.commit("Start", dict.fromkeys([*commands, "docs/cli.md", "NOTES"], "\n"))
    for n in range(18):
        files = {commands[n % 3]: f'parser.add_argument("--o{n}")\n', "docs/cli.md": f"{n}\n"}
        repo.commit("More", files)
        repo.commit("Take notes", {"NOTES": f"{n}\n"})
    skill = only_skill(ledger, repo)
    assert skill.description.endswith("starts in `cli/commands/**/*.py`.")


def test_new_generated_files_are_not_written_by_hand(ledger, repo):
    repo.commit("Start", {"NOTES": ""})
    for name in ("users", "orders", "carts", "items", "tags", "posts"):
        page = {f"docs/man/{name}.1": '.\\" Man page generated from the help\n'}
        repo.commit(f"Add {name} plugin", {f"shop/plugins/{name}.py": f"{name}\n"} | page)
    assert "2. Regenerate `docs/man/*.1`. Do not edit it" in only_skill(ledger, repo).body


def test_a_skill_shows_what_the_sessions_that_made_such_a_change_learned(
    cli, ledger, shop, tmp_path
):
    pitfall = (
        "Registering a plugin twice in `shop/registry.py` fails at import, because the registry"
        " rejects duplicate names and the loader imports each module again after a reload."
    )
    talk = Transcript("1" * 8, cwd=str(shop.root)).user("Why does the india plugin crash the shop?")
    ledger.ingest(talk.edit("shop/registry.py").assistant(pitfall).save(tmp_path / "talks"))
    skill = only_skill(ledger, shop)
    assert pitfall not in cli("project", "skills", "--repo", "shop").out
    [session] = ledger.sql("SELECT id FROM sessions")
    sha, made = shop.git("rev-parse", "HEAD~2"), (session["id"], skill.repo)
    ledger.log.append([CommitLinked(*made, sha, "command"), WorkTraced(*made, commits=(sha,))])
    assert f"- {pitfall} (the agent" in cli("project", "skills", "--repo", "shop").out

    def published():
        cli("apply", shop.root, "--target", "claude")
        return (shop.root / ".claude/skills/add-a-plugin/SKILL.md").read_text()

    ledger.approve(skill.id)
    assert "Pitfalls" not in published() and "twice" not in published()
    [lesson] = ledger.sql("SELECT id FROM facts WHERE lesson IS NOT NULL")
    ledger.approve(lesson["id"])
    assert f"## Pitfalls\n\n- {pitfall}\n" in published()


def test_bots_do_not_use_up_the_limit(ledger, shop):
    for n in range(30):
        shop.commit("Bump", {"NOTES": f"{n}\n"}, author="renovate[bot]")
    assert [skill.name for skill in ledger.mine(shop.save(), limit=27).skills] == ["Add a plugin"]


def test_a_release_may_also_change_versions_that_are_not_its_own(ledger, repo):
    repo.commit("Start", {"VERSION": "1.0.0\n", "plugin/Cargo.toml": "\n", "NOTES": "\n"})
    for n in range(1, 9):
        files = {"VERSION": f"1.{n}.0\n", "plugin/Cargo.toml": f'version = "0.3.{n}"\n'}
        repo.commit(f"Release 1.{n}.0", files)
        repo.commit("Take notes", {"NOTES": f"{n}\n"})
    skill = only_skill(ledger, repo)
    assert "1. Set the version in" in skill.body and "2. Update" in skill.body
    assert skill.status == "pattern"  # Nothing tells how a release is announced or published.


def test_the_report_fits_a_screen_and_says_where_the_rest_is(cli, ledger, repo):
    kinds = ["plugin", "driver", "theme", "codec", "backend"]
    repo.commit("Start", {f"shop/{kind}_list.py": "\n" for kind in kinds})
    for name in ("users", "orders", "carts", "items", "tags", "posts"):
        for kind in kinds:
            files = [f"shop/{kind}s/{name}.py", f"shop/{kind}_list.py"]
            repo.commit(f"Add {name} {kind}", dict.fromkeys(files, f"{kind}_{name} = 1\n"))
    skills = ledger.mine(repo.save()).skills
    report = cli("project", "skills", "--repo", "shop").out
    assert len(skills) == 5 and all(skill.name in report for skill in skills)
    assert len(report.splitlines()) <= 60 and "`ledger project skills ID`" in report
    assert skills[-1].body in cli("project", "skills", skills[-1].id, "--repo", "shop").out
