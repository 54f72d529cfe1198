"""Times `ledger`, and prints the figures of docs/performance.md. It needs Linux."""

import argparse
import compileall
import os
import platform
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import ledger
from tests.benchmarks import daily, hooks, ingest, large_export, log, million, operations, peers
from tests.benchmarks.measuring import FailedError
from tests.benchmarks.workbench import Workbench

ROOT = Path(__file__).parents[2]
KEPT_VARIABLES = ("PATH", "LANG", "TMPDIR")
DEFAULT_PARTS = ["daily"]


def script(name, arguments):
    """A part that is a program of its own."""

    def run(bench):
        command = [sys.executable, "-m", f"tests.benchmarks.{name}", *arguments(bench.options)]
        if status := subprocess.run(command, cwd=ROOT).returncode:
            raise FailedError(f"exit {status}")

    return run


PARTS = {
    "daily": daily.report,
    "sessions": daily.long_sessions,
    "ingest": ingest.report,
    "export": large_export.report,
    "reads": operations.reads,
    "hooks": lambda bench: hooks.report(bench, bench.sizes, "Hooks", [hooks.MAIN_AGENT]),
    "peers": peers.report,
    "writes": operations.writes,
    "jobs": operations.jobs,
    "log": log.report,
    "million": million.report,
    "crowd": hooks.crowd,
    "pipeline": script(
        "pipeline", lambda o: ["builds", "--synix-python", o.synix or sys.executable]
    ),
    "study": script("study", lambda _: []),
    "compaction": script("compaction", lambda o: [o.history, "--only", "speed"]),
    "skills": script("skills", lambda o: ["--speed", o.checkout]),
    "analysis": script("analysis", lambda o: [o.checkout]),
    "web": script("web", lambda o: [o.history]),
    "search": script("search_speed", lambda o: [o.history, f"--messages={o.events}"]),
    "sync": script("sync", lambda o: [f"--events={o.events}"]),
}


def existing(text):
    """Links are not followed: a virtual environment's Python is one."""
    if not (path := Path(text).absolute()).exists():
        raise argparse.ArgumentTypeError(f"{path} does not exist")
    return path


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    add = parser.add_argument
    add("history", type=existing, help="a folder of Claude Code transcripts")
    add("--checkout", type=existing, help="the history's git checkout, which is only read")
    add("--only", nargs="+", choices=PARTS, metavar="PART", help=f"of: {', '.join(PARTS)}")
    add("--times", type=int, default=10, help="the multiple of the history")
    add("--events", type=int, default=1_000_000, help="the size of the invented ledger")
    add("--export-mb", type=int, default=1000, help="the size of the invented export")
    add("--seconds", type=float, default=0.2, help="repeat an operation until it has had this long")
    add("--projectmem", type=existing, help="its `pjm` program")
    add("--deja", type=existing, help="deja-vu's `deja` program")
    add("--synix", type=existing, help="a Python that has synix")
    options = parser.parse_args()
    options.only = options.only or DEFAULT_PARTS
    if not options.checkout and {"daily", "skills", "analysis"} & set(options.only):
        parser.error("the parts daily, skills and analysis need --checkout")
    if options.events < log.BATCH_EVENTS:
        parser.error(f"--events must be at least {log.BATCH_EVENTS}")
    return options


def isolate(folder):
    """No program that is timed sees the user's own home, settings or keys."""
    kept = {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}
    (home := folder / "user").mkdir()
    os.environ.clear()
    os.environ.update(kept, HOME=str(home))


def compile_bytecode():
    package = Path(ledger.__file__).parent
    for folder in (package, *package.iterdir()):  # `compileall` does not follow links.
        if folder.is_dir():
            compileall.compile_dir(folder, quiet=1)


def main():
    options = parse_options()
    compile_bytecode()
    print(
        f"Python {platform.python_version()} on {platform.system()} {platform.machine()},"
        f" {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} at the start.\n",
        flush=True,
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that all is cleaned up.
    with ExitStack() as stack:
        scratch = tempfile.TemporaryDirectory(prefix="ledger-bench-", ignore_cleanup_errors=True)
        folder = Path(stack.enter_context(scratch))
        isolate(folder)
        bench = Workbench(folder, options, stack)
        for name in filter(options.only.__contains__, PARTS):
            start = time.monotonic()
            try:
                PARTS[name](bench)
            except FailedError as error:
                bench.fail(f"{name}: {error}")
            print(f"{name} took {time.monotonic() - start:.0f} s", file=sys.stderr)
    sys.exit(1 if bench.failures else 0)


if __name__ == "__main__":
    main()
