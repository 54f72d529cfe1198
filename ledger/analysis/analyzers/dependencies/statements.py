"""The import statements that this analyzer reads."""

from collections.abc import Iterator

from ledger.analysis.code.checkout import Checkout
from ledger.analysis.code.parsers.source import Import

LINE_CHARS = 120

_ECOSYSTEMS = {"python": "python", "javascript": "npm", "typescript": "npm"}


def statements(code: Checkout) -> Iterator[tuple[str, str, Import]]:
    """Each one with its ecosystem and file."""
    for path, source in code.project.sources.items():
        if ecosystem := _ECOSYSTEMS.get(source.language):
            yield from ((ecosystem, path, imported) for imported in source.imports)


def quoted(code: Checkout, path: str, imported: Import) -> str:
    line = code.text(path).split("\n")[imported.line - 1].strip()
    statement = line[:LINE_CHARS] if imported.module in line else imported.module
    return f"{path}:{imported.line}: {statement}"
