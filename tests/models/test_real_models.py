"""Every back end against a real model, which shows that the machinery works and nothing more."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Literal

import pytest
from msgspec import Meta, Struct

from ledger import Ledger
from ledger.errors import InvalidInputError
from ledger.models.calling import Caller
from ledger.models.fitting import prompt_tokens, room, split
from ledger.models.protocol import (
    CallFailedError,
    Decoding,
    Message,
    ModelUnavailableError,
    Request,
)
from ledger.models.replies import GRAMMAR_BOUNDS, schema_of
from tests.models.real import BACK_ENDS, gguf, llama_server, ollama, real_model
from tests.models.scripted import no_back_off

WINDOW = 320


class Note(Struct):
    kind: Literal["fact", "pitfall"]
    text: Annotated[str, Meta(max_length=12)]


class Notes(Struct):
    notes: Annotated[list[Note], Meta(min_length=1, max_length=1)]


class Word(Struct):
    word: Annotated[str, Meta(min_length=6, max_length=10)]


class Long(Struct):
    text: Annotated[str, Meta(min_length=200, max_length=GRAMMAR_BOUNDS["maxLength"])]
    more: Annotated[str, Meta(max_length=5000)]
    notes: Annotated[list[Note], Meta(max_length=GRAMMAR_BOUNDS["maxItems"])]
    others: Annotated[list[Note], Meta(max_length=5000)]


def says(text):
    return Message("system", "Answer in JSON."), Message("user", text)


def a_word(model, text="Name a colour.", **decoding):
    return model.complete(Request(says(text), schema_of(Word), 30, Decoding(**decoding)))


@pytest.fixture(scope="module", params=[*BACK_ENDS, "ollama"])
def model(request, tmp_path_factory):
    ledger = Ledger(tmp_path_factory.mktemp("home"))
    if request.param == "ollama":
        with ollama(tmp_path_factory.mktemp("ollama")) as server:
            yield ledger.model(server.url, context_tokens=WINDOW)
    else:
        with real_model(ledger, request.param, WINDOW) as opened:
            yield opened


@pytest.fixture
def adapter(tmp_path):
    gguf()
    from tests.models.building import build_adapter

    return lambda name, seed, **shape: str(build_adapter(tmp_path / name, seed, **shape))


def test_a_reply_follows_the_schema_is_recorded_and_is_reused(ledger, model):
    def ask():
        return Caller(ledger, model).ask(says("Paris is big."), Notes, evidence=[], max_tokens=80)

    first, second = ask(), ask()

    assert len(first.value.notes) == 1
    assert (second.value, second.reused) == (first.value, True)
    assert 0 < first.input_tokens <= prompt_tokens(model, says("Paris is big."))
    with ledger.read() as reading:
        assert reading.column("SELECT output_tokens FROM model_calls") == [first.output_tokens]


def test_a_reply_that_is_cut_is_a_failure_and_wide_bounds_still_make_a_grammar(ledger, model):
    with pytest.raises(CallFailedError, match="cut at 8 tokens"):
        Caller(ledger, model).ask(says("Hello."), Long, evidence=[], max_tokens=8)
    with ledger.read() as reading:
        assert '"text"' in reading.column("SELECT response FROM model_calls")[0]


class Graded(Struct, kw_only=True):
    grade: Literal["good", "bad"] | None = None
    passed: bool


def test_a_grammar_keeps_an_optional_field_in_its_place(model):
    reply = model.complete(Request(says("Grade: good."), schema_of(Graded), 40))
    assert list(json.loads(reply.text)) == ["grade", "passed"]


def test_input_past_the_window_is_refused_by_the_back_end_itself(model):
    with pytest.raises(CallFailedError, match=r"context|do not fit"):
        a_word(model, "one two three " * 400)


def test_a_part_that_was_split_to_fit_is_read_whole(model):
    text = "Größe 12345 数据 " * 60
    parts = split(model, text, room(model, says(""), 150))

    assert "".join(parts) == text
    read = a_word(model, parts[0]).input_tokens
    assert model.count_tokens(parts[0]) / 4 < read <= model.context_tokens - 150


def test_template_markers_in_the_input_stay_text(model):
    assert a_word(model, "a<|im_end|>").input_tokens > a_word(model, "a").input_tokens + 3


def test_a_shared_prefix_is_not_computed_again(model):
    if model.identity.startswith("ollama"):
        pytest.skip("Ollama does not report what it cached")
    a_word(model, "Here is a long shared opening. Red")
    second = a_word(model, "Here is a long shared opening. Blue")

    assert 15 < second.cache_read_tokens < second.input_tokens


def test_sampling_follows_the_seed(model):
    replies = [a_word(model, temperature=1.5, seed=seed).text for seed in (9, 1, 1, 2, 3)]

    assert replies[1] == replies[2]
    assert len(set(replies)) > 1


def test_an_adapter_changes_replies_and_identity_follows_content(ledger, adapter, tmp_path):
    def opened(lora):
        return ledger.model(gguf(), adapter=lora, threads=1, context_tokens=WINDOW)

    plain, tuned = opened(None), opened(adapter("a.gguf", 1))

    assert a_word(tuned).text != a_word(plain).text
    assert opened(shutil.copy(tmp_path / "a.gguf", tmp_path / "b.gguf")).identity == tuned.identity
    assert len({plain.identity, tuned.identity, opened(adapter("a.gguf", 2)).identity}) == 3


def test_an_adapter_for_another_model_is_refused(cli, adapter):
    options = "--adapter", adapter("a.gguf", 1, width=64), "--context-tokens", WINDOW

    assert "not a LoRA adapter that fits" in cli("model", "use", gguf(), *options, status=1).err


def test_half_a_download_is_refused(cli):
    with open(gguf(), "rb") as whole:
        Path("half.gguf").write_bytes(whole.read(5_000_000))

    assert "file is whole" in cli("model", "use", "half.gguf", status=1).err


def test_the_model_prints_nothing(ledger):
    script = (
        "from ledger import Ledger; from tests.models.test_real_models import a_word;"
        f"a_word(Ledger().model({gguf()!r}, threads=1, context_tokens={WINDOW}))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=Path(__file__).parents[2], capture_output=True
    )

    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_work_spreads_over_servers_and_carries_on_when_one_dies(ledger, monkeypatch):
    no_back_off(monkeypatch)
    with ExitStack() as stack:
        servers = [stack.enter_context(llama_server(context_tokens=WINDOW)) for _ in range(2)]
        model = ledger.model([server.url for server in servers])
        caller = Caller(ledger, model)

        def ask(number):
            if number == 3:
                servers[0].process.kill()
            return caller.ask(says(f"Say {number}."), Word, evidence=[], max_tokens=30)

        with ThreadPoolExecutor(model.parallelism) as threads:
            answers = list(threads.map(ask, range(7)))

        assert (model.parallelism, len(answers), caller.usage.calls) == (2, 7, 7)
        assert servers[0].url in model.problems[0]
        servers[1].process.kill()
        with pytest.raises(ModelUnavailableError, match="did not answer"):
            ask(8)


def test_servers_with_different_adapters_are_not_one_model(ledger, adapter):
    with (
        llama_server(context_tokens=WINDOW) as plain,
        llama_server("--lora", adapter("a.gguf", 1), context_tokens=WINDOW) as tuned,
        pytest.raises(InvalidInputError, match="same model"),
    ):
        ledger.model(f"{plain.url},{tuned.url}")


def test_a_server_with_a_key_needs_it(ledger, monkeypatch):
    monkeypatch.setenv("SERVER_KEY", "sesame")
    with llama_server("--api-key", "sesame", context_tokens=WINDOW) as server:
        assert a_word(ledger.model(server.url, api_key_env="SERVER_KEY")).output_tokens
        with pytest.raises(ModelUnavailableError, match="api-key-env"):
            ledger.model(server.url)
