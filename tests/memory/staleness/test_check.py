import json

from ledger.schemas.decisions import ItemDecided
from ledger.schemas.facts import FactsMerged, FactStated, Lesson, fact_id

FRESH = ("fresh", "", None)
SAVE = "Orders go through save_order."
DEPLOY = "Deploy with scripts/deploy.sh."
SAVE_ORDER = "def save_order(order):\n    return order.total + 1\n"


def approve(shop, id, text):
    shop.ledger.log.append([ItemDecided(id, "fact", "approved", text)])


def test_a_stale_fact_leaves_the_brief_even_if_approved_and_returns_with_the_code(shop):
    id = shop.remember(DEPLOY)
    assert shop.verdict() == FRESH
    removal = shop.remove("scripts/deploy.sh")
    approve(shop, id, DEPLOY)
    assert shop.verdict() == ("stale", "`scripts/deploy.sh` was removed", removal)
    assert DEPLOY not in shop.brief()
    shop.git("revert", "--no-edit", "HEAD")
    assert shop.verdict() == FRESH
    assert DEPLOY in shop.brief()


def test_only_a_change_to_the_anchors_own_body_is_drift_and_nothing_else_is_recorded(shop):
    shop.remember(SAVE)
    shop.remember("Run make check first.")
    shop.check()
    assert shop.check().run is None
    shop.change("src/store.py", "{'id': id}", "None")
    shop.change("src/store.py", "order.total + 1", "order.total+1  # With postage.")
    shop.change("Makefile", "ruff check", "ruff check --fix")
    shop.commit()
    before = shop.ledger.log.stamp()
    assert (shop.check().fresh, shop.ledger.log.stamp()) == (2, before)

    shop.change("src/store.py", "total+1", "total+2")
    shop.change("Makefile", "pytest", "pytest -x")
    change = shop.commit()
    shop.change("src/store.py", "LIMIT = 3", "LIMIT = 4")
    shop.commit()
    assert shop.verdicts() == {
        SAVE: ("drifting", "`save_order` changed in `src/store.py`", change),
        "Run make check first.": ("drifting", "target `check` changed in `Makefile`", change),
    }


def test_a_rename_is_followed_and_approval_accepts_it(shop):
    id = shop.remember(SAVE)
    shop.check()
    shop.git("mv", "src/store.py", "src/orders.py")
    shop.commit()
    shop.change("src/orders.py", "save_order", "keep_order")
    rename = shop.commit()
    assert shop.verdict() == ("drifting", "`save_order` was renamed to `keep_order`", rename)
    shop.write("notes.txt", "Unrelated.")
    assert shop.check().run is None
    approve(shop, id, SAVE)
    assert [entry.freshness for entry in shop.ledger.project("staleness").data] == ["fresh"]
    assert shop.verdict() == FRESH
    shop.write("src/orders.py", "LIMIT = 3\n")
    assert shop.verdict() == ("stale", "`keep_order` was removed from `src/orders.py`", None)


def test_an_approval_does_not_cover_what_changed_after_it(shop):
    id = shop.remember(SAVE)
    shop.change("src/store.py", "+ 1", "+ 2")
    shop.commit()
    shop.check()
    approve(shop, id, SAVE)
    shop.change("src/store.py", "+ 2", "+ 3")
    later = shop.commit()
    assert shop.verdict() == ("drifting", "`save_order` changed in `src/store.py`", later)


def test_renamed_files_and_folders_are_followed_before_and_after_the_commit(shop):
    shop.remember(DEPLOY)
    shop.remember("The code is in src/.")
    (shop.root / "scripts/deploy.sh").rename(shop.root / "scripts/ship.sh")
    (shop.root / "src").rename(shop.root / "lib")
    reasons = [
        "`scripts/deploy.sh` was renamed to `scripts/ship.sh`",
        "`src/` was renamed to `lib`",
    ]
    assert list(shop.verdicts().values()) == [("drifting", reason, None) for reason in reasons]
    rename = shop.commit()
    assert list(shop.verdicts().values()) == [("drifting", reason, rename) for reason in reasons]


def test_a_fact_older_than_the_first_check_is_anchored_in_the_code_of_its_day(shop):
    shop.remember(SAVE)
    shop.remember("`make lint` must pass.")
    shop.change("src/store.py", SAVE_ORDER, "")
    shop.change("Makefile", "lint:\n\truff check\n", "")
    shop.write("tests/test_store.py", SAVE_ORDER)
    removal = shop.commit()
    assert [verdict[::2] for verdict in shop.verdicts().values()] == [("stale", removal)] * 2


def test_what_the_repo_never_had_is_no_anchor(shop):
    shop.write("dist/app.js", "built")
    shop.write("coverage.out", "scratch")
    shop.remember("jq reads dist/app.js, coverage.out and /etc/hosts; make sure of os.getcwd().")
    assert shop.check().report == []
    (shop.root / "dist/app.js").unlink()
    (shop.root / "coverage.out").unlink()
    assert shop.check().report == []


def test_a_file_that_is_now_generated_or_left_out_of_a_sparse_checkout_is_not_gone(shop):
    shop.remember(DEPLOY)
    shop.remember(SAVE)
    shop.check()
    shop.git("rm", "--cached", "scripts/deploy.sh")
    shop.write(".gitignore", "scripts/\n")
    shop.commit()
    shop.git("update-index", "--skip-worktree", "src/store.py")
    (shop.root / "src/store.py").unlink()
    assert shop.check().fresh == 2


def test_a_manifest_that_cannot_be_parsed_changes_no_verdict(shop):
    shop.write("package.json", '{"scripts": {"build": "tsc"}}')
    shop.commit()
    shop.remember("Build with npm run build.")
    shop.check()
    shop.write("package.json", "<<<<<<< HEAD\n")
    assert shop.verdict() == FRESH
    shop.write("package.json", "{}")
    assert shop.verdict()[0] == "stale"


def test_an_edited_fact_is_anchored_anew(shop):
    id = shop.remember(DEPLOY)
    shop.remove("scripts")
    assert shop.verdict()[0] == "stale"
    approve(shop, id, "Deploy after `make lint`.")
    (entry,) = shop.check().report
    assert (entry.freshness, [anchor.name for anchor in entry.anchors]) == ("fresh", ["lint"])


def test_losing_what_is_mentioned_in_passing_is_only_drift(shop):
    text = "Use `make check` instead of scripts/deploy.sh."
    id = shop.remember(text)
    shop.remove("scripts")
    assert shop.verdict()[0] == "drifting"
    approve(shop, id, text)
    assert shop.verdict() == FRESH


def test_a_wrong_path_goes_stale_when_it_appears_or_the_right_one_goes(shop):
    text = "There is no `src/db.py`; the file is `src/store.py`."
    repo = "example.com/acme/shop"
    shop.ledger.log.append([FactStated("path:src/db.py", text, "pitfall", "rule", repo=repo)])
    assert shop.verdict() == FRESH
    shop.write("src/db.py", "")
    added = shop.commit()
    assert shop.verdict() == ("stale", "`src/db.py` exists now", added)
    shop.remove("src/db.py")
    assert shop.verdict() == FRESH
    removal = shop.remove("src/store.py")
    assert shop.verdict() == ("stale", "`src/store.py` was removed", removal)


def test_a_verdict_on_a_fact_that_was_merged_into_another_is_still_reported(shop):
    repo = "example.com/acme/shop"
    stated = [
        FactStated(subject, text, "fact", "person", repo=repo)
        for subject, text in (("first", "Deploy by hand."), ("second", DEPLOY))
    ]
    first, second = (fact_id(repo, None, fact.subject) for fact in stated)
    shop.ledger.log.append(stated)
    shop.remove("scripts")
    shop.check()
    shop.ledger.log.append([FactsMerged(second, first)])
    assert DEPLOY not in shop.brief()
    (entry,) = shop.ledger.project("staleness").data
    assert (entry.id, entry.text, entry.freshness) == (first, DEPLOY, "stale")


def test_worktrees_checked_in_turn_agree(shop):
    shop.remember(DEPLOY)
    behind, feature = shop.worktree("behind"), shop.worktree("feature")
    shop.check()
    removal = feature.remove("scripts")
    assert feature.verdict()[0] == "drifting"
    assert [tree.check().run for tree in (shop, behind, feature)] == [None] * 3
    shop.git("merge", "feature")
    assert shop.verdict() == ("stale", "`scripts/deploy.sh` was removed", removal)
    assert [tree.check().run for tree in (behind, feature, shop)] == [None] * 3


def test_code_on_an_unmerged_branch_is_not_stale_until_the_branch_is_dropped(shop):
    shop.git("checkout", "-b", "feature")
    shop.write("src/refunds.py", "def refund_order(): ...\n")
    shop.commit()
    shop.remember("Call refund_order last.")
    shop.check()
    shop.git("checkout", "main")
    assert shop.verdict() == FRESH
    shop.git("branch", "-D", "feature")
    assert shop.verdict()[0] == "stale"


def test_the_report_gives_reasons_and_strict_fails_on_stale_facts(shop, cli, snapshot):
    for text in (SAVE, DEPLOY, "Run `make check`."):
        shop.remember(text)
    cli("check", shop.root, "--strict")
    shop.change("src/store.py", "+ 1", "+ 2")
    removal = shop.remove("scripts")
    assert json.loads(cli("check", shop.root, "--strict", "--json", status=1).out)["stale"] == 1
    printed = cli("check", shop.root).out + cli("project", "staleness", "--repo", shop.root).out
    assert printed.replace(removal[:8], "COMMIT") == snapshot


def test_a_folder_that_is_no_checkout_is_refused(cli, tmp_path):
    assert "is not in a git checkout" in cli("check", tmp_path, status=1).err


def test_a_lesson_costs_no_verdict_until_its_symbols_are_gone_and_is_then_stale(shop):
    lesson = Lesson("limit", "agent", symbols=("save_order",))
    text, repo = "`save_order` cannot take a draft.", shop.check().repo
    shop.ledger.append(FactStated("lesson:1", text, "pitfall", "rule", repo=repo, lesson=lesson))
    assert shop.check().run is None
    shop.change("src/store.py", SAVE_ORDER, "")
    shop.check()
    assert shop.ledger.sql("SELECT freshness FROM facts") == [{"freshness": "stale"}]
