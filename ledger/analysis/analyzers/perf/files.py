"""Tests that sleep, and files that weigh on every clone."""

import re
from collections import defaultdict
from collections.abc import Iterator

from ledger.analysis.code.checkout import Checkout
from ledger.analysis.protocol import Finding
from ledger.codebase.files import is_test
from ledger.codebase.git import literal
from ledger.projectors.findings import duration

LONG_SLEEP_SECONDS = 0.1
VERY_LONG_SLEEP_SECONDS = 5
SLEEPS_SHOWN = 5
HEAVY_BYTES = 1_000_000
VERY_HEAVY_BYTES = 10_000_000
LFS_POINTER_BYTES = 1024


def sleeps_in_tests(code: Checkout) -> Iterator[Finding]:
    for path, source in code.project.sources.items():
        by_test = defaultdict(list)
        for sleep in source.sleeps if is_test(path) else ():
            is_faked = source.words.keys() & {"useFakeTimers", "synctest"}
            if sleep.seconds >= LONG_SLEEP_SECONDS and not is_faked:
                by_test[sleep.within].append(sleep)
        for test, sleeps in by_test.items():
            seconds = round(sum(sleep.seconds for sleep in sleeps), 3)
            yield Finding(
                rule="sleep-in-test",
                subject=test,
                title=f"`{test or path}` sleeps for {duration(seconds)}",
                action="Wait for the condition itself, or use a fake clock.",
                severity="medium" if seconds >= VERY_LONG_SLEEP_SECONDS else "low",
                path=path,
                line=sleeps[0].line,
                observed=tuple(sleep.call for sleep in sleeps[:SLEEPS_SHOWN]),
                seconds=seconds,
                occurrences=len(sleeps),
                score=seconds,
            )


def heavy_files(code: Checkout) -> Iterator[Finding]:
    for path in sorted(filter(str.isprintable, code.tree.files - code.tree.untracked)):
        size = code.size_bytes(path)
        is_needed = path in code.project.sources or re.search(r"lock(?:\.\w+)?$", path)
        if size >= (VERY_HEAVY_BYTES if is_needed else HEAVY_BYTES) and not _in_lfs(code, path):
            yield Finding(
                rule="heavy-file",
                title=f"`{path}` weighs {size / 1e6:,.1f} MB",
                action="Shrink it, build or download it when needed, or move it to Git LFS.",
                severity="medium" if size >= VERY_HEAVY_BYTES else "low",
                path=path,
                observed=(f"{size:,} bytes in every clone",),
                score=round(size / HEAVY_BYTES, 1),
            )


def _in_lfs(code: Checkout, path: str) -> bool:
    """git then holds only a pointer."""
    stored = (
        code.git and code.head and code.git.run("ls-tree", "-l", code.head, "--", literal(path))
    )
    size = stored.split()[3] if stored else ""
    return size.isdigit() and int(size) < LFS_POINTER_BYTES
