"""The part of the Model Context Protocol that a server of tools needs: JSON-RPC lines on stdio.

The official SDK would add 30 MB for HTTP and OAuth. The tests drive this with its client.
"""

import inspect
import os
import sys
import traceback
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.metadata import version
from threading import Lock
from typing import Any

import msgspec
from pydantic import ValidationError, create_model

from ledger.errors import LedgerError

HANDSHAKE_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
STATELESS_VERSIONS = ("2026-07-28",)
"""These have no handshake: each request names its version and its client."""

_META = "io.modelcontextprotocol/"
_PARSE_ERROR, _INVALID_REQUEST, _NO_METHOD, _INVALID_PARAMS = -32700, -32600, -32601, -32602
_UNSUPPORTED_VERSION = -32022

Json = dict[str, Any]


class _Implementation(msgspec.Struct):
    name: str = ""


class _Meta(msgspec.Struct):
    version: str | None = msgspec.field(default=None, name=_META + "protocolVersion")
    client: _Implementation | None = msgspec.field(default=None, name=_META + "clientInfo")


class _Params(msgspec.Struct, rename="camel"):
    """Those of every method that is served."""

    name: str = ""
    arguments: Json | None = None
    protocol_version: str = ""
    client_info: _Implementation | None = None
    meta: _Meta | None = msgspec.field(default=None, name="_meta")


class _Message(msgspec.Struct):
    id: int | str | None = None
    method: str | None = None
    params: Any = None


class Handler:
    """A function as a tool. `call` takes the client's name, then the arguments of `function`
    but for its first."""

    def __init__(self, function: Callable[..., str], call: Callable[..., str], writes: bool):
        _, *parameters = inspect.signature(function, eval_str=True).parameters.values()
        fields: dict[str, Any] = {
            each.name: (
                str if each.annotation is each.empty else each.annotation,
                ... if each.default is each.empty else each.default,
            )
            for each in parameters
        }
        self._call = call
        self._arguments = create_model(f"{function.__name__}Arguments", **fields)
        self.listing: Json = {
            "name": function.__name__,
            "description": inspect.getdoc(function) or "",
            "inputSchema": self._arguments.model_json_schema(),
            "annotations": {
                "readOnlyHint": not writes,
                "destructiveHint": False,
                "openWorldHint": False,
            },
        }

    def result(self, client_name: str, arguments: Json) -> Json:
        """A failure is a result too, so that the model can read it and try again."""
        try:
            text, failed = self._call(client_name, **self._validated(arguments)), False
        except LedgerError as error:
            text, failed = str(error), True
        except Exception:
            traceback.print_exc()
            text, failed = "The tool crashed. The server's stderr has the cause.", True
        return {"content": [{"type": "text", "text": text}], "isError": failed}

    def _validated(self, arguments: Json) -> Json:
        try:
            return dict(self._arguments.model_validate(arguments))
        except ValidationError as error:
            faults = error.errors()
        # Some clients send a list or an object as JSON text.
        for name in {str(fault["loc"][0]) for fault in faults} & arguments.keys():
            with suppress(ValueError, TypeError, RecursionError):
                if isinstance(parsed := msgspec.json.decode(arguments[name]), list | dict):
                    return self._validated(arguments | {name: parsed})
        causes = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}." for fault in faults)
        raise LedgerError(" ".join(causes))


class McpServer:
    """Answers one client, several requests at a time."""

    def __init__(self, name: str, instructions: str, handlers: Iterable[Handler]) -> None:
        self._info = {"name": name, "version": version(name)}
        self._offer = {"capabilities": {"tools": {}}, "instructions": instructions}
        self._handlers = {handler.listing["name"]: handler for handler in handlers}
        self._client = _Implementation()

    def serve(self) -> None:
        """Until stdin closes. No tool or child process can read or write the client's pipes."""
        lock = Lock()
        with open(os.dup(0), "rb") as requests, open(os.dup(1), "wb") as replies:
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(sys.stderr.fileno(), 1)

            def respond(line: bytes) -> None:
                if reply := self._reply(line):
                    with lock:
                        replies.write(msgspec.json.encode({"jsonrpc": "2.0", **reply}) + b"\n")
                        replies.flush()

            with ThreadPoolExecutor() as pool:
                for line in filter(bytes.strip, requests):
                    # Only calls are slow, and they must not overtake the handshake.
                    pool.submit(respond, line) if b"tools/call" in line else respond(line)

    def _reply(self, line: bytes) -> Json | None:
        try:
            message = msgspec.json.decode(line, type=_Message)
        except msgspec.ValidationError as error:
            return {"id": None, **_error(_INVALID_REQUEST, str(error))}
        except (ValueError, RecursionError) as error:
            return {"id": None, **_error(_PARSE_ERROR, str(error))}
        if message.id is None or message.method is None:  # A notification, or a response.
            return None
        try:
            params = msgspec.convert(message.params or {}, _Params)
        except msgspec.ValidationError as error:
            return {"id": message.id, **_error(_INVALID_PARAMS, str(error))}
        return {"id": message.id, **self._outcome(message.method, params)}

    def _outcome(self, method: str, params: _Params) -> Json:
        meta = params.meta or _Meta()
        if meta.version and meta.version not in STATELESS_VERSIONS:
            versions = {"requested": meta.version, "supported": STATELESS_VERSIONS}
            return _error(_UNSUPPORTED_VERSION, "Unsupported protocol version", data=versions)
        uncached = {"cacheScope": "private", "ttlMs": 0} if meta.version else {}
        result: Json
        match method:
            case "initialize":
                self._client = params.client_info or self._client
                asked = params.protocol_version
                agreed = asked if asked in HANDSHAKE_VERSIONS else HANDSHAKE_VERSIONS[0]
                result = {"protocolVersion": agreed, "serverInfo": self._info, **self._offer}
            case "server/discover" if meta.version:
                result = {"supportedVersions": STATELESS_VERSIONS, **self._offer, **uncached}
            case "ping":
                result = {}
            case "tools/list":
                result = {"tools": [each.listing for each in self._handlers.values()], **uncached}
            case "tools/call" if handler := self._handlers.get(params.name):
                result = handler.result((meta.client or self._client).name, params.arguments or {})
            case "tools/call":
                return _error(_INVALID_PARAMS, f"Unknown tool: {params.name}")
            case _:
                return _error(_NO_METHOD, "Method not found")
        if meta.version:
            result |= {"resultType": "complete", "_meta": {_META + "serverInfo": self._info}}
        return {"result": result}


def _error(code: int, message: str, **more: object) -> Json:
    return {"error": {"code": code, "message": message, **more}}
