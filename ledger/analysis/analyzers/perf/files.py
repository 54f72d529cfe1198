"""Files that weigh on every clone."""

import re
from collections.abc import Iterator

from ledger.analysis.code.checkout import Checkout
from ledger.analysis.protocol import Finding
from ledger.codebase.git import literal

HEAVY_BYTES = 1_000_000
VERY_HEAVY_BYTES = 10_000_000
LFS_POINTER_BYTES = 1024


def heavy_files(code: Checkout) -> Iterator[Finding]:
    for path in sorted(set(code.files) - code.tree.untracked):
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
