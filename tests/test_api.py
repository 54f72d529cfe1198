import inspect
import subprocess
import sys

from ledger import Ledger
from ledger.callers import PERSON, Actor
from ledger.lazy import Operation


def test_every_method_has_a_docstring_and_a_signature_without_the_store():
    names = [name for name, each in vars(Ledger).items() if isinstance(each, Operation)]
    assert "remember" in names
    for ledger in (Ledger(caller=PERSON), Ledger(caller=Actor("codex"))):
        for name in names:
            method = getattr(ledger, name)
            assert inspect.getdoc(method), name
            assert "store" not in inspect.signature(method).parameters, name


def test_importing_the_api_loads_no_capability():
    code = "import sys; from ledger import Ledger; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "ledger.api" in loaded
    assert not {"duckdb", "ledger.agents", "ledger.memory", "ledger.pipeline"} & set(loaded)
