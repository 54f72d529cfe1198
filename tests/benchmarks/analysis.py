"""Times `ledger analyze` against `compileall`, and lists each analyzer's first findings.

    python -m tests.benchmarks.analysis CHECKOUT... [--top 10]

Times are those of whole processes, git's included. Nothing is written to a checkout.
"""

import argparse
import json
import os
import sys
from itertools import groupby, islice
from operator import sub
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.measuring import Cost, ms, process, ratio, run_ledger, table


def compiling(checkout, scratch):
    """With its cache moved, Python also compiles its own modules. That must not count."""
    (empty := scratch / "empty").mkdir()
    place = os.environ | {"PYTHONPYCACHEPREFIX": str(scratch)}
    _, idle, whole = (
        process([sys.executable, "-m", "compileall", "-q", folder], env=place, check=False)
        for folder in (empty, empty, checkout)
    )
    return Cost(*map(sub, whole, idle))


def measure(checkout, top):
    with TemporaryDirectory() as folder:
        home, output = Path(folder, "home"), Path(folder, "findings.json")
        base = compiling(checkout, Path(folder))
        first = run_ledger(home, "analyze", checkout, "--json", stdout=output)
        repeat = run_ledger(home, "analyze", checkout, "--json")
        run_ledger(home, "append", "The log has moved on.")
        later = run_ledger(home, "analyze", checkout, "--json")
        found = json.loads(output.read_text())
    lines = sum(path.read_bytes().count(b"\n") for path in checkout.rglob("*.py") if path.is_file())
    rows = [
        ["first, against `compileall`", ms(first), ratio(first, base)],
        ["a repeat, against the first", ms(repeat), ratio(repeat, first)],
        ["after a new event, against the first", ms(later), ratio(later, first)],
    ]
    listed = "\n".join(
        f"- {kind}: {finding['title']} ({finding['path']}:{finding['line']})"
        for kind, findings in groupby(found, lambda finding: finding["kind"])
        for finding in islice(findings, top)
    )
    title = f"`analyze` on {checkout.name}, {lines:,} lines of Python"
    table(title, ["Run", "ms", "Ratio"], rows, listed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", nargs="+", type=lambda path: Path(path).resolve())
    parser.add_argument("--top", type=int, default=0, help="findings of each kind to list")
    options = parser.parse_args()
    for checkout in options.checkouts:
        measure(checkout, options.top)
