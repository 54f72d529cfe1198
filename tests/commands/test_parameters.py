import re
import shlex
from inspect import isfunction

import pytest

from ledger.commands.parameters import bind
from ledger.commands.table import load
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


def test_every_parameter_has_help():
    assert [(name, p.name) for name, c in commands() for p in c.params if not p.help] == []
