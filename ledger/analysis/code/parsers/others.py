"""What is read from Go, JavaScript, TypeScript, Rust, Java, C# and Ruby."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from ledger.analysis.code.parsers.nodes import Captures, ancestors, field, line
from ledger.analysis.code.parsers.source import Import, Symbol
from ledger.codebase.symbols import text_of

_CALLED_IMPORT = re.compile(rb"""\b(require|import)\(\s*["']([^"'\n]+)["']\s*\)""")
_EXPORT_FROM = re.compile(
    rb"""(?m)^export (type )?(?:\*[\w ]*?|\{[^{}]*\}) from ["']([^"'\n]+)["']"""
)
_WRAPPERS = ("declaration", "export_statement", "spec_list")


def describe(symbol: Symbol, node: Node, language: str) -> None:
    outer = node
    while outer.parent and outer.parent.type.endswith(_WRAPPERS) and node.type != "method_elem":
        outer = outer.parent
    before = outer.prev_named_sibling
    while before and before.type.endswith(("attribute_item", "decorator", "comment")):
        if not before.type.endswith("comment"):
            symbol.decorators.append(text_of(before))
        before = before.prev_named_sibling
    lead = text_of(outer)[: node.start_byte - outer.start_byte + len(symbol.header)]
    modifiers = _before(symbol.name, lead)
    symbol.decorators += re.findall(r"@\w+|^\[\w+", modifiers)
    match language:
        case "go":
            symbol.public = symbol.name[0].isupper()
        case "javascript" | "typescript":
            symbol.public = "private" not in modifiers if symbol.owner else "export" in modifiers
            # Whatever is handed an object may call its methods.
            symbol.public |= bool(outer.parent and outer.parent.type == "object")
            # What `declare module` or `declare global` holds is merged into another's types.
            symbol.public |= any(part.type == "ambient_declaration" for part in ancestors(node))
        case "rust":
            in_trait = any(
                part.type == "trait_item" or part.child_by_field_name("trait")
                for part in ancestors(node)
            )
            symbol.public = in_trait or bool(re.search(r"\bpub\b(?!\()", modifiers))
        case _:
            symbol.public = "private" not in modifiers


def _before(name: str, lead: str) -> str:
    places = (word.start() for word in re.finditer(r"\w+", lead) if word[0] == name)
    return lead[: next(places, None)]


def imports(language: str, found: Captures, code: bytes) -> Iterator[Import]:
    """Only Go's and those of JavaScript and TypeScript. `code` is the file without comments."""
    for node in found["import"]:
        if module := (field(node, "path") or field(node, "source"))[1:-1]:
            braces = re.match(r"import \{([^}]*)\}", text_of(node))
            names = re.findall(r"(?:^|,)\s*(?:type )?(\w+)", braces[1]) if braces else []
            yield Import(
                module, line(node), names, deferred=text_of(node).startswith("import type ")
            )
    if language in ("javascript", "typescript"):
        for match in (*_EXPORT_FROM.finditer(code), *_CALLED_IMPORT.finditer(code)):
            start = code.rfind(b"\n", 0, match.start()) + 1
            is_nested = code[start : start + 1].isspace()
            yield Import(
                match[2].decode(),
                code.count(b"\n", 0, start) + 1,
                deferred=is_nested or match[1] in (b"type ", b"import"),
                optional=is_nested,
            )


def first_error(language: str, node: Node, data: bytes) -> tuple[int, str] | None:
    """Only Go's grammar keeps up with its language. Elsewhere, valid code often has errors."""
    if node.has_error and (marker := re.search(rb"(?m)^<{7} ", data)):
        return data.count(b"\n", 0, marker.start()) + 1, "a merge conflict is unresolved"
    if not node.has_error or language != "go":
        return None
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    return line(node), f"expected {node.type}" if node.is_missing else "unexpected text"
