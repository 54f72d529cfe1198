import re
import shlex
from inspect import isfunction

import pytest

from ledger.commands.parameters import bind
from ledger.commands.table import DAILY, GROUPS, load
from tests.docs.reference import commands


def test_an_example_binds_to_the_same_arguments_with_and_without_typer():
    compared = 0
    for name, command in commands():
        function = load(name)
        for example in re.findall(
            rf"`ledger {name}([^`|]*)`", command.help.partition("Example")[2]
        ):
            words = shlex.split(example)
            if isfunction(function) and (bound := bind(function, words)) is not None:
                parsed = command.make_context(name, words).params
                assert spelled(bound) == spelled(parsed), example
                compared += 1
    assert compared > 15


def spelled(arguments):
    return {
        name: [*map(str, value)] if isinstance(value, list | tuple) else str(value)
        for name, value in arguments.items()
        if value not in (None, ())
    }


@pytest.mark.parametrize(
    "words", [["--limit", "0"], ["--limit", "x"], ["--limit"], ["--nope"], ["a", "b"]], ids=" ".join
)
def test_a_mistake_in_the_options_gets_a_usage_error(cli, words):
    assert "Error" in cli("log", *words, status=2).err


def test_help_shows_no_flag_as_taking_a_value(cli):
    for name in ("", "hooks", "project", "study", "study new", "init"):
        page = cli(*name.split(), "-h", status=0).out
        assert "--help" in page
        assert "<bool>" not in page


def test_help_opens_with_the_daily_commands_and_names_all_on_one_screen(cli):
    page = cli("--help").out
    names = {name for group in GROUPS.values() for name in group}
    assert re.findall(r"^  ([a-z]+) ", page, re.MULTILINE) == list(DAILY)
    assert set(DAILY) <= names <= set(re.findall(r"\w+", page))
    assert len(page.splitlines()) <= 24
    assert max(map(len, page.splitlines())) <= 80
    assert cli().out == page
    assert "Check every byte of the log" in cli("help").out
    assert cli("help", "study", "new").out == cli("study", "new", "--help").out


def test_every_parameter_has_help():
    assert [(name, p.name) for name, c in commands() for p in c.params if not p.help] == []
