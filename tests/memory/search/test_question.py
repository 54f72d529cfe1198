import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.errors import InvalidInputError
from ledger.schemas.observations import ObservationRecorded

CASES = [
    ("Call getUserID first.", "getUserID", ["getUserID"]),
    ("Call getUserID first.", "getuserid", ["getUserID"]),
    ("Call getUserID first.", "user id", ["UserID"]),
    ("Call getUserID first.", "get_user_id", ["getUserID"]),
    ("Set max_retry_count higher.", "maxRetryCount", ["max", "retry", "count"]),
    ("The HTTPServer hangs.", "server", ["Server"]),
    ("It is on GitHub.", "github", ["GitHub"]),
    ("See src/auth/tokens.py:41.", "auth/tokens.py", ["auth", "tokens", "py"]),
    ("connect ECONNREFUSED (-111)", "econnrefused (-111)", ["ECONNREFUSED", "111"]),
    ("Meet at the café.", "CAFE", ["café"]),
    ("Her re\u0301sume\u0301 came.", "résumé", ["résumé"]),
    ("A naive parser.", "naïve", ["naive"]),
    ("Ошибка сборки", "ошибка", ["Ошибка"]),
    ("我们修复了数据库连接的问题", "数据库", ["数据库"]),
    ("那只猫很大", "猫", ["猫"]),
    ("明日は東京でデプロイします", "デプロイ", ["デプロイ"]),
    ("使用Redis缓存", "redis", ["Redis"]),
    ("We bought two licences.", "buy licence", ["bought", "licences"]),
    ("To be or not to be", "not to be", ["To", "be", "not", "to", "be"]),
]


def test_every_way_of_writing_a_word_is_found_and_highlighted(ledger):
    ledger.log.append([ObservationRecorded(text) for text in {case[0] for case in CASES}])
    for text, query, marked in CASES:
        hit = ledger.search(query)[0]
        assert (hit.text, [hit.excerpt[a:b] for a, b in hit.highlights]) == (text, marked), query


def test_a_quoted_phrase_must_occur(ledger, found):
    ledger.log.append([ObservationRecorded(t) for t in ("The pool is full.", "A full pool.")])
    assert len(found("full pool")) == 2
    assert found('"full pool"') == found("“full pool” is") == ["A full pool."]


def test_a_query_is_never_syntax(ledger, found):
    ledger.append("Deploy on Friday.")
    for query in ("NOT deploy", "-deploy", "kind:fact deploy", "deploy AND x", '("deploy*^'):
        assert found(query) == ["Deploy on Friday."]
    assert found("*") == []

    @settings(max_examples=150)
    @given(st.text(st.characters(codec=None) | st.sampled_from('"?2026 -May')))
    def any_text_is_a_query(text):
        assert found(f"deploy {text}") in ([], ["Deploy on Friday."])

    any_text_is_a_query()


@pytest.mark.parametrize(
    "options",
    [{"text": " "}, {"text": "x" * 200_000}, {"text": f'"{"a " * 2_000}"'}, {"limit": 0}],
)
def test_a_senseless_search_is_refused(ledger, options):
    with pytest.raises(InvalidInputError):
        ledger.search(**{"text": "deploy"} | options)


def test_an_excerpt_shows_the_match_in_a_long_text(ledger):
    ledger.append("Nothing here. " * 200 + "The quota ran out. " + "Nor here. " * 200)
    [hit] = ledger.search("quota")
    assert len(hit.excerpt) < 250
    assert [hit.excerpt[a:b] for a, b in hit.highlights] == ["quota"]


def test_a_question_finds_the_answer_that_shares_none_of_its_words(chat, found):
    chat("Ada: Which queue should we use?", "Bo: NATS, since it needs no broker cluster.")
    assert found("What queue did Bo pick?")[0].startswith("NATS")
    assert found("queue") == ["Which queue should we use?"]


def test_a_named_day_counts(chat, found):
    for day in (2, 14, 27):
        chat(f"Ada: I released build {day + 100}.", day=day)
    for date in ("14 March 2026", "March 14th, 2026", "2026-03-14"):
        assert found(f"What was released on {date}?")[0] == "I released build 114."


def test_a_path_as_typed_outranks_its_scattered_words(ledger, found):
    texts = ["Open src/auth/tokens.py and read it to the end.", "py tokens src auth"]
    ledger.log.append([ObservationRecorded(text) for text in texts])
    assert found("src/auth/tokens.py") == texts
