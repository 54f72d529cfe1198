"""Which files an import means, in Python, JavaScript, TypeScript and Go."""

import posixpath
import re
from functools import cached_property

from ledger.analysis.code.manifests import Manifest
from ledger.analysis.code.parsers.source import Import
from ledger.codebase.files import parents
from ledger.codebase.trees import Tree

_SCRIPT_ENDINGS = ("", ".ts", ".tsx", ".js", ".jsx", ".mjs", "/index.ts", "/index.tsx", "/index.js")


class Resolver:
    def __init__(self, tree: Tree, manifests: list[Manifest]) -> None:
        self.files = tree.files
        self.folders = tree.folders
        self.manifests = manifests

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
                    return [base] if base == "." or base in self.folders else []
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
