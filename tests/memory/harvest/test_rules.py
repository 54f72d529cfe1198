import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.schemas.facts import FactStated
from tests.memory.harvest.talk import facts, failed, ran, said

MISTAKE = failed("git show --brief", "fatal: unrecognized argument: --brief")
WORDS = (
    "git gh api npm run test make uv python -m bash -c cd cat export timeout workspace pytest -- - "
    "--x -v A=1 '' ' \" \\ ` $( ( ) && | ; > << EOF \n / . a/b.py always use never we rule: ! é"
)
LINES = st.lists(st.sampled_from(WORDS.split(" ")), max_size=9).map(" ".join)
OUTPUTS = st.sampled_from(
    [
        "",
        "unknown flag: --x",
        "usage: git",
        "unknown command 'test'",
        "pytest: command not found",
        "too many arguments",
        "cd: a/b.py: No such file or directory",
        "Command timed out",
        "gh: Not Found (HTTP 404)",
    ]
)
TURNS = st.builds(failed, LINES, OUTPUTS) | st.builds(ran, LINES) | st.builds(said, LINES)


def test_a_sighting_keeps_its_key_and_gains_a_revision_when_the_fix_arrives():
    (before,), (after,) = facts(MISTAKE), facts(MISTAKE, ran("git show"))
    assert before.key == after.key
    assert before.revision < after.revision


def test_two_conversations_share_a_subject_but_not_a_key():
    (one,), (other,) = facts(MISTAKE, session="one"), facts(MISTAKE, session="other")
    assert one.subject == other.subject
    assert one.key != other.key


def test_a_repos_lesson_never_becomes_global_for_want_of_a_repo():
    assert not facts(ran("make test"), failed("yarn", "yarn: command not found"), repo=None)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(TURNS, max_size=5))
def test_any_conversation_gives_valid_facts_with_verbatim_quotes(turns):
    turns = [ran("make test"), *turns]
    for fact in facts(*turns):
        assert msgspec.json.decode(msgspec.json.encode(fact), type=FactStated) == fact
        for evidence in fact.evidence:
            turn = turns[int(evidence.ref.removeprefix("turn-"))]
            sources = [getattr(turn, field, "") for field in ("text", "target", "output")]
            assert any(evidence.quote in source for source in sources)
