"""The functions, types, constants and fields that a source file defines, found by tree-sitter."""

from collections.abc import Iterator
from functools import cache, lru_cache
from importlib import import_module
from posixpath import splitext
from typing import TYPE_CHECKING, NamedTuple

from ledger.codebase.definitions import Definition
from ledger.codebase.programs import vocabulary

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

PARSES_KEPT = 32

GRAMMARS = {
    suffix: grammar
    for grammar, suffixes in {
        "python.language": ".py .pyi",
        "go.language": ".go",
        "javascript.language": ".js .jsx .mjs .cjs",
        "typescript.language_typescript": ".ts .mts .cts",
        "typescript.language_tsx": ".tsx",
        "rust.language": ".rs",
        "java.language": ".java",
        "c_sharp.language": ".cs",
        "ruby.language": ".rb .rake",
    }.items()
    for suffix in suffixes.split()
}
"""For each suffix, the function of a `tree_sitter_*` package that gives its grammar."""


# The grammars name their nodes alike, so one table serves them all.
CONTAINERS = vocabulary("""
    class_definition class_declaration abstract_class_declaration interface_declaration class module
    enum_declaration struct_declaration record_declaration annotation_type_declaration type_spec
    type_alias_declaration struct_item enum_item union_item trait_item mod_item""")
_LEAVES = vocabulary("""
    function_definition function_declaration generator_function_declaration function_signature
    method_definition method_declaration method_signature abstract_method_signature method_elem
    method singleton_method function_item function_signature_item macro_definition type_item
    const_item static_item enum_variant const_spec var_spec type_alias field_declaration
    variable_declarator public_field_definition field_definition property_signature enum_constant
    enum_assignment property_declaration delegate_declaration enum_member_declaration assignment""")
# What is defined in these is local.
_CLOSURES = vocabulary("""
    arrow_function function_expression func_literal lambda lambda_expression closure_expression
    constructor_declaration do_block""")
_WRAPPERS = vocabulary("decorated_definition field_declaration")
_LAYOUT = vocabulary(", ;")


class Outline(NamedTuple):
    """`sound` is false if some of the file could not be parsed, so definitions may be missing."""

    definitions: tuple[Definition, ...] = ()
    sound: bool = True


def is_source(path: str) -> bool:
    """Return whether there is a grammar for the file's extension."""
    return splitext(path)[1] in GRAMMARS


def outline(path: str, source: str, only: str = "") -> Outline:
    """All but local definitions, in the order of the file. `only` one name is quicker."""
    if not source or only not in source or not is_source(path):
        return Outline()
    sound, named = _parse(GRAMMARS[splitext(path)[1]], source)
    found = (
        Definition(name, owner, path, _body(node, name), node.start_point[0] + 1)
        for node, name, owner in named
        if only in ("", name)
    )
    return Outline(tuple(found), sound)


def defined_names(path: str, source: str) -> set[tuple[str, str]]:
    """The name and owner of each definition in the outline, at a fraction of its cost."""
    if not (source and is_source(path)):
        return set()
    return {(name, owner) for _, name, owner in _parse(GRAMMARS[splitext(path)[1]], source)[1]}


def syntax(path: str, source: str) -> tuple["Node", list[tuple["Node", str]]]:
    """A source file's tree, and the node and name of each of its definitions."""
    root = parser(GRAMMARS[splitext(path)[1]]).parse(source.encode()).root_node
    return root, [(node, name) for node, name, _ in definitions_in(root)]


@lru_cache(PARSES_KEPT)
def _parse(grammar: str, source: str) -> tuple[bool, list[tuple["Node", str, str]]]:
    root = parser(grammar).parse(source.encode()).root_node
    return not root.has_error, list(definitions_in(root))


def _body(node: "Node", name: str) -> str:
    whole = node.parent if node.parent and node.parent.type in _WRAPPERS else node
    return " ".join(token for token in _tokens(whole) if token != name)


@cache
def parser(grammar: str) -> "Parser":
    """Return a tree-sitter parser for a grammar in `GRAMMARS`."""
    from tree_sitter import Language, Parser

    package, _, function = grammar.partition(".")
    return Parser(Language(getattr(import_module(f"tree_sitter_{package}"), function)()))


def definitions_in(root: "Node") -> Iterator[tuple["Node", str, str]]:
    """The node, name and owner of each definition that is not local."""
    pending = [(root, "")]
    while pending:
        node, owner = pending.pop()
        kind = node.type
        names = _names(node) if kind in CONTAINERS or kind in _LEAVES else []
        for name in names:
            yield node, name, _type_name(node.child_by_field_name("receiver")) or owner
        if (names and kind in _LEAVES) or kind in _CLOSURES:
            continue
        if kind == "impl_item":
            owner = _type_name(node.child_by_field_name("type"))
        pending += [(child, names[0] if names else owner) for child in node.named_children[::-1]]


def _names(node: "Node") -> list[str]:
    fields = (node.children_by_field_name(field) for field in ("name", "left", "property"))
    names = (text_of(name).rpartition("::")[2] for name in next(filter(None, fields), []))
    return [name for name in names if name.rstrip("?!").isidentifier()]


def _type_name(node: "Node | None") -> str:
    """`Store` in a receiver such as `(s *Store[T])`."""
    pending = [node] if node else []
    while pending:
        if (part := pending.pop()).type == "type_identifier":
            return text_of(part)
        pending += part.named_children[::-1]
    return ""


def _tokens(root: "Node") -> Iterator[str]:
    pending = [root]
    while pending:
        node = pending.pop()
        kind = node.type
        if kind.endswith("comment") or kind in _LAYOUT:
            continue
        if node.child_count and not kind.endswith(("string_content", "string_literal")):
            pending += node.children[::-1]
        else:
            yield text_of(node).replace("'", '"')


def text_of(node: "Node | None") -> str:
    """Return a syntax node's source text, or "" for None."""
    return (node.text or b"").decode(errors="replace") if node else ""
