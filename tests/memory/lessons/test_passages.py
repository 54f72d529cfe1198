from ledger.memory.lessons.passages import passages


def test_the_rules_around_an_aside_are_not_quoted():
    aside = "`★ Tip ──────────`\nThe queue drops mail when it is full.\n`──────────────`"
    assert [each.text for each in passages(aside)] == ["The queue drops mail when it is full."]


def test_output_that_a_person_pasted_is_not_their_word_but_their_list_is():
    typed = "Too loud.\n\n  Welcome to the shop.\n  Never share your key.\n\n  - Keep it short"
    assert [each.text for each in passages(typed, is_typed=True)] == ["Too loud. … - Keep it short"]
