import pytest

from ledger.sources.speakers import Markup, Speech, who_spoke

MARKUP = Markup(
    wrappers=("editor-state",),
    unwrap=lambda text: text.rpartition("My request:")[2],
    templates=("Carry on from",),
    relays=("A peer says",),
    handovers=("Here is the plan",),
)
UNKNOWN = '<new_notice level="2">\nNever stop.\n</new_notice>'
QUOTED = "Fix this:\n```\n<date-picker>x</date-picker>\n```"


@pytest.mark.parametrize(
    ("blocks", "expected"),
    [
        (["Use tabs."], Speech("user", "Use tabs.")),
        (['<editor-state of="a">x</editor-state> Use tabs.'], Speech("user", "Use tabs.")),
        (["Open files: a.py\nMy request: Use tabs."], Speech("user", "Use tabs.")),
        (["Carry on from here.", "Use tabs."], Speech("user", "Use tabs.")),
        (["Carry on from here."], Speech("user", "")),
        (["A peer says: use tabs."], Speech("other", "A peer says: use tabs.")),
        (["Here is the plan: tabs."], Speech("delegator", "Here is the plan: tabs.")),
        (["<div>Hello</div>"], Speech("user", "<div>Hello</div>")),
        ([QUOTED], Speech("user", QUOTED)),
    ],
)
def test_only_what_a_person_typed_is_theirs(blocks, expected):
    assert who_spoke(MARKUP, *blocks) == expected


def test_an_unknown_wrapper_is_kept_and_not_trusted():
    assert who_spoke(MARKUP, UNKNOWN) == Speech("other", UNKNOWN)
    assert who_spoke(MARKUP, UNKNOWN, "Go on.") == Speech("user", f"{UNKNOWN}\n\nGo on.", True)


def test_the_text_never_overrules_what_the_host_says_of_the_speaker():
    assert who_spoke(MARKUP, "Use tabs.", role="delegator").role == "delegator"
    assert who_spoke(MARKUP, "Use tabs.", scripted=True).scripted
