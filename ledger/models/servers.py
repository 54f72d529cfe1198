"""The three kinds of server: llama-server, Ollama, and any other that speaks OpenAI's API."""

from hashlib import sha256
from pathlib import PureWindowsPath
from typing import Annotated, Any
from urllib.parse import urlencode

import msgspec
from msgspec import Meta, Struct

from ledger.models.endpoint import Endpoint, NoSuchPathError, UnsupportedParameterError
from ledger.models.markers import as_text, chat
from ledger.models.protocol import Completion, ModelUnavailableError, Request
from ledger.models.settings import Settings

ASSUMED_CONTEXT_TOKENS = 8192
OLLAMA_CONTEXT_TOKENS = 16_384
"""Larger than in process, because input that is measured in bytes fills little of it."""

_STAND_INS = {"max_tokens": "max_completion_tokens", "temperature": None, "seed": None}
"""What a reasoning model may refuse, and the parameter to send in its place."""

Tokens = Annotated[int, Meta(ge=0, le=2**31)]


class _Listed(Struct):
    id: str
    owned_by: str | None = None
    meta: dict[str, Any] | None = None
    max_model_len: Tokens | None = None
    context_length: Tokens | None = None


class _Listing(Struct):
    data: list[_Listed] | None = None


class _Said(Struct):
    content: str | None = None


class _Choice(Struct):
    message: _Said
    finish_reason: str | None = None


class _Details(Struct):
    cached_tokens: Tokens | None = None


class _Usage(Struct):
    prompt_tokens: Tokens
    completion_tokens: Tokens
    prompt_tokens_details: _Details | None = None


class _Reply(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]
    usage: _Usage | None = None


class Server:
    """Any OpenAI-compatible server. It has no tokenizer, and is known by its model's name."""

    options: dict[str, object] = {}

    def __init__(self, endpoint: Endpoint, listed: _Listed, settings: Settings) -> None:
        self.endpoint = endpoint
        self.name = self.served = listed.id
        self.identity = f"served:{listed.id}"
        self.slots = settings.parallelism or 1
        reported = listed.max_model_len or listed.context_length
        self.context_tokens = _least(settings.context_tokens, reported) or ASSUMED_CONTEXT_TOKENS
        self._refused: set[str] = set()

    def count_tokens(self, text: str) -> int:
        """No token is shorter than a byte."""
        return len(as_text(text).encode())

    def complete(self, request: Request) -> Completion:
        schema = {"name": "reply", "schema": request.schema}
        body = self.options | {
            "model": self.served,
            "messages": chat(request),
            "response_format": {"type": "json_schema", "json_schema": schema},
            "max_tokens": request.max_tokens,
            "temperature": request.decoding.temperature,
            "seed": request.decoding.seed,
        }
        reply = self._chat(body)
        text = reply.choices[0].message.content or ""
        usage = reply.usage or _Usage(  # A token budget must hold even so.
            sum(self.count_tokens(message.content) for message in request.messages),
            min(self.count_tokens(text), request.max_tokens),
        )
        cached = (usage.prompt_tokens_details or _Details()).cached_tokens or 0
        cut = reply.choices[0].finish_reason in ("length", "content_filter")
        return Completion(text, usage.prompt_tokens, usage.completion_tokens, cached, cut)

    def _chat(self, body: dict[str, object]) -> _Reply:
        """Some servers ignore the newer name of the limit, so it is sent only when asked for."""
        while True:
            names = {name: _STAND_INS[name] if name in self._refused else name for name in body}
            sent = {new: body[name] for name, new in names.items() if new}
            try:
                url = f"{self.endpoint.api}/chat/completions"
                return self.endpoint.call(url, _Reply, sent, slow=True)
            except UnsupportedParameterError as error:
                if error.parameter not in sent.keys() & _STAND_INS.keys():
                    raise
                self._refused.add(error.parameter)


class _Slot(Struct):
    n_ctx: Tokens


class _Properties(Struct):
    default_generation_settings: _Slot
    total_slots: Tokens = 1
    chat_template: str = ""


class _Adapter(Struct):
    path: str
    scale: float


class _Tokenized(Struct):
    tokens: list[int]


class LlamaServer(Server):
    """It reports no digest of its weights: their file name, shape and size stand in for one."""

    options = {"cache_prompt": True, "chat_template_kwargs": {"enable_thinking": False}}

    def __init__(
        self, endpoint: Endpoint, listed: _Listed, settings: Settings, properties: _Properties
    ) -> None:
        super().__init__(endpoint, listed, settings)
        loaded = endpoint.offered(f"{endpoint.root}/lora-adapters", list[_Adapter]) or []
        adapters = [(_file_name(each.path), each.scale) for each in loaded if each.scale]
        shape = [(listed.meta or {}).get(fact) for fact in ("n_params", "n_vocab", "size")]
        facts = msgspec.json.encode((shape, adapters, properties.chat_template))
        self.name = " + ".join([_file_name(listed.id), *(name for name, _ in adapters)])
        self.identity = f"llama-server:{_file_name(listed.id)}:{sha256(facts).hexdigest()[:16]}"
        self.slots = settings.parallelism or properties.total_slots or 1
        window = properties.default_generation_settings.n_ctx
        self.context_tokens = _least(settings.context_tokens, window) or self.context_tokens

    def count_tokens(self, text: str) -> int:
        body = {"model": self.served, "content": as_text(text)}
        return len(self.endpoint.call(f"{self.endpoint.root}/tokenize", _Tokenized, body).tokens)


class _Tag(Struct):
    name: str
    digest: str
    remote_host: str = ""


class _Tags(Struct):
    models: list[_Tag]


class _Shown(Struct):
    model_info: dict[str, Any] = {}


class _OllamaReply(Struct):
    message: _Said
    done_reason: str = ""
    prompt_eval_count: Tokens = 0
    eval_count: Tokens = 0


class Ollama(Server):
    """Its OpenAI path cannot set the window and drops what overflows, so its own API is used."""

    def __init__(self, endpoint: Endpoint, listed: _Listed, settings: Settings, tag: _Tag) -> None:
        super().__init__(endpoint, listed, settings)
        if tag.remote_host and not endpoint.wanted:
            raise ModelUnavailableError(
                f"{endpoint.root} would pass requests for {tag.name} on to {tag.remote_host}.",
                f"If you want that, name the model: {endpoint.root}#{tag.name}",
            )
        facts = endpoint.call(f"{endpoint.root}/api/show", _Shown, {"model": tag.name}).model_info
        trained = facts.get(f"{facts.get('general.architecture')}.context_length")
        self.identity = f"ollama:{tag.digest[:24]}"
        self.context_tokens = _least(settings.context_tokens or OLLAMA_CONTEXT_TOKENS, trained)

    def complete(self, request: Request) -> Completion:
        body = dict.fromkeys(("stream", "think", "truncate", "shift"), False) | {
            "model": self.served,
            "messages": chat(request),
            "format": request.schema,
            "options": {
                "num_ctx": self.context_tokens,
                "num_predict": request.max_tokens,
                "temperature": request.decoding.temperature,
                "seed": request.decoding.seed,
            },
        }
        reply = self.endpoint.call(f"{self.endpoint.root}/api/chat", _OllamaReply, body, slow=True)
        text, cut = reply.message.content or "", reply.done_reason != "stop"
        return Completion(text, reply.prompt_eval_count, reply.eval_count, cut=cut)


def connect(endpoint: Endpoint, settings: Settings) -> Server:
    """Ask an address what it serves, and how."""
    listed = _chosen(endpoint)
    query = urlencode({"model": listed.id})
    # llama-server lists its models to anyone, so this is where a missing key shows.
    ask = endpoint.call if listed.owned_by == "llamacpp" else endpoint.offered
    if properties := ask(f"{endpoint.root}/props?{query}", _Properties):
        return LlamaServer(endpoint, listed, settings, properties)
    for tag in (endpoint.offered(f"{endpoint.root}/api/tags", _Tags) or _Tags([])).models:
        if tag.name == listed.id:
            return Ollama(endpoint, listed, settings, tag)
    return Server(endpoint, listed, settings)


def _chosen(endpoint: Endpoint) -> _Listed:
    wanted = endpoint.wanted
    try:
        models = endpoint.call(f"{endpoint.api}/models", _Listing).data or []
    except NoSuchPathError as error:
        if wanted:
            return _Listed(wanted)
        hint = f"Check the URL. If the server lists no models, name one: {endpoint.root}#NAME"
        raise ModelUnavailableError(error.message, hint) from error
    matching = [each for each in models if not wanted or each.id in (wanted, f"{wanted}:latest")]
    if len(matching) == 1:
        return matching[0]
    names = ", ".join(sorted(each.id for each in models)[:20]) or "no model"
    raise ModelUnavailableError(
        f"{endpoint.root} serves {names}{f', and not {wanted}' if wanted else ''}.",
        f"Name one after the URL: {endpoint.root}#{models[0].id}" if models else "Load one.",
    )


def _least(*sizes: int | None) -> int:
    return min(filter(None, sizes), default=0)


def _file_name(path: str) -> str:
    return PureWindowsPath(path).name.removesuffix(".gguf")  # It splits at either kind of slash.
