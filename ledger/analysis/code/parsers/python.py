"""What is particular to Python. Both parsers take any version's syntax, whichever runs them."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from ledger.analysis.code.parsers.nodes import ancestors, field, line
from ledger.analysis.code.parsers.source import Import, Source, Symbol
from ledger.codebase.symbols import text_of

_CATCHES_A_MISSING_MODULE = r"ImportError|ModuleNotFoundError|except(?: Exception\b.*)?:"


def measure(source: Source, content: str) -> None:
    """Adds each function's cognitive complexity, or else why the file does not parse."""
    from complexipy import code_complexity

    try:
        functions = code_complexity(content, no_ignore=True).functions
    except ValueError as error:
        message = str(error).removeprefix("Failed to parse code: ")
        cause, _, span = message.partition(" at byte range ")
        before = content.encode()[: int(span.partition(".")[0] or 0)]
        source.error = (min(before.count(b"\n"), content.rstrip().count("\n")) + 1, cause)
        return
    scores = {function.line_end: function.complexity for function in functions}
    for symbol in source.symbols:
        if symbol.kind == "function":
            # tree-sitter counts trailing comments to a function.
            ends = range(symbol.end, symbol.line - 1, -1)
            symbol.complexity = next((scores[end] for end in ends if end in scores), 0)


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
    if body := node.child_by_field_name("body"):
        first = next((part for part in body.named_children if part.type != "comment"), body)
        symbol.documented = bool(first.children) and first.children[0].type.endswith("string")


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
