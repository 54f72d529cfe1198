"""What is read from tree-sitter's nodes alike in every language."""

from bisect import bisect_left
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
        unless_modifier match_statement except_clause for_in_clause""",
    "alternative": "elsif elif_clause if_clause",
    "closure": """func_literal arrow_function function_expression closure_expression
        lambda_expression do_block""",
}
_PYTHON = """(expression_statement (string) @comment) ["and" "or"] @logic
    (if_statement (else_clause) @alternative) [(lambda) (function_definition)] @closure"""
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
        for sort in _CAPTURES
        for kind in _CAPTURES[sort].split()
        if language.id_for_node_kind(kind, True)
    ]
    return Query(language, " ".join([*patterns, _PYTHON if is_python else _TOKENS]))


def field(node: Node, name: str) -> str:
    return text_of(node.child_by_field_name(name))


def line(node: Node) -> int:
    return node.start_point[0] + 1


def ancestors(node: Node) -> Iterator[Node]:
    parent = node.parent
    while parent:
        yield parent
        parent = parent.parent


def complexity(function: Node, found: Captures) -> int:
    """Cognitive complexity: a branch costs one, and one more for each level that it is nested."""

    def within(sort: str) -> list[Node]:
        span = (function.start_byte + 1, function.end_byte)
        first, last = (bisect_left(found[sort], at, key=lambda n: n.start_byte) for at in span)
        return found[sort][first:last]

    score = sum(not _continues_a_chain(operator) for operator in within("logic"))
    score += len(within("alternative"))
    own_value = function.child_by_field_name("value")
    nesting = [(node, True) for node in within("branch")]
    nesting += [(node, False) for node in within("closure") if node != own_value]
    open_ends: list[int] = []
    for node, is_branch in sorted(nesting, key=lambda pair: pair[0].start_byte):
        open_ends = [end for end in open_ends if end > node.start_byte]
        if not (node.prev_sibling and node.prev_sibling.type == "else"):
            score += is_branch * (1 + len(open_ends))
            open_ends.append(node.end_byte)
    return score


def _continues_a_chain(operator: Node) -> bool:
    left = operator.prev_sibling
    return left is not None and field(left, "operator") == operator.type
