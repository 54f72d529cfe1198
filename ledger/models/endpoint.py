"""HTTP to one address that the user gave, and to nowhere else."""

import os
from contextlib import suppress
from typing import Literal, TypeVar

import httpx
import msgspec

from ledger.errors import InvalidInputError
from ledger.models.protocol import (
    CallFailedError,
    ModelUnavailableError,
    ServerFaultError,
    TransientError,
)
from ledger.models.settings import Settings
from ledger.sources.http import TooLargeError, fetch, new_client

T = TypeVar("T")

CONNECT_SECONDS = 5
QUERY_SECONDS = 30
MAX_RESPONSE_BYTES = 32 << 20
QUOTED_CHARACTERS = 300
_BUSY = (408, 429, 502, 503, 504)


class NoSuchPathError(ModelUnavailableError):
    """The server does not offer that part of the API."""


class UnsupportedParameterError(CallFailedError):
    """The model does not take this `parameter` of the request, or not with that value."""

    parameter = ""


class _Complaint(msgspec.Struct):
    code: Literal["unsupported_parameter", "unsupported_value"]
    param: str


class _Unsupported(msgspec.Struct):
    error: _Complaint


def _parse_url(place: str) -> httpx.URL:
    try:
        url = httpx.URL(place)
    except httpx.InvalidURL as error:
        raise InvalidInputError(f"The model's URL is not valid: {error}.") from error
    if url.userinfo or url.query:
        raise InvalidInputError(
            f"The URL for {url.host} has a password or a query, which could hold a secret.",
            "Put the key in an environment variable, and name that with --api-key-env.",
        )
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise InvalidInputError(f"{place} is not an HTTP address.", "Write http://HOST:PORT.")
    return url


class Endpoint:
    """`api` is the base of the OpenAI paths, `root` that of the server's own.

    `wanted` is the model named after a `#` in the URL.
    """

    def __init__(self, place: str, settings: Settings) -> None:
        url = _parse_url(place)
        path = url.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        self.api = str(url.copy_with(path=path, fragment=None))
        self.root = self.api.removesuffix("/v1")
        self.wanted = url.fragment
        self._patience = settings.timeout_seconds
        self._key = _api_key(settings.api_key_env)
        self._client = new_client(
            {"Authorization": f"Bearer {self._key}"} if self._key else {},
            # A server may close an idle connection just as we use it, which looks like its death.
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
        )

    def call(self, url: str, kind: type[T], body: object = None, *, slow: bool = False) -> T:
        """GET, or POST if there is a `body`. Only what is `slow` may take the whole timeout."""
        seconds = self._patience if slow else min(QUERY_SECONDS, self._patience)
        timeout = httpx.Timeout(seconds, connect=CONNECT_SECONDS)
        method = "GET" if body is None else "POST"
        try:
            response = fetch(
                self._client, method, url, MAX_RESPONSE_BYTES, json=body, timeout=timeout
            )
        except TooLargeError as error:
            raise CallFailedError(str(error)) from None
        except httpx.RequestError as error:
            raise TransientError(
                f"{self.root} did not answer: {str(error).rstrip('.') or type(error).__name__}.",
                "Check that the server is running.",
            ) from error
        if not response.is_success:
            raise self._refusal(response, response.content.decode(errors="replace"))
        try:
            return msgspec.json.decode(response.content, type=kind)
        except (ValueError, RecursionError) as error:
            raise ServerFaultError(f"{url} did not answer as a model server: {error}.") from error

    def offered(self, url: str, kind: type[T]) -> T | None:
        """The answer at a path that only some servers have."""
        try:
            return self.call(url, kind)
        except (ModelUnavailableError, CallFailedError) as error:
            if type(error) is TransientError:
                raise
            return None

    def _refusal(self, response: httpx.Response, text: str) -> Exception:
        status = response.status_code
        said = " ".join((text.replace(self._key, "[key]") if self._key else text).split())
        problem = f"{response.url} answered {status}: {said[:QUOTED_CHARACTERS] or 'no reason'}."
        if 300 <= status < 400:
            return ModelUnavailableError(
                f"{response.url} redirects elsewhere, and redirects are not followed.",
                "Give the address that serves the model.",
            )
        if status in (401, 403):
            hint = "Put its key in an environment variable, and name that with --api-key-env."
            return ModelUnavailableError(problem, hint)
        if status in (404, 405, 501):
            return NoSuchPathError(problem, "Check the URL and the model's name.")
        if status in _BUSY:
            return TransientError(problem, "Try again when the server is ready.")
        with suppress(ValueError, RecursionError):
            unsupported = UnsupportedParameterError(problem)
            unsupported.parameter = msgspec.json.decode(text, type=_Unsupported).error.param
            return unsupported
        return ServerFaultError(problem) if status >= 500 else CallFailedError(problem)


def _api_key(variable: str | None) -> str:
    key = os.environ.get(variable, "").strip() if variable else ""
    if variable and not (key and key.isascii() and key.isprintable()):
        # The name is left out, in case it is a key that was pasted in its place.
        raise ModelUnavailableError(
            "The environment variable that api_key_env names holds no usable key.", "Set it."
        )
    return key
