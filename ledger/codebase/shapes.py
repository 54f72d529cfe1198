"""The shape of a source file: what it imports, defines, extends and is decorated with."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ledger.codebase.symbols import syntax, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

OPENING_CHARS = 3_000
"""A file shows its shape at the top, and the parser copes with the cut."""

_IMPORTS = frozenset(
    {"import_statement", "import_from_statement", "import_declaration", "use_declaration"}
    | {"using_directive", "call"}
)
_BASES = frozenset(
    {"argument_list", "class_heritage", "superclass", "super_interfaces", "base_list"}
)
_DECORATIONS = frozenset({"decorator", "attribute_list", "modifiers"})
_QUOTED = re.compile(r"""["']([\w@./:-]+)["']""")
_DOTTED = re.compile(r"(?:from|import|use|using)(?: static)? +([\w.:]*\w)")
_LAST_WORD = re.compile(r"(?<=[a-z])[A-Z][a-z]+$|(?<=[a-z])_[a-z]+$")


def traits(path: str, source: str) -> frozenset[str]:
    """Such as `imports click`, `defines *Handler`, `extends Model` or `uses @app.route`."""
    root, definitions = syntax(path, source[:OPENING_CHARS])
    found = {f"imports {name}" for node in root.named_children for name in _imported(node)}
    for node, name in definitions:
        if "field" not in node.type and "property" not in node.type and name[0] != "_":
            found.add(f"defines {name}")
            found.update(f"defines *{ending}" for ending in _LAST_WORD.findall(name))
            found.update(_features(node))
    return frozenset(found)


def _imported(node: "Node") -> list[str]:
    text = text_of(node) if node.type in _IMPORTS else ""
    if node.type == "call" and not text.startswith("require"):
        return []
    names = _QUOTED.findall(text) or _DOTTED.findall(text)[:1]
    return [name.lstrip("./") or name for name in names]


def _features(node: "Node") -> Iterator[str]:
    parts = node.named_children
    if node.parent and node.parent.type == "decorated_definition":
        parts = parts + node.parent.named_children
    for part in parts:
        if part.type in _BASES:
            yield from (f"extends {name}" for name in re.findall(r"\b[A-Z]\w+", text_of(part)))
        elif part.type in _DECORATIONS:
            yield from (f"uses @{name}" for name in re.findall(r"[@\[]([\w.]+)", text_of(part))[:1])
