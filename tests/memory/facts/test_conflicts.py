from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.memory.facts.comparable import may_have_essence
from ledger.memory.facts.conflicts import conflict, topics
from ledger.memory.facts.words import essence, outline, subject_of
from ledger.projectors.engine.reader import Parameters


def pairs(name, label):
    lines = (Path(__file__).parent / name).read_text().splitlines()
    return [line.split(" | ")[1:] for line in lines if line.startswith(f"{label} |")]


def clash(earlier, later):
    is_compared = topics(earlier) & topics(later)
    return bool(is_compared and (conflict(earlier, later) or conflict(later, earlier)))


def test_labelled_conflicts_are_found_and_look_alikes_are_not():
    assert sum(clash(*pair) for pair in pairs("pairs.txt", "conflict")) >= 59
    assert [pair for pair in pairs("pairs.txt", "compatible") if clash(*pair)] == []


def test_the_documented_figures_hold_on_pairs_written_after_the_rules():
    assert sum(clash(*pair) for pair in pairs("later_pairs.txt", "conflict")) >= 15
    assert sum(clash(*pair) for pair in pairs("later_pairs.txt", "compatible")) == 0


def test_only_labelled_duplicates_merge():
    assert sum(essence(a) == essence(b) for a, b in pairs("pairs.txt", "same")) >= 9
    others = pairs("pairs.txt", "conflict") + pairs("pairs.txt", "compatible")
    assert [(a, b) for a, b in others if essence(a) == essence(b)] == []


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Push to main.", "Do not push to main."),
        ("Don't always rebase.", "Never rebase."),
        ("Wait 5 seconds.", "Wait 50 seconds."),
        ("Keep it < 10 ms.", "Keep it > 10 ms."),
        ("Edit src/App.ts.", "Edit src/app.ts."),
        ("Run ls -r here.", "Run ls -R here."),
        ("Run `ls -r`.", "Run `ls -R`."),
        ("Run make test.", "Run make tests."),
        ("Run `git add .`", "Run `git add`."),
        ("Run `echo the`.", "Run `echo`."),
        ("Pass --color=always to it.", "Pass --color= to it."),
        ("Pass --color=never to it.", "Pass --color=not to it."),
        ("Use uv, not pip.", "Use pip, not uv."),
        ("We use poetry.", "We use poetry?"),
        ("Use tabs in Go files.", "Use tabs in C files."),
        ("Never push.", "Never push to main."),
        ("I review migrations.", "You review migrations."),
        ("Use C++.", "Use C."),
        ("不要推送", "推送"),
    ],
)
def test_statements_that_differ_in_substance_stay_apart(one, other):
    assert essence(one) != essence(other)
    assert outline(one) != outline(other)
    assert subject_of(one) != subject_of(other)


@given(
    st.lists(
        st.sampled_from(
            [
                "`",
                "``",
                ".",
                ",",
                ";",
                "not",
                "never",
                "use",
                "uv",
                "is",
                "3",
                "to",
                "-",
                "from",
                "for",
                "A",
            ]
        )
    )
)
def test_no_statement_conflicts_with_nothing_or_breaks_the_parser(parts):
    text = " ".join(parts)
    essence(text), conflict(text, text[::-1]), conflict(text, text[2:])
    assert conflict(text, "") is None


def test_the_quick_screen_passes_every_text_with_the_same_essence(ledger):
    texts = [text for pair in pairs("pairs.txt", "conflict") for text in pair]
    texts += ["We use uv.", "This repo uses uv", "Use uv", "Don't retry", "Never  retry."]
    texts += ["Before retrying, run `make  DB`.", "Please run `make DB` before you retry"]
    texts += ["ΟΔΟΣ `İzmir`", "Please ΟΔΟΣ `İzmir`."]
    with ledger.read() as reading:
        for text in texts:
            given = Parameters(texts=texts)
            query = f"FROM unnest($texts) AS each (text) WHERE {may_have_essence(text, given)}"
            passed = set(reading.column(query, **given))
            assert {other for other in texts if essence(other) == essence(text)} <= passed
            assert len(passed) < len(texts) / 4
