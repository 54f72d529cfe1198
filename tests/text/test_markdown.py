import pytest

from ledger.text.markdown import replace_code_blocks


@pytest.mark.parametrize(
    ("text", "prose"),
    [
        ("a\n```sh\nb\n```\nc", "a\nCODE\nc"),
        ("a\r\n~~~\r\nb\r\n~~~ \r\nc", "a\r\nCODE\r\nc"),
        ("- a\n     ```\n     b\n     ```", "- a\nCODE"),
        ("````md\n```\nb\n```\n````\nc", "CODE\nc"),
        ("~~~\n```\n~~~\nc\n```\nd\n```", "CODE\nc\nCODE"),
    ],
)
def test_a_block_ends_at_a_fence_of_its_own_kind_and_length(text, prose):
    assert replace_code_blocks(text, "CODE") == prose


@pytest.mark.parametrize("text", ["```a``` b\nc\n```", "```\nnever closed", "```sh\n```sh"])
def test_what_opens_or_closes_no_block_is_left_alone(text):
    assert replace_code_blocks(text) == text
