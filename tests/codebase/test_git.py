import pytest

from ledger.codebase.git import Git, GitError
from ledger.codebase.history import History
from ledger.codebase.trees import MAX_FILE_BYTES, CommitTree, WorkTree


def test_reading_runs_no_program_that_the_repo_names(tmp_path, git):
    repo, marker, program = tmp_path / "repo", tmp_path / "ran", tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntouch {marker}\n")
    program.chmod(0o755)
    git(repo, "init")
    (repo / ".gitattributes").write_text("* diff=own filter=own\n")
    (repo / "a.py").write_text("def first(): ...\n")
    git(repo, "add", ".")
    git(repo, "commit", "-m", "First")
    (repo / "a.py").write_text("def other(): ...\n")
    for key in ("core.fsmonitor", "diff.external", "diff.own.textconv", "filter.own.clean"):
        git(repo, "config", key, program)

    with Git(repo) as safe:
        history = History(safe)
        assert WorkTree(safe).symbols_named("other")
        assert history.tree(history.head).symbols_named("first")
        assert history.ever_had("a.py", "first")
        assert history.touching("a.py", "", 5) == [(history.head, "")]
        with pytest.raises(ValueError, match="may run"):
            safe.run("status")
    assert not marker.exists()
    git(repo, "status")
    assert marker.exists()


def test_odd_names_are_listed_and_links_are_not_followed(tmp_path, git):
    repo = tmp_path / "repo"
    git(repo, "init")
    (tmp_path / "outside.py").write_text("def hidden(): ...\n")
    (repo / "link.py").symlink_to(tmp_path / "outside.py")
    (repo / "café [1].py").write_bytes(b"\xef\xbb\xbfdef shown():\r\n    pass\r\n")
    work = WorkTree(Git(repo))
    assert work.files == {"link.py", "café [1].py"}
    assert [d.path for d in work.symbols_named("shown")] == ["café [1].py"]
    assert work.text("link.py") == ""


def test_a_file_too_large_to_be_source_is_passed_over_and_the_next_is_read(tmp_path, git):
    git(tmp_path, "init")
    (tmp_path / "large.py").write_text("#" * (MAX_FILE_BYTES + 1))
    (tmp_path / "small.py").write_text("a = 1\n")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-m", "First")
    with Git(tmp_path) as safe:
        texts = map(CommitTree(safe, "HEAD").text, ["large.py", "absent.py", "small.py"])
        assert list(texts) == ["", "", "a = 1\n"]


def test_a_failure_names_the_place_and_the_cause(tmp_path):
    with pytest.raises(GitError, match=f"{tmp_path}: not a git repository"):
        Git(tmp_path).run("ls-files")


def test_expected_words_are_found_in_each_commit_as_any_others_are(tmp_path, git):
    git(tmp_path, "init")
    commits = []
    for name, source in (("a.py", "def one(): ..."), ("[b].py", "def one(): two"), ("a.py", "")):
        (tmp_path / name).write_text(f"{source}\n")
        git(tmp_path, "add", ".")
        git(tmp_path, "commit", "-m", name)
        commits.append(git(tmp_path, "rev-parse", "HEAD"))
    with Git(tmp_path) as safe:
        history = History(safe)
        history.expect(["one", "three"])
        trees = [history.tree(commit) for commit in commits]
        found = [[each.path for each in tree.symbols_named("one")] for tree in trees]
        assert found == [["a.py"], ["[b].py", "a.py"], ["[b].py"]]
        assert [len(tree.unused(["one", "two", "three"])) for tree in trees] == [2, 1, 1]
