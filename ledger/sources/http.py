"""HTTP that goes only where it is sent, and reads only so much."""

import ssl
from typing import Any

import httpx


class TooLargeError(Exception):
    """A server sent more than it was allowed to."""


def new_client(headers: dict[str, str], **options: Any) -> httpx.Client:
    """It follows no redirect, uses no proxy, and takes no password from `.netrc`."""
    return httpx.Client(
        headers=headers,
        follow_redirects=False,
        trust_env=False,
        verify=ssl.create_default_context(),
        **options,
    )


def fetch(
    client: httpx.Client, method: str, url: str | httpx.URL, max_bytes: int, **options: Any
) -> httpx.Response:
    """The whole response, or `TooLargeError` as soon as it unpacks to over `max_bytes`."""
    content = bytearray()
    with client.stream(method, url, **options) as response:
        for chunk in response.iter_bytes():
            content += chunk
            if len(content) > max_bytes:
                raise TooLargeError(f"{url} sent over {max_bytes >> 20} MB.")
    response.headers.pop("content-encoding", None)
    return httpx.Response(
        response.status_code,
        headers=response.headers,
        content=bytes(content),
        request=response.request,
    )
