"""How every benchmark takes times and memory, and prints them."""

import math
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

LEDGER = Path(sys.executable).with_name("ledger")
FLOOR = [sys.executable, "-c", "import msgspec, hashlib"]
MOST_RUNS = 9
SAMPLING_SECONDS = 0.05
KB_PER_MB = 1024

# A child's peak memory starts at its parent's, so a bare interpreter starts what is measured.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
cost = time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss
with open(sys.argv[1], "w") as report:
    print(*cost, file=report)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    """Seconds by the clock and of CPU time. On a busy machine only the second can be trusted."""

    wall: float
    cpu: float
    peak_mb: float = 0


class FailedError(Exception):
    """What was to be measured did not work, so its time means nothing."""


def timed(work, *arguments, **options):
    """A call in this process. Its CPU time includes the children that it waits for."""

    def cpu_seconds():
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, cpu_start = time.perf_counter(), cpu_seconds()
    work(*arguments, **options)
    return Cost(time.perf_counter() - start, cpu_seconds() - cpu_start)


def process(command, *, stdin="", stdout=os.devnull, whole_tree=False, check=True, **options):
    """A whole process. With `whole_tree`, its memory is summed with that of its descendants."""
    with tempfile.TemporaryDirectory() as folder:
        given, errors, report = (Path(folder, name) for name in ("stdin", "stderr", "cost"))
        given.write_text(stdin)
        launch = [sys.executable, "-IS", "-c", _LAUNCHER, report, *map(str, command)]
        with (
            given.open() as source,
            open(stdout, "w") as output,
            errors.open("w") as sink,
            subprocess.Popen(
                launch, stdin=source, stdout=output, stderr=sink, **options
            ) as launcher,
        ):
            tree_mb = _tree_peak_mb(launcher) if whole_tree else 0
        if check and launcher.returncode:
            raise FailedError(f"exit {launcher.returncode}: {errors.read_text().strip()[-400:]}")
        wall, cpu, peak_kb = map(float, report.read_text().split())
    return Cost(wall, cpu, max(tree_mb, peak_kb / KB_PER_MB))


def run_ledger(home, *words, **options):
    return process([LEDGER, *words, "--home", home], **options)


def _tree_peak_mb(launcher):
    import psutil  # Most of the scripts run without the `bench` extra.

    root, peak_bytes = psutil.Process(launcher.pid), 0
    while launcher.poll() is None:
        try:
            sizes = [child.memory_info().rss for child in root.children(recursive=True)]
        except psutil.NoSuchProcess:
            continue
        peak_bytes = max(peak_bytes, sum(sizes))
        time.sleep(SAMPLING_SECONDS)
    return peak_bytes / KB_PER_MB**2


def peak_mb(pid=None):
    """The most that a running process has held so far."""
    status = Path(f"/proc/{pid or os.getpid()}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / KB_PER_MB


def floor():
    return process(FLOOR)


def take_turns(contestants, seconds, most_runs=MOST_RUNS):
    """The costs of each, by its key. They alternate, so that all meet the same load.

    Each runs again until it has had `seconds` or `most_runs`.
    """
    costs = {key: [] for key in contestants}
    for _ in range(most_runs):
        for key, run in contestants.items():
            if not costs[key] or sum(cost.wall for cost in costs[key]) < seconds:
                costs[key].append(run())
    return costs


def typical(costs):
    """The median times, and the highest peak."""
    walls, cpus, peaks = zip(*costs, strict=True)
    return Cost(median_low(walls), median_low(cpus), max(peaks))


def compare(contestants, seconds=math.inf, most_runs=MOST_RUNS):
    """The typical cost of each, in their order."""
    turns = take_turns(dict(enumerate(contestants)), seconds, most_runs)
    return [typical(costs) for costs in turns.values()]


def total(costs):
    walls, cpus, peaks = zip(*costs, strict=True)
    return Cost(sum(walls), sum(cpus), max(peaks))


def ratio(cost, base):
    """By the clock, then in brackets by CPU time."""
    return f"{cost.wall / base.wall:.2f} ({cost.cpu / base.cpu:.2f})"


def ms(cost):
    return f"{cost.wall * 1000:,.{1 if cost.wall < 0.01 else 0}f}"


def share(part, whole):
    return f"{part / whole:.1%}"


def mb(cost):
    return f"{cost.peak_mb:,.0f}"


def table(title, header, rows, note=""):
    """Markdown, with the first column to the left and figures to the right."""
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    text = "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
    print("\n\n".join(filter(None, [f"### {title}", text, note])), end="\n\n", flush=True)
