"""These run the real model, which they download."""

import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest

from ledger import Ledger
from ledger.errors import LedgerError
from ledger.memory.search.embeddings import model_folder, switch_embeddings
from ledger.schemas.conversations import MessageRecorded

if not all(map(find_spec, ("huggingface_hub", "onnxruntime", "tokenizers"))):
    pytest.skip("the embeddings extra is not installed", allow_module_level=True)

TEXTS = ("My puppy chewed the sofa.", "The invoice is due on Monday.", "Postgres ran out of disk.")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    ledger = Ledger(tmp_path_factory.mktemp("model"))
    try:
        switch_embeddings(ledger, on=True)
    except LedgerError as error:
        pytest.skip(error.message)
    return model_folder(ledger.home)


def test_meaning_is_searched_only_while_switched_on(ledger, cli, found, model):
    for text in TEXTS:
        ledger.append(text)
    assert found("dog") == []
    shutil.copytree(model, model_folder(ledger.home))
    assert "3 texts" in cli("search", "--embeddings", "on").err
    assert found("dog") == [TEXTS[0]]
    assert found("Which database had no storage left?")[0] == TEXTS[2]
    cli("search", "--embeddings", "off")
    assert found("dog") == []
    assert not (ledger.home.views / "vectors").exists()


def test_the_models_runtime_keeps_no_telemetry(ledger, model, tmp_path):
    shutil.copytree(model, model_folder(ledger.home))
    ledger.append(TEXTS[0])
    (user := tmp_path / "user").mkdir()
    environment = {"HOME": user, "LEDGER_HOME": ledger.home.root, "HTTPS_PROXY": "127.0.0.1:9"}
    search = [sys.executable, "-m", "ledger", "search", "dog"]
    assert "puppy" in subprocess.check_output(search, env=environment, cwd=user, text=True)
    assert list(user.iterdir()) == []


def test_vectors_follow_the_log_and_are_computed_once(ledger, found, model):
    shutil.copytree(model, model_folder(ledger.home))
    ledger.append(TEXTS[1])
    assert found("dog") == []
    with (ledger.home.views / "vectors" / "rows").open("ab") as rows:
        rows.write(b"half a row")
    [puppy] = ledger.append(TEXTS[0])
    assert found("dog") == [TEXTS[0]]
    assert found("dog", kind="fact") == []
    ledger.rebuild()
    assert switch_embeddings(ledger, on=True) == 0
    ledger.revert(puppy)
    assert found("dog") == []


def test_a_turn_that_moves_keeps_its_meaning_and_takes_no_other(ledger, found, model):
    shutil.copytree(model, model_folder(ledger.home))
    turns = [MessageRecorded("talk", "user", text, line) for line, text in enumerate(TEXTS)]
    puppy, *_ = ledger.log.append(turns)
    assert found("dog") == [TEXTS[0]]
    ledger.revert(puppy)
    assert found("dog") == []
    assert found("bill payment") == [TEXTS[1]]
