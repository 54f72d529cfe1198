"""The reports that test runners, coverage tools and CI leave in a checkout."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple
from xml.etree import ElementTree

from ledger.analysis.code.checkout import Checkout

MAX_BLOCK_LINES = 1000

Lines = dict[int, bool]
"""For each line that can run, whether it did."""

# A file that only looks like a report, or is half written, says nothing.
_NO_REPORT = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ElementTree.ParseError,
    RecursionError,
)
_GO_BLOCK = re.compile(r"(?m)^(.+\.go):(\d+)\.\d+,(\d{1,6})\.\d+ \d+ (\d+)\r?$")


class Timing(NamedTuple):
    """A test or CI step. `group` is its class, package or job, and `file` its source if told."""

    name: str
    group: str
    seconds: float
    report: str
    file: str = ""


def coverage(code: Checkout) -> dict[str, Lines]:
    """From Cobertura XML, LCOV, coverage.py's JSON and Go's profiles."""
    covered: dict[str, Lines] = defaultdict(dict)
    for report in code.reports:
        with suppress(*_NO_REPORT):
            files: dict[str, str | None] = {}
            for name, line, ran in _lines(report, (code.root / report).read_bytes()):
                if name not in files:
                    files[name] = locate(code, name)
                if path := files[name]:
                    covered[path][line] = ran or covered[path].get(line, False)
    return dict(covered)


def share_run(lines: Lines, first: int, last: int) -> float | None:
    """How much of a definition's body ran. Its first line runs on import, and proves nothing."""
    body = [lines[line] for line in range(first + 1, last + 1) if line in lines]
    return sum(body) / len(body) if body else None


def junit_timings(code: Checkout) -> Iterator[Timing]:
    """Yield the test durations in the checkout's JUnit XML reports."""
    for report in (path for path in code.reports if path.endswith(".xml")):
        with suppress(*_NO_REPORT):
            for case in ElementTree.parse(code.root / report).iter("testcase"):
                # Some write 1,234.5 and others 1,5.
                time = case.get("time") or "0"
                seconds = float(time.replace(",", "" if "." in time else "."))
                name, group, file = (case.get(key, "") for key in ("name", "classname", "file"))
                yield Timing(name, group, seconds, report, file)


def step_timings(code: Checkout) -> Iterator[Timing]:
    """From the jobs of a run, as GitHub's API and `gh run view --json jobs` give them."""
    for report in (path for path in code.reports if path.endswith(".json")):
        with suppress(*_NO_REPORT):
            for job in json.loads((code.root / report).read_bytes())["jobs"]:
                for step in job["steps"]:
                    start, end = (
                        step.get(f"{at}_at") or step.get(f"{at}At")
                        for at in ("started", "completed")
                    )
                    if start and end:
                        took = datetime.fromisoformat(end) - datetime.fromisoformat(start)
                        yield Timing(step["name"], job["name"], took.total_seconds(), report)


def locate(code: Checkout, name: str) -> str | None:
    """The one file that a report means by a path, which may start above or below the root."""
    parts = name.replace("\\", "/").removeprefix("./").split("/")
    tails = ("/".join(parts[start:]) for start in range(len(parts)))
    if len(below := code.tree.ending_in("/".join(parts))) == 1:
        return below[0]
    return next((tail for tail in tails if tail in code.tree.files), None)


def _lines(report: str, content: bytes) -> Iterator[tuple[str, int, bool]]:
    if report.endswith(".xml"):
        root = ElementTree.fromstring(content)
        folders = [source.text or "" for source in root.iter("source")]
        prefix = f"{folders[0].strip()}/" if len(folders) == 1 else ""
        for part in root.iter("class"):
            for line in part.iter("line"):
                ran = line.get("hits") != "0"
                yield prefix + part.attrib["filename"], int(line.attrib["number"]), ran
    elif report.endswith(".json"):
        for name, file in json.loads(content)["files"].items():
            yield from ((name, line, True) for line in file["executed_lines"])
            yield from ((name, line, False) for line in file["missing_lines"])
    else:
        text = content.decode("utf-8-sig", "replace")
        for name, first, last, hits in _GO_BLOCK.findall(text):
            yield from (
                (name, line, hits != "0")
                for line in range(int(first), int(last) + 1)[:MAX_BLOCK_LINES]
            )
        for name, record in re.findall(r"(?ms)^SF:(.+?)\r?$(.*?)^end_of_record", text):
            hit = re.findall(r"(?m)^DA:(\d+),(\d+)", record)
            yield from ((name, int(line), hits != "0") for line, hits in hit)
