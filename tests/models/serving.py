"""A small HTTP server, for the answers that a real one cannot be made to give."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

CHAT = "/v1/chat/completions"
REPLY = {"choices": [{"message": {"content": '{"text": "fine"}'}, "finish_reason": "stop"}]}


def listing(*names):
    return {"data": [{"id": name} for name in names]}


@contextmanager
def serving(routes=None):
    """`routes` maps a path to JSON, to (status, headers, bytes), or to a function of the request's
    JSON that gives either. `seen` holds each request."""
    state = SimpleNamespace(seen=[], routes={"/v1/models": listing("one"), CHAT: REPLY})
    state.routes |= routes or {}

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            state.seen.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
            found = state.routes.get(self.path.partition("?")[0], (404, {}, b""))
            if callable(found):
                found = found(json.loads(body))
            if not isinstance(found, tuple):
                found = 200, {}, json.dumps(found).encode()
            self.send_response(found[0])
            for name, value in {"Content-Length": len(found[2]), **found[1]}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else found[2])

        do_GET = do_POST = do_HEAD = answer  # noqa: N815

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        state.url = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield state
        finally:
            server.shutdown()
