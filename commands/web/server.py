"""Serves the page's files, and its calls as JSON in and JSON out."""

import os
import socket
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_type_hints

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from ledger.api import Ledger
from ledger.commands.web import code, reads, reviews, transcripts
from ledger.commands.web.guard import TICKET_PATH, Guard, Keys, failure
from ledger.errors import ConflictError, LedgerError, NotFoundError

MAX_REQUEST_BYTES = 1_000_000
STATIC = Path(__file__).parent / "static"
CALLS: dict[str, Callable[[Ledger, Any], object]] = {
    call.__name__: call for call in (*reads.CALLS, *reviews.CALLS, *transcripts.CALLS, *code.CALLS)
}

_encode = msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode


class WebServer:
    """Listens from the moment it is made, so that its address can be used at once."""

    def __init__(self, ledger: Ledger, port: int = 0) -> None:
        self.ledger = ledger
        self.keys = Keys()
        self._socket = _listen(port)
        self.port: int = self._socket.getsockname()[1]
        # Readings that overlapped without a gap could keep a command from updating the views.
        self._turn = threading.Lock()
        self._outcomes: dict[str, object] = {}
        routes = [
            Route("/", lambda _: FileResponse(STATIC / "index.html")),
            Mount("/static", StaticFiles(directory=STATIC)),
            Route(TICKET_PATH, lambda _: JSONResponse(self.keys.token), methods=["POST"]),
            Route("/api/stamp", lambda _: JSONResponse(ledger.log.stamp()), methods=["POST"]),
            Route("/api/{call}", self._answer, methods=["POST"]),
        ]
        app = Guard(Starlette(routes=routes), self.keys, self.port)
        self._server = uvicorn.Server(
            uvicorn.Config(
                app,
                lifespan="off",
                ws="none",
                proxy_headers=False,
                log_config=None,
                access_log=False,
            )
        )

    @property
    def address(self) -> str:
        """The token is in the fragment, which no request or referrer carries."""
        return f"http://127.0.0.1:{self.port}/#token={self.keys.token}"

    @property
    def ticket_address(self) -> str:
        return f"http://127.0.0.1:{self.port}/#ticket={self.keys.ticket}"

    def serve(self) -> None:
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True

    async def _answer(self, request: Request) -> Response:
        calls = CALLS | {"outcome": self._outcome}
        if (call := calls.get(request.path_params["call"])) is None:
            return failure(404, "There is no such call.", "Reload the page.")
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > MAX_REQUEST_BYTES:
                return failure(413, f"A request has at most {MAX_REQUEST_BYTES:,} bytes.")
        try:
            asked = msgspec.json.decode(body or b"{}", type=get_type_hints(call)["asked"])
        except ValueError as error:
            return failure(400, f"The request cannot be read: {error}.")
        return await run_in_threadpool(self._call, call, asked)

    def _call(self, call: Callable[[Ledger, Any], object], asked: Any) -> Response:
        try:
            with self._turn:
                is_write = isinstance(asked, reviews.Write)
                answer = self._write(call, asked) if is_write else call(self.ledger, asked)
            return Response(_encode(answer), media_type="application/json")
        except LedgerError as error:
            status = 404 if isinstance(error, NotFoundError) else 400
            return failure(status, error.message, error.hint)
        except OSError as error:
            return failure(500, f"{error}.", "Run `ledger doctor`.")

    def _write(self, call: Callable[[Ledger, Any], object], asked: reviews.Write) -> object:
        if asked.request in self._outcomes:
            raise ConflictError("This request was answered or given up already.")
        self._outcomes[asked.request] = call(self.ledger, asked)
        return self._outcomes[asked.request]

    def _outcome(self, _: Ledger, asked: reads.OfItem) -> object:
        """What came of a write. If it has not arrived yet, it will be refused."""
        return self._outcomes.setdefault(asked.id, None)


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise LedgerError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}.",
            "Choose another, or leave --port out.",
        ) from None
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
