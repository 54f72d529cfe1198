import pytest

from ledger.codebase.targets import is_manifest, targets

MANIFESTS = {
    "web/package.json": ('{"scripts": {"test": "WORK", "b": "x"}}', "npm", "test b"),
    "composer.json": ('{"scripts": {"test": ["WORK"]}}', "composer", "test"),
    "Makefile": (
        "CC := cc\nX = a:b\n.PHONY: test\ntest: b\n\tWORK\n\n%.o: %.c\nb c:\n\tx\n",
        "make",
        "test b c",
    ),
    "justfile": (
        "set shell := ['sh']\nv := '1'\n[unix]\ntest at='a:b': b\n  WORK\n@b:\n  x\n",
        "just",
        "test b",
    ),
    "mise.toml": (
        '[tasks]\ntest = "WORK"\n[tasks."b:c"]\nrun = "x"\nalias = "d"',
        "mise",
        "test b:c d",
    ),
    "mise-tasks/test/unit.sh": ("#!/bin/sh\nWORK", "mise", "test:unit"),
    "Taskfile.yml": ("tasks:\n  test:\n    cmds: [WORK]\n  b: x\n", "task", "test b"),
    "tox.ini": (
        "[tox]\nenvlist = py, py3{1,2}\n[testenv]\ncommands = WORK\n[testenv:b]\n",
        "tox",
        "py b",
    ),
    "noxfile.py": (
        "@nox.session\ndef a(s): WORK\n@nox.session(name='b-c')\ndef b(s): x\ndef c(): x",
        "nox",
        "a b-c",
    ),
    "pyproject.toml": ('[tool.poe.tasks]\ntest = "WORK"', "poe", "test"),
    ".cargo/config.toml": ('[alias]\nxtask = "WORK"', "cargo", "xtask"),
    "Rakefile": (
        "namespace :db do\n  task :seed do\n    WORK\n  end\nend\ntask b: :c\n",
        "rake",
        "db:seed b",
    ),
    "build.gradle.kts": ('tasks.register<Copy>("a") {\n  WORK\n}\ntask("b") {}\n', "gradle", "a b"),
}


@pytest.mark.parametrize("path", MANIFESTS)
def test_each_target_is_found_with_its_own_body(path):
    text, runner, names = MANIFESTS[path]
    assert is_manifest(path)
    first, *rest = found = targets(path, text)
    assert [(t.owner, t.name) for t in found] == [(runner, name) for name in names.split()]
    assert "WORK" in first.body
    assert not any("WORK" in target.body for target in rest)


@pytest.mark.parametrize("path", ["package.json", "mise.toml", "Taskfile.yml", "tox.ini"])
def test_a_broken_manifest_is_told_from_an_empty_one(path):
    assert targets(path, "{[<<<<<<<") is None


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Rake::TestTask.new do |t|\n  t.warning = true\nend", "test"),
        ("Rake::TestTask.new { |t| t.name = :unit }", "unit"),
        ("Rake::TestTask.new(slow: :build) do |t|\nend", "slow"),
        ("namespace :ci do\n  Rake::TestTask.new 'unit-fast'\nend", "ci:unit-fast"),
        ("Minitest::TestTask.create\nRSpec::Core::RakeTask.new()", "test spec"),
        ("task :a => :b\ntask(:c)\ntasks.each { }", "a c"),
        ('Rake::TestTask.new(name)\ntask "a:#{b}"\nnamespace gem do\n  task :c\nend', ""),
    ],
)
def test_a_rake_task_has_the_name_that_rake_gives_it(text, names):
    assert [target.name for target in targets("Rakefile", text)] == names.split()


def test_yaml_aliases_are_followed_but_cannot_multiply():
    def taskfile(depth):
        lists = (f"l{n + 1}: &l{n + 1} [*l{n}, *l{n}]\n" for n in range(depth))
        return f"l0: &l0 [WORK]\n{''.join(lists)}tasks:\n  test: *l{depth}\n"

    assert targets("Taskfile.yml", taskfile(1))[0].body == "WORK\nWORK"
    assert targets("Taskfile.yml", taskfile(60)) is None
    assert targets("Taskfile.yml", "[[a]]: b") is None
