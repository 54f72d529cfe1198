import pytest

from ledger.errors import ConflictError, InvalidInputError, LedgerError


def changes(result):
    return {effect.text: (effect.before, effect.after) for effect in result.side_effects}


def test_what_is_foreseen_is_what_happens_and_can_be_refused(ledger, derive, statuses):
    ledger.remember("We use poetry.")
    draft = derive("Seeds load lazily.")

    def refuse(effects):
        raise LedgerError(effects[0].text)

    before = ledger.log.stamp()
    with pytest.raises(LedgerError, match="We use poetry"):
        ledger.edit(draft, "We moved to uv.", confirm=refuse)
    assert ledger.log.stamp() == before
    assert changes(ledger.edit(draft, "We moved to uv.")) == {
        "We use poetry.": ("active", "superseded")
    }
    assert statuses()["We use poetry."] == "superseded"
    assert changes(ledger.reject(draft)) == {"We use poetry.": ("superseded", "active")}
    assert statuses()["We use poetry."] == "active"


def test_other_words_around_a_command_leave_the_other_commands_alone(ledger, derive, statuses):
    def seen(command, day):
        text = f"Run the tests with `{command}`."
        return derive(text, subject=f"command:test:{command}", day=day)

    for day in (1, 9):
        seen("make test", day)
    result = ledger.edit(seen("go test ./...", 5), "Run the tests with `go test ./...` here too.")
    assert (changes(result), set(statuses().values())) == ({}, {"active"})


def test_an_edit_that_still_conflicts_settles_the_conflict(ledger, derive, statuses):
    derive("Releases go out on Tuesdays.", "instruction")
    derive("Releases go out on Thursdays.", "instruction")
    [case] = ledger.review().cases
    result = ledger.decide(case.id, "e", version=case.version, text=case.text)
    assert changes(result) == {case.against[0].text: ("active", "superseded")}
    assert ledger.review().waiting == 0


def test_a_decided_item_offers_what_would_change_it_and_only_as_it_was_seen(ledger, derive):
    id = derive("Seeds load lazily.")
    draft = ledger.case(id)
    ledger.decide(id, "r", version=draft.version)
    with pytest.raises(ConflictError, match="now rejected"):
        ledger.decide(id, "a", version=draft.version)
    rejected = ledger.case(id)
    assert [action.key for action in rejected.actions] == list("ade")
    with pytest.raises(InvalidInputError, match="no action 'r'"):
        ledger.decide(id, "r", version=rejected.version)
