"""Modules that import each other as they load."""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import pairwise

from ledger.analysis.analyzers.dependencies.statements import quoted, statements
from ledger.analysis.code.checkout import Checkout
from ledger.analysis.code.parsers.source import Import
from ledger.analysis.code.project import is_sample
from ledger.analysis.protocol import Finding

Edges = dict[str, dict[str, Import]]


def import_cycles(code: Checkout) -> Iterator[Finding]:
    edges: Edges = defaultdict(dict)
    for _, path, imported in statements(code):
        if not (imported.deferred or path.endswith((".pyi", ".d.ts")) or is_sample(path)):
            for target in code.project.resolver.targets(path, imported):
                if target != path and not _is_for_types(code, target, imported):
                    edges[path].setdefault(target, imported)
    return (_finding(code, edges, cycle) for cycle in _cycles(edges))


def _is_for_types(code: Checkout, target: str, imported: Import) -> bool:
    """TypeScript drops an import that takes nothing but interfaces and type aliases."""
    source = code.project.sources.get(target)
    if not (source and source.language == "typescript" and imported.names):
        return False
    types = {s.name for s in source.symbols if s.header.startswith(("interface ", "type "))}
    return types.issuperset(imported.names)


def _cycles(edges: Edges) -> list[tuple[str, ...]]:
    """Shortest first, until every module that is in any cycle is in one of these."""
    edges = _without_dead_ends(edges)
    found = {_shortest_cycle(edges, start) for start in sorted(edges)} - {()}
    chosen = []
    covered: set[str] = set()
    for cycle in sorted(found, key=lambda cycle: (len(cycle), cycle)):
        if not covered.issuperset(cycle):
            chosen.append(cycle)
            covered.update(cycle)
    return chosen


def _without_dead_ends(edges: Edges) -> Edges:
    """Less the modules that no cycle leads to or from, which is nearly all of them."""
    while True:
        imported = {target for targets in edges.values() for target in targets}
        kept = {
            path: targets
            for path, targets in edges.items()
            if path in imported and not edges.keys().isdisjoint(targets)
        }
        if len(kept) == len(edges):
            return kept
        edges = kept


def _shortest_cycle(edges: Edges, start: str) -> tuple[str, ...]:
    came_from = {start: start}
    pending = deque([start])
    while pending:
        node = pending.popleft()
        if start in edges.get(node, ()):
            cycle = [node]
            while cycle[0] != start:
                cycle.insert(0, came_from[cycle[0]])
            first = cycle.index(min(cycle))
            return (*cycle[first:], *cycle[:first])
        for target in sorted(edges.get(node, {}).keys() - came_from.keys()):
            came_from[target] = node
            pending.append(target)
    return ()


def _finding(code: Checkout, edges: Edges, cycle: tuple[str, ...]) -> Finding:
    steps = [(path, edges[path][target]) for path, target in pairwise((*cycle, cycle[0]))]
    return Finding(
        rule="cycle",
        subject=" ".join(cycle[1:]),
        title="Import cycle: " + " → ".join(f"`{path}`" for path in (*cycle, cycle[0])),
        action="Move what these share into a module of its own, or import it where it is used.",
        path=cycle[0],
        line=steps[0][1].line,
        observed=tuple(quoted(code, *step) for step in steps),
        score=1 / len(cycle),
    )
