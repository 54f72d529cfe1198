"""Files that do not parse. The other analyzers see only part of such a file."""

from collections.abc import Iterator

from ledger.analysis.code.checkout import Checkout
from ledger.analysis.code.project import is_test_data
from ledger.analysis.protocol import Analyzer, Finding
from ledger.codebase.symbols import is_source
from ledger.codebase.trees import MAX_FILE_BYTES
from ledger.text.formats import one_line

LINE_CHARS = 160


def _unparsed(code: Checkout) -> Iterator[Finding]:
    errors = {path: s.error for path, s in code.project.sources.items() if s.error}
    errors |= {m.path: (1, m.error) for m in code.project.manifests if m.error}
    for path, (line, cause) in errors.items():
        if is_test_data(path):
            continue
        seen = "".join(code.text(path).split("\n")[line - 1 : line]) if is_source(path) else ""
        # Go is parsed by a grammar that may be older than the code.
        is_unsure = path.endswith(".go") and "<<<<<<<" not in code.text(path)
        yield Finding(
            rule="does-not-parse",
            title=f"`{path}` does not parse: {one_line(cause, LINE_CHARS)}",
            action="Fix it. If it is a template, a sample or very new syntax, reject this finding.",
            severity="low" if is_unsure else "high",
            path=path,
            line=line,
            observed=(one_line(seen, LINE_CHARS) or cause,),
        )


def _too_large(code: Checkout) -> Iterator[Finding]:
    for path in code.project.sources:
        if (size := code.size_bytes(path)) > MAX_FILE_BYTES:
            yield Finding(
                rule="too-large",
                title=f"`{path}` is too large to analyze",
                action="Split it. Until then, what only this file uses may be reported as unused.",
                path=path,
                observed=(f"{size:,} bytes; the limit is {MAX_FILE_BYTES:,}",),
            )


ANALYZER = Analyzer(in_code=(_unparsed, _too_large))
