import socket
import subprocess
import sys

import duckdb
import httpx

from ledger.commands.web.server import CALLS, MAX_REQUEST_BYTES, STATIC
from ledger.schemas.observations import ObservationRecorded
from tests.commands.web.serving import PATIENCE_S


def test_no_call_is_answered_without_the_token(client, site):
    for authorization in ("", "Bearer", f"Bearer {site.keys.ticket}", "Bearer é".encode()):
        for name in (*CALLS, "stamp", "outcome"):
            response = client.post(f"/api/{name}", headers={"Authorization": authorization})
            assert response.status_code == 401


def test_a_foreign_host_or_origin_is_refused_even_with_the_token(client, site):
    foreign = [
        {"Host": f"ledger.invalid:{site.port}"},
        {"Host": "127.0.0.1"},
        {"Origin": "http://ledger.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ]
    for headers in foreign:
        assert client.get("/", headers=headers).status_code == 403
        assert client.post("/api/stamp", headers=headers).status_code == 403
    own = {"Host": f"localhost:{site.port}", "Origin": f"http://localhost:{site.port}"}
    assert client.post("/api/stamp", headers=own).status_code == 200


def test_the_ticket_buys_the_token_once(client, site):
    ticket = {"Authorization": f"Bearer {site.keys.ticket}"}
    assert client.post("/api/token", headers=ticket).json() == site.keys.token
    assert client.post("/api/token", headers=ticket).status_code == 401


def test_every_reply_carries_the_policy_and_no_cookie(client):
    for path in ("/", "/static/app.js", "/static/absent.js", "/api/stamp"):
        headers = client.get(path).headers
        assert headers["Content-Security-Policy"].startswith("default-src 'none'")
        assert "unsafe" not in headers["Content-Security-Policy"]
        assert headers["Cache-Control"] == "no-store"
        assert "Set-Cookie" not in headers


def test_only_the_pages_own_files_are_served(client):
    assert client.get("/static/%2e%2e/server.py").status_code == 404


def test_the_page_names_no_other_address():
    for path in STATIC.rglob("*.*"):
        assert "://" not in path.read_text().replace("http://www.w3.org/2000/svg", ""), path


def test_bad_requests_get_a_message(client, call):
    assert "page" in call("view", status=400, page=0)["message"]
    assert "no view named" in call("view", status=404, view="nothing")["message"]
    assert call("erase", status=404)["message"] == "There is no such call."
    assert client.post("/api/view", content=b"{\xff").status_code == 400
    assert client.post("/api/view", content=b" " * (MAX_REQUEST_BYTES + 1)).status_code == 413


def test_following_the_log_opens_no_database_and_takes_no_lock(ledger, call, monkeypatch):
    before = call("stamp")
    ledger.append([ObservationRecorded("new")])
    monkeypatch.delattr(duckdb, "connect")
    monkeypatch.delattr(type(ledger.home), "lock")
    assert call("stamp") != before


def test_a_port_in_use_is_a_clear_error(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        error = cli("ui", "--no-open", "--port", taken.getsockname()[1], status=1).err
    assert "Address already in use" in error


def test_the_example_is_served_and_then_removed(ledger, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [sys.executable, "-m", "ledger", "ui", "--example", "--no-open"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            base, _, token = process.stdout.readline().strip().partition("#token=")
            assert base.startswith("http://127.0.0.1:")
            queue = httpx.post(
                f"{base}api/review",
                headers={"Authorization": f"Bearer {token}"},
                timeout=PATIENCE_S,
                trust_env=False,
            ).json()["cases"]
            assert queue
            assert all(case["evidence"] for case in queue if case["origin"] == "agent")
            assert list(tmp_path.glob("ledger-example-*"))
        finally:
            process.terminate()
    assert process.returncode == 0
    assert not list(tmp_path.glob("ledger-example-*"))
    assert not ledger.home.exists()
