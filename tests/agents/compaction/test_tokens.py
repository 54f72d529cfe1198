import base64
import json
import random

import pytest

from ledger.agents.compaction.turns import message_tokens
from ledger.text.tokens import estimate
from tests.agents.compaction.chats import Chat, source
from tests.models.real import real_model

NOISE = random.Random(0).randbytes(300)
ORDERS = [{"id": n * 7919, "paid": n % 3 == 0, "sku": f"mug-{n}"} for n in range(12)]

# Each with the highest count of SmolLM2's, Mistral 7B's, Tekken, cl100k and o200k.
SAMPLES = {
    "english": (
        "The refund is rounded twice, so a cent goes missing in one order of ten. " * 5,
        86,
    ),
    "code": (source("refund"), 430),
    "json": (json.dumps(ORDERS, separators=(",", ":")), 251),
    "base64": (base64.b64encode(NOISE).decode(), 321),
    "hex": (NOISE.hex(), 553),
    "filler": ("lorem ipsum dolor sit amet " * 20, 202),
    "latin": ("Pecunia bis numeratur, itaque nummus unus decimo quoque die deest. " * 5, 111),
    "german": ("Die Erstattung wird zweimal gerundet, deshalb fehlt manchmal ein Cent. " * 5, 136),
    "finnish": ("Hyvitys pyöristetään kahdesti, joten tilauksesta puuttuu sentti. " * 5, 141),
    "polish": ("Zwrot jest zaokrąglany dwukrotnie, więc w zamówieniu brakuje grosza. " * 5, 181),
    "russian": ("Исправьте округление возвратов и не трогайте открытый интерфейс. " * 5, 256),
    "japanese": ("返金の丸め処理を修正してください。公開の関数は変更しないでください。" * 5, 290),
    "chinese": ("请修复退款金额的四舍五入问题, 不要修改公开接口。" * 5, 220),
    "korean": ("환불 금액의 반올림을 고치고 공개 함수는 바꾸지 마세요. " * 5, 341),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_the_estimate_is_high_but_not_by_much(name):
    text, tokens = SAMPLES[name]
    assert tokens <= estimate(text) <= tokens * 1.6


def test_a_real_tokenizer_counts_no_more_than_the_estimate(ledger):
    with real_model(ledger, "llama-server") as model:
        assert [t for t, _ in SAMPLES.values() if model.count_tokens(t) > estimate(t)] == []


def test_short_words_count_a_token_each():
    assert estimate("it is on us " * 100) >= 400


def test_a_calls_arguments_are_not_counted_as_escaped_twice():
    quoted, plain = (Chat().call("write", "", text=text)[-2] for text in ('"' * 50, "a" * 100))
    assert message_tokens(quoted, len) == message_tokens(plain, len) > 100
