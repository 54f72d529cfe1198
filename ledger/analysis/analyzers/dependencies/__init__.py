"""Import cycles, and packages that are imported but not declared, or declared but not imported."""

import posixpath
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import pairwise

from ledger.analysis.analyzers.dependencies import distributions
from ledger.analysis.code.checkout import Checkout
from ledger.analysis.code.imports import Resolver
from ledger.analysis.code.manifests import Manifest, script_requirements
from ledger.analysis.code.parsing.source import Import
from ledger.analysis.code.project import is_doc, is_sample, is_test, is_test_data
from ledger.analysis.protocol import Analyzer, Context, Finding
from ledger.harvest.programs import vocabulary
from ledger.projectors.engine.text import counted, one_line

PLACES_SHOWN = 3
PINS_A_COMMENT = 4
LINE_CHARS = 120

_ECOSYSTEMS = {"python": "python", "javascript": "npm", "typescript": "npm"}
_NODE_MODULES = vocabulary(
    """assert async_hooks buffer bun child_process cluster console crypto dgram dns events fs http
    http2 https inspector module net os path perf_hooks process punycode querystring readline stream
    string_decoder timers tls tty url util v8 vm vscode worker_threads zlib"""
)
_NPM_TOOL = re.compile(r"^@types/|^(?:tslib|typescript|react-dom)$|plugin|preset|loader")
_NPM_PACKAGE = re.compile(r"(?:@[\w.-]+/)?\w[\w.-]*(?=/|$)")

Edges = dict[str, dict[str, Import]]
Places = list[tuple[str, Import]]


def find(context: Context) -> Iterator[Finding]:
    code = context.code
    resolver = Resolver(code)
    edges: Edges = defaultdict(dict)
    outside: dict[tuple[str, str], Places] = defaultdict(list)
    for path, source in code.project.sources.items():
        ecosystem = _ECOSYSTEMS.get(source.language)
        for imported in source.imports if ecosystem else ():
            targets = resolver.targets(path, imported)
            if not (imported.deferred or path.endswith((".pyi", ".d.ts")) or is_sample(path)):
                run = (to for to in targets if not _is_for_types(code, to, imported))
                edges[path] = {to: imported for to in run if to != path} | edges[path]
            if ecosystem and (package := _package(ecosystem, imported.module)) and not targets:
                outside[ecosystem, package].append((path, imported))
    yield from (_cycle_finding(code, edges, cycle) for cycle in cycles(edges))
    yield from _undeclared(code, resolver.manifests, outside)
    for manifest in resolver.manifests:
        yield from _unused(code, manifest, resolver.manifests)


def _is_for_types(code: Checkout, target: str, imported: Import) -> bool:
    """TypeScript drops an import that takes nothing but interfaces and type aliases."""
    source = code.project.sources.get(target)
    if not (source and source.language == "typescript" and imported.names):
        return False
    types = {s.name for s in source.symbols if s.header.startswith(("interface ", "type "))}
    return types.issuperset(imported.names)


def cycles(edges: Edges) -> list[tuple[str, ...]]:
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


def _cycle_finding(code: Checkout, edges: Edges, cycle: tuple[str, ...]) -> Finding:
    steps = [(path, edges[path][target]) for path, target in pairwise((*cycle, cycle[0]))]
    # A package that gathers its modules' names is the usual and least harmful way into a cycle.
    is_by_index = any(re.search(r"/(?:__init__|index)\.\w+$", path) for path in cycle)
    return Finding(
        rule="cycle",
        subject=" ".join(cycle[1:]),
        title="Import cycle: " + " → ".join(f"`{path}`" for path in (*cycle, cycle[0])),
        action="Move what these share into a module of its own, or import it where it is used.",
        severity="low" if is_by_index else "medium",
        path=cycle[0],
        line=steps[0][1].line,
        observed=tuple(_quoted(code, *step) for step in steps),
        score=1 / len(cycle),
    )


def _package(ecosystem: str, module: str) -> str | None:
    if ecosystem == "python":
        top = module.partition(".")[0]
        return None if top in distributions.STANDARD_MODULES else top
    named = _NPM_PACKAGE.match(module)
    return named[0] if named and named[0] not in _NODE_MODULES else None


def _provides(ecosystem: str, declared: str, package: str) -> bool:
    if ecosystem == "npm":
        return declared in (package, f"@types/{package}")
    names = distributions.modules_of(declared)
    return package.lower() in names or distributions.is_in_namespace(declared, package)


def _undeclared(
    code: Checkout, manifests: list[Manifest], outside: dict[tuple[str, str], Places]
) -> Iterator[Finding]:
    own = {
        part.partition(".")[0]
        for path in code.tree.files
        for part in path.split("/")
        if path.endswith((".py", ".pyx", ".pyi"))
    }
    own |= set(_aliases(code))
    for (ecosystem, package), places in outside.items():
        if package in own or package.partition("/")[0] in own or package.startswith("_"):
            continue
        relevant = [manifest for manifest in manifests if manifest.ecosystem == ecosystem]
        providing = [
            manifest
            for manifest in relevant
            for name in (manifest.name, *manifest.required, *manifest.others)
            if _provides(ecosystem, name, package)
        ] + [manifest for manifest in relevant if manifest.error]
        missing = [
            (path, imported)
            for path, imported in places
            if not (imported.optional or is_sample(path) or is_test_data(path))
            # pip provides it to any `setup.py`.
            if (package, posixpath.basename(path)) != ("setuptools", "setup.py")
            # A test may write the module that it then imports.
            if not (is_test(path) and imported.deferred)
            if any(m.covers(path) and (m.name or m.required) for m in relevant)
            if not any(m.covers(path) or is_test(path) or is_test(m.path) for m in providing)
            if script_requirements(code.text(path)) is None
        ]
        if missing:
            yield _undeclared_finding(code, package, missing)


def _undeclared_finding(code: Checkout, package: str, places: Places) -> Finding:
    places = sorted(places, key=lambda place: (is_test(place[0]), place[1].deferred, place[0]))
    path, first = places[0]
    files = len({path for path, _ in places})
    return Finding(
        rule="undeclared",
        subject=package,
        title=f"`{package}` is imported in {counted(files, 'file')}, but no manifest declares it",
        action="Declare it. At best it is installed because something else needs it today.",
        severity="low" if is_test(path) else "medium" if first.deferred else "high",
        path=path,
        line=first.line,
        observed=tuple(_quoted(code, *place) for place in places[:PLACES_SHOWN]),
        occurrences=len(places),
        score=files,
    )


def _aliases(code: Checkout) -> Iterator[str]:
    """The first words of the paths that TypeScript maps to a project's own folders."""
    for path in code.files:
        if re.fullmatch(r"[tj]sconfig.*\.json", posixpath.basename(path)):
            text = code.text(path)
            yield from re.findall(r'"([^"/*]+)[^"]*"\s*:\s*\[\s*"[^"]*/', text)
            if '"baseUrl"' in text:
                yield from (posixpath.basename(folder) for folder in code.tree.folders)


def _unused(code: Checkout, manifest: Manifest, manifests: list[Manifest]) -> Iterator[Finding]:
    if not manifest.required or is_sample(manifest.path) or is_test(manifest.path):
        return
    paths = set(filter(manifest.covers, code.files)) - {each.path for each in manifests}
    sources = [source for path, source in code.project.sources.items() if path in paths]
    modules = {each.module for source in sources for each in source.imports}
    imported = set(filter(None, (_package(manifest.ecosystem, module) for module in modules)))
    text = code.text(manifest.path)
    for name in manifest.required if sources else ():
        is_imported = any(_provides(manifest.ecosystem, name, package) for package in imported)
        if not (
            is_imported
            or _is_pinned_for_another(manifest, text, name)
            or _may_be_loaded(code, manifest, name, paths)
        ):
            declared = re.search(rf"""(?m)^(?:.*["'])? *{re.escape(name)}(?![\w.-]).*""", text)
            yield Finding(
                rule="unused",
                subject=name,
                title=f"`{name}` is declared, but nothing imports it",
                action="Remove it, unless it is a plugin or pins what another package needs.",
                severity="medium",
                path=manifest.path,
                line=text.count("\n", 0, declared.end()) + 1 if declared else 1,
                observed=(one_line(declared[0], LINE_CHARS) if declared else name,),
            )


def _is_pinned_for_another(manifest: Manifest, text: str, name: str) -> bool:
    """Whether a comment in its paragraph of the manifest names another dependency."""
    paragraph = next((part for part in text.split("\n\n") if name in part), "")
    explained = re.findall(r"[\w-]+", " ".join(re.findall(r"#.*", paragraph)))
    is_short = (
        len(set(re.findall(r"[\w.-]+", paragraph)) & set(manifest.required)) <= PINS_A_COMMENT
    )
    return is_short and bool(set(explained) & set(manifest.required) - {name})


def _may_be_loaded(code: Checkout, manifest: Manifest, name: str, paths: set[str]) -> bool:
    """Whether it is a tool or driver, or stands in settings or at the start of a string."""
    if manifest.ecosystem == "python":
        is_tool, spellings = (
            distributions.is_used_without_import(name),
            distributions.modules_of(name),
        )
    else:
        is_tool = bool(_NPM_TOOL.search(name)) or code.text(manifest.path).count(name) > 1
        spellings = set()
    named = "|".join(map(re.escape, filter(None, {name, *spellings})))
    in_source = re.compile(rf"""(?i)["'](?:{named})["'.:/]""")
    # In settings it starts a line, a value or a command. Anywhere else it is prose.
    lead = r"""(?:^|["'=:\[,&]|\b(?:run|RUN|exec|npx)| -m?)"""
    in_settings = re.compile(rf"(?m){lead} *(?:{named})(?![\w-])")
    return is_tool or any(
        (in_source if path in code.project.sources else in_settings).search(code.text(path))
        for path in paths
        if path in code.project.sources or (path in code.project.texts and not is_doc(path))
    )


def _quoted(code: Checkout, path: str, imported: Import) -> str:
    line = code.text(path).split("\n")[imported.line - 1].strip()
    statement = line[:LINE_CHARS] if imported.module in line else imported.module
    return f"{path}:{imported.line}: {statement}"


ANALYZER = Analyzer("Import cycles; undeclared and unused packages", find, brings=("syntax",))
