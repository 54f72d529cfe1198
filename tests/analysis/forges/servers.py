"""A real Gitea, and a stand-in for GitHub, which cannot be installed. Both listen on 127.0.0.1."""

import json
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import httpx

START_SECONDS = 180
SETTINGS = """
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
[indexer]
ISSUE_INDEXER_TYPE = db
[time]
DEFAULT_UI_LOCATION = Asia/Kolkata
[api]
MAX_RESPONSE_ITEMS = 10
[oauth2]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


class Gitea:
    def __init__(self, url, token):
        self.url, self.token = url, token
        self.client = httpx.Client(
            base_url=f"{url}/api/v1",
            headers={"Authorization": f"token {token}"},
            timeout=60,
            trust_env=False,
        )

    def __call__(self, method, path, **body):
        response = self.client.request(method, path, json=body or None)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def repo(self, path, **options):
        """A new private repo, in a new organisation if need be."""
        owner, name = path.split("/")
        if self.client.get(f"/orgs/{owner}").status_code == 404:
            self("POST", "/orgs", username=owner)
        self("POST", f"/orgs/{owner}/repos", name=name, private=True, **options)
        return f"{self.url}/{path}"

    @classmethod
    @contextmanager
    def running(cls, program):
        # Not under pytest's own folder, which only its owner can enter.
        with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as name:
            folder = Path(name)
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", 0))
                port = probe.getsockname()[1]
            (folder / "app.ini").write_text(SETTINGS.format(folder=folder, port=port))
            how = {"cwd": folder, "env": {"HOME": name, "PATH": os.environ["PATH"]}}
            if os.getuid() == 0:
                user = pwd.getpwnam("nobody")
                program = shutil.copy(program, folder)
                for path in (folder, *folder.iterdir()):
                    os.chown(path, user.pw_uid, user.pw_gid)
                how |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
                how["env"]["USER"] = user.pw_name
            else:
                how["env"]["USER"] = pwd.getpwuid(os.getuid()).pw_name
            gitea = [program, "--config", folder / "app.ini"]
            _run([*gitea, "migrate"], how)
            account = "--username tester --email tester@example.com --random-password --admin"
            flags = "--must-change-password=false --access-token"
            said = _run([*gitea, "admin", "user", "create", *account.split(), *flags.split()], how)
            token = next(line for line in said.splitlines() if "Access token" in line).split()[-1]
            server = cls(f"http://127.0.0.1:{port}", token)
            with (folder / "output").open("w") as log:
                process = subprocess.Popen([*gitea, "web"], stdout=log, stderr=log, **how)
            try:
                assert server._comes_up(process), (folder / "output").read_text()
                yield server
            finally:
                server.client.close()
                process.kill()
                process.wait()

    def _comes_up(self, process):
        deadline = time.monotonic() + START_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if self.client.get("/version").is_success:
                    return True
            time.sleep(0.1)
        return False


def _run(command, how):
    done = subprocess.run(command, capture_output=True, text=True, timeout=START_SECONDS, **how)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class FakeGitHub(HTTPServer):
    """The repo acme/shop, two issues a page. `script` holds answers to give before the real ones,
    with None for a real one."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.shop = f"{self.url}/acme/shop"
        self.issues, self.comments, self.requests, self.script = {}, [], [], []

    @classmethod
    @contextmanager
    def running(cls):
        with cls() as server:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            try:
                yield server
            finally:
                server.shutdown()

    def add(self, title, labels=(), **fields):
        number = len(self.issues) + 1
        long_ago = "2020-01-01T00:00:00Z"
        self.issues[number] = {
            "number": number,
            "title": title,
            "state": "open",
            "body": None,
            "user": None,
            "created_at": long_ago,
            "updated_at": long_ago,
            "comments": 0,
            "labels": [{"id": 1, "name": name} for name in labels],
            **fields,
        }

    def answer(self, method, path, query, body):
        match method, path.removeprefix("/api/v3/repos/acme/shop").split("/")[1:]:
            case "GET", []:
                return 200, {}, {"full_name": "acme/shop"}
            case "GET", ["issues"]:
                return self._page(path, query)
            case "GET", ["issues", number]:
                return 200, {}, self.issues[int(number)]
            case "GET", ["labels"]:
                return 200, {}, [{"id": 7, "name": "priority: high"}]
            case "POST", ["issues", number, "labels"]:
                self.issues[int(number)]["labels"] += [{"id": 7, "name": body["labels"][0]}]
                return 200, {}, []
            case "DELETE", ["issues", number, "labels", name]:
                self.issues[int(number)]["labels"].remove({"id": 1, "name": unquote(name)})
                return 200, {}, []
            case "GET", ["issues", _, "comments"]:
                return 200, {}, self.comments
            case "POST", ["issues", number, "comments"]:
                self.issues[int(number)]["comments"] += 1
                self.comments.append({"id": len(self.comments) + 1, **body})
                return 201, {}, self.comments[-1]
        return 404, {}, {"message": "Not Found"}

    def _page(self, path, query):
        found = [
            issue
            for issue in self.issues.values()
            if issue["number"] > int(query.get("after", 0))
            if issue["updated_at"] >= query.get("since", "")
        ]
        if len(found) <= 2:
            return 200, {}, found
        following = urlencode(query | {"after": found[1]["number"]})
        return 200, {"Link": f'<{self.url}{path}?{following}>; rel="next"'}, found[:2]


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        server, url = self.server, urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        server.requests.append((self.command, self.path, self.headers.get("Authorization")))
        status, headers, answer = (server.script and server.script.pop(0)) or server.answer(
            self.command, url.path, dict(parse_qsl(url.query)), body
        )
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_GET = do_POST = do_DELETE = respond  # noqa: N815

    def log_message(self, *_):
        pass
