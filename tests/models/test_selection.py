import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ledger.models import weights
from tests.models.real import gguf
from tests.models.scripted import Scripted
from tests.models.serving import serving


def configure(ledger, text):
    (ledger.home.ensure(ledger.home.root) / "config.toml").write_bytes(text.encode())


def test_there_is_no_model_until_one_is_chosen(ledger, cli, snapshot):
    assert ledger.model() is None
    assert cli("model").out == snapshot
    assert not ledger.home.root.exists()


def test_a_model_of_ones_own_is_accepted(ledger):
    assert ledger.model(own := Scripted(None)) is own


def test_choosing_and_clearing_keep_the_rest_of_the_file_and_its_mode(ledger, cli, snapshot):
    before = "# Mine\n[model]\nseed = 7  # lucky\n\n[other]\nkept = true\n"
    configure(ledger, "\ufeff" + before.replace("\n", "\r\n"))
    ledger.home.config.chmod(0o600)
    with serving() as server:
        out = cli("model", "use", server.url, "--context-tokens", 4000).out
        assert (ledger.model().context_tokens, ledger.model().decoding.seed) == (4000, 7)
        assert json.loads(cli("model", "--json").out)["use"] == [server.url]
    cli("model", "clear")

    assert out.replace(server.url, "URL") == snapshot
    assert ledger.home.config.read_text() == before
    assert ledger.home.config.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.gguf"], "no file at"),
        (["models/missing.gguf"], "no file at"),
        (["page.gguf"], "not a GGUF file"),
        (["a.gguf", "b.gguf"], "Only URLs"),
        (["ftp://host.invalid"], "not an HTTP address"),
        (["page.gguf", "--context-tokens", "5"], "context_tokens"),
    ],
)
def test_a_wrong_choice_names_its_cause_and_changes_nothing(ledger, cli, arguments, cause):
    Path("page.gguf").write_text("<html>")

    assert cause in cli("model", "use", *arguments, status=1).err
    assert not ledger.home.config.exists()


def test_a_misspelt_setting_is_named(ledger, cli):
    configure(ledger, "[model]\ntemprature = 1\n")

    assert "config.toml, [model]: Object contains unknown field `temprature`" in (
        cli("model", status=1).err
    )


def test_identity_is_of_every_shard_and_each_is_read_once(ledger, monkeypatch):
    first, second = (Path(f"m-0000{number}-of-00002.gguf") for number in (1, 2))
    first.write_bytes(b"GGUF one")
    second.write_bytes(b"GGUF two")
    before = ledger.model(first).identity
    second.write_bytes(b"GGUF other")
    after = ledger.model(first).identity
    monkeypatch.delattr(weights, "file_digest")

    assert before != after == ledger.model(first).identity


def test_without_the_extra_the_error_says_what_to_install(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "llama_cpp", None)
    Path("m.gguf").write_bytes(b"GGUF")

    assert "`local` extra" in cli("model", "use", "m.gguf", status=1).err


def test_the_recommended_model_is_not_fetched_unconfirmed(cli, monkeypatch):
    monkeypatch.delattr(weights, "download")

    assert "--yes" in cli("model", "download", status=1).err


def test_a_hub_model_is_fetched_only_when_asked(tmp_path):
    headers = {"ETag": '"abc"', "X-Repo-Commit": "1" * 40}
    file = {"path": "tiny-Q8_0.gguf", "type": "file", "size": 1, "oid": "abc"}
    routes = {
        "/api/models/some/repo/tree/main": [file],
        "/some/repo/resolve/main/tiny-Q8_0.gguf": (200, headers, Path(gguf()).read_bytes()),
    }
    with serving(routes) as hub:
        settings = {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path), "no_proxy": "*"}
        kept = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}

        def model(*arguments):
            command = [sys.executable, "-m", "ledger", "model", *arguments]
            return subprocess.run(command, env=kept | settings, capture_output=True, text=True)

        assert "ledger model download some/repo:q8_0" in model("use", "some/repo:q8_0").stderr
        assert hub.seen == []
        assert (done := model("download", "some/repo:q8_0")).returncode == 0, done.stderr
        hub.seen.clear()
        assert "tiny-Q8_0" in model().stdout
        assert hub.seen == []
