"""The counts that were established for the public samples, independently of these readers."""

import pytest

from ledger.schemas.conversations import TokensUsed
from tests.shared_data import DATA, needs_shared_data
from tests.sources.reading import Reading

pytestmark = needs_shared_data


def reading(pattern):
    return Reading(*sorted((DATA / "formats").glob(pattern)))


@pytest.mark.parametrize(
    ("pattern", "user", "delegator", "replies_with_text", "calls", "failed"),
    [
        ("claude-code/614b8d50-*", 1, 0, 3, 13, 2),
        ("claude-code/d1423492-*", 1, 0, 11, 23, 0),
        ("claude-code/0a1b2c3d-*", 1, 1, 2, 2, 0),
        ("codex/rollout-2026-05-13*", 1, 0, 7, 18, 0),
        ("codex/rollout-2026-06-17*", 0, 1, 1, 4, 0),
        ("hermes/export-*", 5, 0, 5, 1, 0),
        ("hermes/session_*", 1, 0, 2, 1, 0),
        ("hermes/generated-v22", 4, 1, 5, 2, 1),
        ("hermes/generated-v11", 2, 0, 2, 1, 0),
        ("chatgpt/librechat-export", 5, 0, 5, 4, 0),
        ("chatgpt/librechat-tree", 3, 0, 3, 0, 0),
        ("chatgpt/librechat-citations", 0, 0, 1, 0, 0),
        ("claude-ai/artifacts", 10, 0, 10, 0, 0),
        ("claude-ai/example", 1, 0, 1, 0, 0),
    ],
)
def test_turns_are_counted_right(pattern, user, delegator, replies_with_text, calls, failed):
    found = reading(pattern)
    roles = [found.roles[role] for role in ("user", "delegator", "assistant")]
    assert roles == [user, delegator, replies_with_text]
    assert (len(found.calls), sum(c.outcome == "failed" for c in found.calls)) == (calls, failed)
    assert found.problems == []


@pytest.mark.parametrize(("name", "replies", "tokens"), [("614b", 12, 1959), ("d142", 20, 3653)])
def test_claude_code_output_tokens(name, replies, tokens):
    usage = reading(f"claude-code/{name}*").of(TokensUsed)
    assert (len(usage), sum(used.output_tokens for used in usage)) == (replies, tokens)


@pytest.mark.parametrize(("day", "tokens"), [("05-13", 304_756), ("06-17", 58_274)])
def test_codex_total_tokens(day, tokens):
    (used,) = reading(f"codex/rollout-2026-{day}*").of(TokensUsed)
    assert used.input_tokens + used.cache_read_tokens + used.output_tokens == tokens


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_every_record_type_is_read_without_a_problem(agent):
    found = reading(f"{agent}/record-type-catalogue.jsonl")
    assert found.messages
    # A catalogue has one record of each type, so its results need not answer its calls.
    assert [p for p in found.problems if "a result with no call" not in p.reason] == []
