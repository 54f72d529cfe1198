"""The import graph of one checkout or several: Python and JavaScript by file, Go by package."""

import json
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property

import msgspec
from msgspec import Struct

from ledger.analysis.code.checkout import Checkout
from ledger.analysis.code.manifests import Manifest, manifests
from ledger.analysis.code.parsing.source import Import
from ledger.codebase.trees import parents
from ledger.store import Store

_SCRIPT_ENDINGS = ("", ".ts", ".tsx", ".js", ".jsx", ".mjs", "/index.ts", "/index.tsx", "/index.js")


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


class Graph(Struct, frozen=True):
    nodes: list[Module]
    edges: list[Edge]


class Resolver:
    """Finds the files of one checkout that an import means."""

    def __init__(self, code: Checkout) -> None:
        self.code = code
        self.files = code.tree.files
        self.manifests = manifests(code)

    def targets(self, path: str, imported: Import, *, from_outside: bool = False) -> list[str]:
        """With `from_outside`, `path` is in another checkout, and only published names count."""
        is_relative = imported.module.startswith(".")
        if from_outside and is_relative:
            return []
        if path.endswith((".py", ".pyi")):
            return self._python(None if from_outside else path, imported)
        if is_relative:
            base = posixpath.normpath(posixpath.join(posixpath.dirname(path), imported.module))
            return self._script(base)
        for manifest in self._named:
            if f"{imported.module}/".startswith(f"{manifest.name}/"):
                rest = imported.module.removeprefix(manifest.name)
                base = posixpath.normpath(f"./{manifest.folder}/{rest}")
                if manifest.ecosystem == "go":
                    return [base] if base == "." or base in self.code.tree.folders else []
                inner = posixpath.normpath(f"./{manifest.folder}/src/{rest}")
                return self._script(base) or self._script(inner) or [manifest.path]
        return [] if from_outside or path.endswith(".go") else self._aliased(path, imported.module)

    def _aliased(self, path: str, module: str) -> list[str]:
        """Bundlers are often set to look in `src`, with or without `@/` in front."""
        source_folders = (folder for folder in parents(path) if posixpath.basename(folder) == "src")
        name = re.sub(r"^[@~]/", "", module)
        found = [file for folder in source_folders for file in self._script(f"{folder}/{name}")]
        is_package = any(name in (*each.required, *each.others) for each in self.manifests)
        return [] if is_package and name == module else found[:1]

    def is_packaged(self, path: str) -> bool:
        """Whether a Python file is part of something with a name to be installed by."""
        return any(m.ecosystem == "python" and m.name and m.covers(path) for m in self.manifests)

    @cached_property
    def _named(self) -> list[Manifest]:
        named = (m for m in self.manifests if m.name and m.ecosystem != "python")
        return sorted(named, key=lambda manifest: -len(manifest.name))

    @cached_property
    def _python_roots(self) -> list[str]:
        folders = ["", *(m.folder for m in self.manifests if m.ecosystem == "python" and m.name)]
        return [
            posixpath.join(f, inner) for f in dict.fromkeys(folders) for inner in ("", "src", "lib")
        ]

    def _python(self, path: str | None, imported: Import) -> list[str]:
        module = imported.module.lstrip(".")
        above = [*parents(path or ""), ""]
        if dots := len(imported.module) - len(module):
            roots = above[dots - 1 : dots]
        else:
            # A script or test has its own folder on the path, or the one above its package.
            plain = [folder for folder in above if f"{folder}/__init__.py" not in self.files]
            roots = [*plain, *self._python_roots]
        for root in roots:
            base = posixpath.join(root, *filter(None, module.split("."))).rstrip("/")
            own = self._module(base)
            found = [self._module(posixpath.join(base, name)) or own for name in imported.names]
            if targets := [target for target in dict.fromkeys(found or [own]) if target]:
                return targets
        return []

    def _module(self, base: str) -> str | None:
        spellings = (posixpath.join(base, "__init__.py"), f"{base}.py")
        return next((path for path in spellings if path in self.files), None)

    def _script(self, base: str) -> list[str]:
        # TypeScript names a file by what it compiles to.
        stems = (base, base.removesuffix(".js"))
        paths = (f"{stem}{end}".removeprefix("./") for stem in stems for end in _SCRIPT_ENDINGS)
        return [path for path in paths if path in self.files][:1]


def import_graph(store: Store, *checkouts: str | os.PathLike[str]) -> Graph:
    """Which modules import which, within and between checkouts. Nothing is recorded."""
    resolvers: dict[str, Resolver] = {}
    for code in {c.root: c for c in (Checkout(store.home, f) for f in checkouts or ["."])}.values():
        resolvers[str(code.root) if code.root.name in resolvers else code.root.name] = Resolver(
            code
        )
    nodes: dict[str, Module] = {}
    eager: dict[tuple[str, str], bool] = defaultdict(bool)

    def node(name: str, path: str) -> str:
        path = (posixpath.dirname(path) or ".") if path.endswith(".go") else path
        id = f"{name}/{path}" if len(resolvers) > 1 else path
        return nodes.setdefault(id, Module(id, name, path)).id

    for name, resolver in resolvers.items():
        for path, source in resolver.code.project.sources.items():
            if source.language in ("python", "go", "javascript", "typescript"):
                importer = node(name, path)
                for imported in source.imports:
                    for home, target in _anywhere(resolvers, name, path, imported):
                        eager[importer, node(home, target)] |= not imported.deferred
    edges = [Edge(*ends, not eager[ends]) for ends in sorted(eager) if ends[0] != ends[1]]
    return Graph([nodes[id] for id in sorted(nodes)], edges)


def _anywhere(
    resolvers: dict[str, Resolver], own: str, path: str, imported: Import
) -> Iterator[tuple[str, str]]:
    for name in sorted(resolvers, key=lambda name: name != own):
        if targets := resolvers[name].targets(path, imported, from_outside=name != own):
            yield from ((name, target) for target in targets)
            return


def mermaid(graph: Graph) -> str:
    number = {node.id: f"n{index}" for index, node in enumerate(graph.nodes)}

    def label(text: str) -> str:
        return re.sub(r"[^\w/. -]|\b_+|_+\b", lambda m: "".join(f"#{ord(c)};" for c in m[0]), text)

    nodes = (f'  {number[node.id]}["{label(node.id)}"]' for node in graph.nodes)
    edges = (
        f"  {number[edge.source]} {'-.->' if edge.deferred else '-->'} {number[edge.target]}"
        for edge in graph.edges
    )
    return "\n".join(["flowchart LR", *nodes, *edges])


def dot(graph: Graph) -> str:
    quoted = {node.id: json.dumps(node.id, ensure_ascii=False) for node in graph.nodes}
    edges = (
        f"  {quoted[edge.source]} -> {quoted[edge.target]}{' [style=dashed]' * edge.deferred};"
        for edge in graph.edges
    )
    nodes = (f"  {name};" for name in quoted.values())
    return "\n".join(["digraph imports {", "  rankdir=LR;", *nodes, *edges, "}"])


FORMATS: dict[str, Callable[[Graph], str]] = {
    "json": lambda graph: msgspec.json.format(msgspec.json.encode(graph), indent=2).decode(),
    "mermaid": mermaid,
    "dot": dot,
}
