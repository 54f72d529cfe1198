"""Small helpers for tree-sitter's nodes."""

from collections.abc import Iterator
from functools import cache

from tree_sitter import Node, Query, QueryCursor

from ledger.codebase.symbols import parser, text_of

# The grammars name their nodes alike. Each query takes the names that its grammar has.
_CAPTURES = {
    "comment": "comment line_comment block_comment",
    "import": "import_statement import_from_statement import_spec",
    "branch": """if_statement for_statement for_in_statement enhanced_for_statement while_statement
        foreach_statement do_statement catch_clause switch_statement switch_expression
        expression_switch_statement type_switch_statement select_statement ternary_expression
        conditional_expression if_expression match_expression for_expression while_expression
        loop_expression if unless while until case rescue conditional if_modifier
        unless_modifier""",
    "alternative": "elsif",
    "closure": """func_literal arrow_function function_expression closure_expression
        lambda_expression do_block""",
}
_DOCSTRING = "(expression_statement (string) @comment)"
_TOKENS = '["&&" "||"] @logic "else" @alternative'

Captures = dict[str, list[Node]]


def captures(grammar: str, root: Node) -> Captures:
    """The nodes of each sort, in the order of the file."""
    found = QueryCursor(_query(grammar)).captures(root)
    sorts = (*_CAPTURES, "logic")
    return {sort: sorted(found.get(sort, []), key=lambda node: node.start_byte) for sort in sorts}


@cache
def _query(grammar: str) -> Query:
    language = parser(grammar).language
    assert language
    is_python = grammar.startswith("python")
    patterns = [
        f"({kind}) @{sort}"
        for sort in (("comment", "import") if is_python else _CAPTURES)
        for kind in _CAPTURES[sort].split()
        if language.id_for_node_kind(kind, True)
    ]
    return Query(language, " ".join([*patterns, _DOCSTRING if is_python else _TOKENS]))


def field(node: Node, name: str) -> str:
    return text_of(node.child_by_field_name(name))


def line(node: Node) -> int:
    return node.start_point[0] + 1


def ancestors(node: Node) -> Iterator[Node]:
    parent = node.parent
    while parent:
        yield parent
        parent = parent.parent
