"""The import graph of one checkout or several: Python and JavaScript by file, Go by package."""

import json
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator

import msgspec
from msgspec import Struct

from ledger.analysis.code.checkout import Checkout
from ledger.analysis.code.parsers.source import Import
from ledger.analysis.code.project import Project
from ledger.store import Store


class Module(Struct, frozen=True):
    """`id` is the path, after the checkout's name if there are several."""

    id: str
    checkout: str
    path: str


class Edge(Struct, frozen=True):
    """`source` imports `target`. It is `deferred` if only for types, or in a function."""

    source: str
    target: str
    deferred: bool


class ImportGraph(Struct, frozen=True):
    nodes: list[Module]
    edges: list[Edge]


def import_graph(store: Store, *checkouts: str | os.PathLike[str]) -> ImportGraph:
    """Return which modules import which, within and between checkouts. Nothing is recorded."""
    projects: dict[str, Project] = {}
    for code in {c.root: c for c in (Checkout(store.home, f) for f in checkouts or ["."])}.values():
        projects[str(code.root) if code.root.name in projects else code.root.name] = code.project
    nodes: dict[str, Module] = {}
    eager: dict[tuple[str, str], bool] = defaultdict(bool)

    def node(name: str, path: str) -> str:
        path = (posixpath.dirname(path) or ".") if path.endswith(".go") else path
        id = f"{name}/{path}" if len(projects) > 1 else path
        return nodes.setdefault(id, Module(id, name, path)).id

    for name, project in projects.items():
        for path, source in project.sources.items():
            if source.language in ("python", "go", "javascript", "typescript"):
                importer = node(name, path)
                for imported in source.imports:
                    for home, target in _anywhere(projects, name, path, imported):
                        eager[importer, node(home, target)] |= not imported.deferred
    edges = [Edge(*ends, not eager[ends]) for ends in sorted(eager) if ends[0] != ends[1]]
    return ImportGraph([nodes[id] for id in sorted(nodes)], edges)


def _anywhere(
    projects: dict[str, Project], own: str, path: str, imported: Import
) -> Iterator[tuple[str, str]]:
    for name in sorted(projects, key=lambda name: name != own):
        if targets := projects[name].resolver.targets(path, imported, from_outside=name != own):
            yield from ((name, target) for target in targets)
            return


def mermaid(graph: ImportGraph) -> str:
    number = {node.id: f"n{index}" for index, node in enumerate(graph.nodes)}

    def label(text: str) -> str:
        return re.sub(r"[^\w/. -]|\b_+|_+\b", lambda m: "".join(f"#{ord(c)};" for c in m[0]), text)

    nodes = (f'  {number[node.id]}["{label(node.id)}"]' for node in graph.nodes)
    edges = (
        f"  {number[edge.source]} {'-.->' if edge.deferred else '-->'} {number[edge.target]}"
        for edge in graph.edges
    )
    return "\n".join(["flowchart LR", *nodes, *edges])


def dot(graph: ImportGraph) -> str:
    quoted = {node.id: json.dumps(node.id, ensure_ascii=False) for node in graph.nodes}
    edges = (
        f"  {quoted[edge.source]} -> {quoted[edge.target]}{' [style=dashed]' * edge.deferred};"
        for edge in graph.edges
    )
    nodes = (f"  {name};" for name in quoted.values())
    return "\n".join(["digraph imports {", "  rankdir=LR;", *nodes, *edges, "}"])


FORMATS: dict[str, Callable[[ImportGraph], str]] = {
    "json": lambda graph: msgspec.json.format(msgspec.json.encode(graph), indent=2).decode(),
    "mermaid": mermaid,
    "dot": dot,
}
