"""Packages that are imported but not declared, or declared but not imported."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from ledger.analysis.analyzers.dependencies import distributions
from ledger.analysis.analyzers.dependencies.statements import LINE_CHARS, quoted, statements
from ledger.analysis.code.checkout import Checkout
from ledger.analysis.code.manifests import Manifest, script_requirements
from ledger.analysis.code.parsers.source import Import
from ledger.analysis.code.project import is_doc, is_sample, is_test_data
from ledger.analysis.protocol import Finding
from ledger.codebase.files import is_test
from ledger.codebase.programs import vocabulary
from ledger.schemas.findings import Severity
from ledger.text.formats import counted, one_line

RELIED_ON_FILES = 5
PLACES_SHOWN = 3
PINS_A_COMMENT = 4

_NODE_MODULES = vocabulary(
    """assert async_hooks buffer bun child_process cluster console constants crypto dgram
    diagnostics_channel dns domain events fs http http2 https inspector module net os path
    perf_hooks process punycode querystring readline repl stream string_decoder sys timers tls
    trace_events tty url util v8 vm vscode wasi worker_threads zlib"""
)
_NPM_TOOL = re.compile(r"^@types/|^(?:tslib|typescript|react-dom)$|plugin|preset|loader")
_NPM_PACKAGE = re.compile(r"(?:@[\w.-]+/)?\w[\w.-]*(?=/|$)")
_LOCKS = {
    "python": ("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock"),
    "npm": ("package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"),
}

Places = list[tuple[str, Import]]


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


def undeclared(code: Checkout) -> Iterator[Finding]:
    outside: dict[tuple[str, str], Places] = defaultdict(list)
    for ecosystem, path, imported in statements(code):
        package = _package(ecosystem, imported.module)
        if package and not code.project.resolver.targets(path, imported):
            outside[ecosystem, package].append((path, imported))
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
        relevant = [each for each in code.project.manifests if each.ecosystem == ecosystem]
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
            # pip provides it to any setup script, also one that is kept as a template.
            if not (package == "setuptools" and path.endswith("setup.py"))
            # A test may write the module that it then imports.
            if not (is_test(path) and imported.deferred)
            if any(m.covers(path) and (m.name or m.required) for m in relevant)
            if not any(m.covers(path) or is_test(path) or is_test(m.path) for m in providing)
            if script_requirements(code.text(path)) is None
            if package in code.text(path)  # Else it was taken for a secret, and masked.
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
        severity=_severity(code, package, path, first, files),
        path=path,
        line=first.line,
        observed=tuple(quoted(code, *place) for place in places[:PLACES_SHOWN]),
        occurrences=len(places),
        score=files,
    )


def _severity(code: Checkout, package: str, path: str, imported: Import, files: int) -> Severity:
    """High only where a lock file shows that nothing installs it."""
    is_conditional = code.text(path).split("\n")[imported.line - 1].startswith((" ", "\t"))
    is_script = path.endswith(".py") and not code.project.resolver.is_packaged(path)
    if is_test(path) or is_conditional or is_script:
        return "low"
    names = _LOCKS["python" if path.endswith(".py") else "npm"]
    locks = [text for name in names if name in code.tree.files if (text := code.text(name).lower())]
    if locks:
        if not any(package.lower() in lock for lock in locks):
            # Bundlers resolve aliases and virtual modules, so the code may well work as it is.
            return "high" if path.endswith(".py") else "low"
        # npm shows a project the packages of its packages only by the luck of its layout.
        return "medium" if files >= RELIED_ON_FILES and not path.endswith(".py") else "low"
    # Beside a package that is an extra, it most likely comes with that one.
    extras = {name for each in code.project.manifests for name in each.others}
    beside = {each.module.partition(".")[0] for each in code.project.sources[path].imports}
    return "low" if any(_provides("python", e, b) for e in extras for b in beside) else "medium"


def _aliases(code: Checkout) -> Iterator[str]:
    """The first words of the paths that TypeScript maps to a project's own folders."""
    for path in code.files:
        if re.fullmatch(r"[tj]sconfig.*\.json", posixpath.basename(path)):
            text = code.text(path)
            yield from re.findall(r'"([^"/*]+)[^"]*"\s*:\s*\[\s*"[^"]*/', text)
            if '"baseUrl"' in text:
                yield from (posixpath.basename(folder) for folder in code.tree.folders)


def unused(code: Checkout) -> Iterator[Finding]:
    for manifest in code.project.manifests:
        if manifest.required and not (is_sample(manifest.path) or is_test(manifest.path)):
            yield from _unused_in(code, manifest)


def _unused_in(code: Checkout, manifest: Manifest) -> Iterator[Finding]:
    declaring = {each.path for each in code.project.manifests}
    paths = set(filter(manifest.covers, code.files)) - declaring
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
                action="Find out whether another package needs it, or loads it by name.",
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
        is_tool = distributions.is_used_without_import(name)
        spellings = distributions.modules_of(name)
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
