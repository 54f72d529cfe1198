"""What is particular to Python. Any version's syntax is read, whichever runs this."""

import re
import symtable
import warnings
from collections.abc import Iterator

from tree_sitter import Node

from ledger.analysis.code.parsers.nodes import ancestors, field, line
from ledger.analysis.code.parsers.source import Import, Symbol
from ledger.codebase.symbols import text_of

_CATCHES_A_MISSING_MODULE = r"ImportError|ModuleNotFoundError|except(?: Exception\b.*)?:"
_NEWER_SYNTAX = re.compile(
    r"""^\s*(?:(?:async )?(?:def|class) \w+\[|type \w+ *[\[=]|except\*? [\w.]+, *[\w.]|lazy )"""
    r"""|\b(?:r?t|tr)["']"""
)
"""Type parameters, `except A, B`, lazy imports and template strings."""


def first_error(root: Node, content: str) -> tuple[int, str] | None:
    """tree-sitter overlooks many errors, and this Python takes newer syntax for one."""
    try:
        with warnings.catch_warnings(action="ignore"):
            # Quicker than `ast.parse`, which makes an object of each node.
            symtable.symtable(content.removeprefix("\ufeff"), "<source>", "exec")
    except SyntaxError as error:
        lines = content.rstrip().split("\n")
        at = min(error.lineno or 1, len(lines))
        in_f_string = "f-string" in error.msg or re.search(r"""\b(?:r?f|fr)["']""", lines[at - 1])
        if not (_NEWER_SYNTAX.search(lines[at - 1]) or (in_f_string and not root.has_error)):
            return at, error.msg
    except (ValueError, RecursionError, MemoryError):  # A null byte, or nesting without end.
        pass
    return None


def describe(symbol: Symbol, node: Node) -> None:
    symbol.public = not symbol.name.startswith("_")
    if node.parent and node.parent.type == "decorated_definition":
        symbol.decorators = [
            text_of(part)[1:].strip()
            for part in node.parent.children[:-1]
            if part.type == "decorator"
        ]
    if bases := node.child_by_field_name("superclasses"):
        symbol.bases = [
            text_of(base).partition("[")[0]
            for base in bases.named_children
            if base.type != "comment"
        ]


def imports(node: Node) -> Iterator[Import]:
    names = [field(name, "name") or text_of(name) for name in node.children_by_field_name("name")]
    deferred = optional = False
    child = node
    for parent in ancestors(node):
        condition = field(parent, "condition") if parent.type == "if_statement" else ""
        guards = child == parent.child_by_field_name("consequence")
        deferred |= parent.type == "function_definition"
        deferred |= guards and bool(re.search(r"TYPE_CHECKING|__main__|^False$", condition))
        optional |= bool(re.search(r"version|platform|os\.name|find_spec|TYPE_CHECKING", condition))
        optional |= _may_fail(parent)
        child = parent
    if node.type == "import_statement":
        yield from (Import(name, line(node), [], deferred, optional) for name in names)
    else:
        yield Import(field(node, "module_name"), line(node), names or ["*"], deferred, optional)


def _may_fail(block: Node) -> bool:
    clauses = {"try_statement": "except_clause", "with_statement": "with_clause"}
    return block.type in clauses and any(
        re.search(_CATCHES_A_MISSING_MODULE, text_of(part).partition("\n")[0])
        for part in block.children
        if part.type == clauses[block.type]
    )
