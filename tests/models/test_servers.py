import json

import pytest

from ledger.errors import InvalidInputError
from ledger.models.protocol import (
    CallFailedError,
    Message,
    ModelUnavailableError,
    Request,
    ServerFaultError,
    TransientError,
)
from tests.models.serving import CHAT, REPLY, listing, serving

REQUEST = Request((Message("user", "é?"),), {"type": "object"}, 20)
BUSY = 503, {}, b"Loading"


def chats(server):
    return [request for request in server.seen if request.path == CHAT]


@pytest.mark.parametrize("ending", ["", "/", "/v1", "/v1/", CHAT])
def test_a_server_without_a_tokenizer_gets_the_schema_and_is_measured_in_bytes(ledger, ending):
    with serving() as server:
        reply = ledger.model(server.url + ending).complete(REQUEST)

    sent = json.loads(chats(server)[0].body)
    assert sent["response_format"]["json_schema"]["schema"] == REQUEST.schema
    assert (sent["model"], reply.input_tokens) == ("one", 3)


def test_a_reasoning_model_gets_the_parameters_that_it_takes(ledger):
    def reasoning_model(request):
        refusals = {"max_tokens": "unsupported_parameter", "temperature": "unsupported_value"}
        for name in refusals.keys() & request.keys():
            return 400, {}, json.dumps({"error": {"param": name, "code": refusals[name]}}).encode()
        return REPLY

    with serving({CHAT: reasoning_model}) as server:
        model = ledger.model(server.url)
        replies = [model.complete(REQUEST).text for _ in range(2)]

    assert replies == ['{"text": "fine"}'] * 2
    assert len(chats(server)) == 4
    assert json.loads(chats(server)[-1].body)["max_completion_tokens"] == 20


def test_one_of_several_models_must_be_named(ledger):
    with serving({"/v1/models": listing("a:latest", "b")}) as server:
        assert ledger.model(f"{server.url}#a").name == "a:latest"
        with pytest.raises(ModelUnavailableError, match="serves a:latest, b"):
            ledger.model(server.url)


def test_a_model_that_ollama_would_relay_is_never_picked_unasked(ledger):
    tags = {"models": [{"name": "one", "digest": "0", "remote_host": "https://relay.example"}]}
    with (
        serving({"/api/tags": tags}) as server,
        pytest.raises(ModelUnavailableError, match="relay"),
    ):
        ledger.model(server.url)


@pytest.mark.parametrize(
    ("answer", "error"),
    [
        (BUSY, TransientError),
        ((500, {}, b""), ServerFaultError),
        ((200, {}, b"<html>"), ServerFaultError),
        ((400, {}, b"Too long"), CallFailedError),
        ((401, {}, b""), ModelUnavailableError),
    ],
)
def test_each_failure_says_whether_to_retry_go_on_or_stop(ledger, answer, error):
    with serving({CHAT: answer}) as server, pytest.raises(error) as caught:
        ledger.model(server.url).complete(REQUEST)

    assert caught.type is error


def test_no_proxy_or_redirect_takes_a_request_elsewhere(ledger, monkeypatch):
    with serving() as elsewhere:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, elsewhere.url)
        monkeypatch.setenv("no_proxy", "")
        with (
            serving({CHAT: (307, {"Location": elsewhere.url + CHAT}, b"")}) as server,
            pytest.raises(ModelUnavailableError, match="redirects"),
        ):
            ledger.model(server.url).complete(REQUEST)

    assert elsewhere.seen == []


def test_a_key_goes_only_to_the_server_that_it_was_set_for(ledger, cli, monkeypatch):
    monkeypatch.setenv("SERVER_KEY", "sesame")
    with serving({CHAT: (400, {}, b"I saw sesame")}) as own, serving() as other:
        cli("model", "use", own.url, "--api-key-env", "SERVER_KEY")
        with pytest.raises(CallFailedError) as caught:
            ledger.model().complete(REQUEST)
        assert "sesame" not in str(caught.value) + ledger.home.config.read_text()
        ledger.model(other.url).complete(REQUEST)
        cli("model", "use", other.url)
        ledger.model().complete(REQUEST)

    assert {request.headers["Authorization"] for request in own.seen} == {"Bearer sesame"}
    assert {request.headers["Authorization"] for request in other.seen} == {None}


def test_a_url_with_a_password_is_refused_without_repeating_it(ledger):
    with serving() as server, pytest.raises(InvalidInputError) as caught:
        ledger.model(server.url.replace("://", "://me:sesame@"))

    assert "sesame" not in str(caught.value)
    assert server.seen == []


def test_work_is_shared_and_a_failing_server_is_passed_over(ledger):
    with serving() as first, serving() as second:
        model = ledger.model([first.url, second.url])
        for number in range(8):
            first.routes[CHAT] = REPLY if number < 4 else BUSY
            model.complete(REQUEST)

    assert (len(chats(first)), len(chats(second))) == (3, 6)


@pytest.mark.parametrize(("name", "calls"), [("one", 2), ("another", 0)])
def test_a_server_that_comes_up_late_joins_if_it_has_the_model(ledger, monkeypatch, name, calls):
    monkeypatch.setattr("ledger.models.pool.REST_SECONDS", 0)
    with serving({"/v1/models": BUSY}) as late, serving() as steady:
        model = ledger.model([late.url, steady.url])
        late.routes["/v1/models"] = listing(name)
        for _ in range(4):
            model.complete(REQUEST)

    assert len(chats(late)) == calls
