from functools import cache
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from ledger.text.similarity import Matcher


@cache
def longest_common(one, other):
    if not (one and other):
        return 0
    if one[0] == other[0]:
        return 1 + longest_common(one[1:], other[1:])
    return max(longest_common(one[1:], other), longest_common(one, other[1:]))


@given(st.text("abcd", max_size=40), st.text("abcd", max_size=40))
def test_what_is_matched_is_a_longest_common_subsequence(one, other):
    pairs, length = Matcher(one).pairs(other), longest_common(one, other)
    assert len(pairs) == length
    assert all(one[own] == other[theirs] for own, theirs in pairs)
    assert all(a < c and b < d for (a, b), (c, d) in pairwise(pairs))
    expected = 2 * length / len(one + other) if one or other else 1
    assert Matcher(one).similarity(other) == expected
