import pytest

from ledger.analysis.forges.bodies import parse
from ledger.analysis.forges.labels import level_of

HERE = "git.example/acme/shop"


def numbers(names):
    return [name.removeprefix(f"{HERE}#") for name in names]


@pytest.mark.parametrize(
    "body, expected",
    [
        ("Depends on #1, #2 and #3. See #4.", ["1", "2", "3"]),
        ("**Blocked by:** #1 (the schema), acme/core#2", ["1", "git.example/acme/core#2"]),
        ("Requires [that](https://git.example/acme/shop/issues/7)", ["7"]),
        ("## Dependencies\r\n- [ ] #1 schema\r\n- #2\r\n\r\n## Notes\r\n- #3", ["1", "2"]),
        ("Blocked by:\n- #1\n\nUnrelated.\n\n- #2", ["1"]),
        ("No longer blocked by #1; doesn't depend on #2; ~~blocked by #3~~", []),
        ("> Depends on #1\n\n<!-- Depends on #2 -->\n\n```\nDepends on #3\n```\n`requires #4`", []),
        ("It requires care, as #1 showed.", []),
    ],
)
def test_dependencies_are_what_the_author_states(body, expected):
    assert numbers(parse(body, HERE).depends_on) == expected


def test_parent_and_blocked_issues():
    parsed = parse("Part of #10\nBlocks #11 & #12", HERE)
    assert (numbers(parsed.parent), numbers(parsed.blocks)) == (["10"], ["11", "12"])


@pytest.mark.parametrize(
    "title", ["## Acceptance Criteria", "**Acceptance criteria**", "Done when:", "### ✅ DoD"]
)
def test_criteria_are_the_list_under_their_title(title):
    body = f"- [ ] elsewhere\n\n{title}\n- [x] `tax` *adds* up\n- It is fast\n\n## Notes\n- no"
    found = [(criterion.text, criterion.done) for criterion in parse(body, HERE).criteria]
    assert found == [("`tax` adds up", True), ("It is fast", False)]


def test_a_task_list_stands_in_but_a_templates_checkboxes_do_not():
    body = "- [ ] Ship it\n\n### Preflight\n- [x] I searched the issues"
    assert [criterion.text for criterion in parse(body, HERE).criteria] == ["Ship it"]


def test_priority_labels_are_known_in_their_usual_spellings():
    for label in ("Priority/High", "prio: high", "high-priority", "P1", "P-high", "🔥 priority:1"):
        assert level_of(label) == "high", label
    for label in ("high", "severity/high", "p2p", "python3", "needs-priority", "effort: low"):
        assert level_of(label) is None, label
