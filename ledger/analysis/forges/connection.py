"""HTTP to one forge's API, and to no other origin."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Self, TypeVar

import httpx
import msgspec

from ledger.analysis.forges.addresses import GITHUB, Address, origin, token_hint
from ledger.errors import LedgerError
from ledger.sources.http import TooLargeError, fetch, new_client
from ledger.text.formats import one_line

T = TypeVar("T")

TIMEOUT = httpx.Timeout(60, connect=10)
MAX_RESPONSE_BYTES = 64 << 20
MAX_PAGES = 5000
MAX_WAIT_SECONDS = 150
UNSTATED_WAIT_SECONDS = 60
"""GitHub asks for this after a limit that names no time, and for longer at each repeat."""
MAX_TRIES = 4
PAGE_ITEMS = 100
QUOTED_CHARS = 200
GITHUB_WRITE_PAUSE_SECONDS = 1
"""GitHub asks for this between requests that change something."""


class ForgeError(LedgerError):
    """A forge could not be reached, or refused. `status` is its HTTP status, if it answered."""

    status = 0


class Connection:
    """`opened` is the server's own time at its first answer."""

    def __init__(self, address: Address, token: str) -> None:
        self.address = address
        self.opened: datetime | None = None
        self.has_token = bool(token)
        self._token = token
        headers = {"User-Agent": "ledger", "Accept": "application/json"}
        if token:
            scheme = "Bearer" if address.forge == "github" else "token"
            headers["Authorization"] = f"{scheme} {token}"
        self._client = new_client(headers, timeout=TIMEOUT)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def call(self, method: str, path: str, kind: type[T], body: object = None) -> T:
        if method != "GET" and self.address.server == GITHUB:
            time.sleep(GITHUB_WRITE_PAUSE_SECONDS)
        return self._decode(self._send(method, httpx.URL(self.address.api + path), body), kind)

    def pages(self, path: str, kind: type[T], query: Mapping[str, str] = {}) -> Iterator[list[T]]:
        """GitHub's pages are found by its links, which may hold cursors. Gitea's are counted,
        since its links name its configured address, which need not be the one that was called."""
        is_github = self.address.forge == "github"
        size = {"per_page" if is_github else "limit": PAGE_ITEMS}
        url = httpx.URL(self.address.api + path, params={**query, **size})
        previous: list[T] = []
        for number in range(2, MAX_PAGES + 2):
            response = self._send("GET", url)
            page = self._decode(response, list[kind])  # type: ignore[valid-type]
            if page and page == previous:
                raise ForgeError(f"{self.address.server} sends the same page again for {path}.")
            yield (previous := page)
            if is_github and "next" in response.links:
                url = url.join(response.links["next"]["url"])
            elif is_github or not page or response.headers.get("x-total-count") == str(len(page)):
                return
            else:
                url = url.copy_set_param("page", number)
        raise ForgeError(f"{self.address.server} has over {MAX_PAGES:,} pages for {path}.")

    def _send(self, method: str, url: httpx.URL, body: object = None) -> httpx.Response:
        unstated_wait = UNSTATED_WAIT_SECONDS
        for tries_left in reversed(range(MAX_TRIES)):
            response = self._once(method, url, body)
            wait = _wait_seconds(response, unstated_wait)
            if response.has_redirect_location and method == "GET":
                url = url.join(response.headers["location"])
            elif tries_left and wait is not None and wait <= MAX_WAIT_SECONDS:
                time.sleep(wait)
                unstated_wait *= 2
            else:
                break
        if not response.is_success:
            error = self._refusal(response, wait)
            error.status = 429 if wait is not None else response.status_code
            raise error
        if self.opened is None:
            with suppress(ValueError):
                self.opened = parsedate_to_datetime(response.headers.get("date")).astimezone(UTC)
        return response

    def _once(self, method: str, url: httpx.URL, body: object) -> httpx.Response:
        if origin(url) != origin(self.address.api):
            raise ForgeError(
                f"{self.address.server} points to {origin(url)}, which was not called.",
                "If the forge has moved, give its new address.",
            )
        try:
            return fetch(self._client, method, url, MAX_RESPONSE_BYTES, json=body)
        except TooLargeError as error:
            raise ForgeError(str(error)) from None
        except httpx.RequestError as error:
            cause = self._quoted(str(error)) or type(error).__name__
            raise ForgeError(
                f"{self.address.server} did not answer: {cause}.", "Check the address."
            ) from error

    def _decode(self, response: httpx.Response, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(response.content or b"null", type=kind)
        except (ValueError, RecursionError) as error:
            raise ForgeError(
                f"{response.url.copy_with(query=None)} did not answer as {self.address.forge} "
                f"does: {self._quoted(str(error))}.",
                "Check the address, and --forge.",
            ) from error

    def _refusal(self, response: httpx.Response, wait: int | None) -> ForgeError:
        status = response.status_code
        said = response.reason_phrase
        with suppress(ValueError, TypeError, KeyError):
            said = str(response.json()["message"])
        problem = f"{response.url.copy_with(query=None)} answered {status}: {self._quoted(said)}."
        if wait is not None:
            more = "" if self._token else f" A token raises the limit. {token_hint(self.address)}"
            return ForgeError(problem, f"Try again in {wait // 60 + 1} min.{more}")
        if status not in (401, 403, 404):
            return ForgeError(problem)
        if not self._token:
            cause = "The name is wrong, or it is private and no" if status == 404 else "No"
            return ForgeError(problem, f"{cause} token was sent. {token_hint(self.address)}")
        if status == 401:
            return ForgeError(problem, "The token is wrong, or has expired.")
        return ForgeError(problem, "Check the name, and what the token is allowed to do.")

    def _quoted(self, text: str) -> str:
        safe = text.replace(self._token, "[token]") if self._token else text
        return one_line(safe, QUOTED_CHARS).rstrip(".")


def _wait_seconds(response: httpx.Response, unstated: int) -> int | None:
    """How long a rate limit lasts, if this answer is one."""
    headers = response.headers
    if response.status_code not in (403, 429):
        return None
    if headers.get("retry-after", "").isdecimal():
        return int(headers["retry-after"])
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(0, int(reset) - int(time.time())) + 1
    # A secondary limit can be told from a lack of permission only by its message.
    is_limit = response.status_code == 429 or "rate limit" in response.text.lower()
    return unstated if is_limit else None
