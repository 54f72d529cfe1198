"""Turns a file's text into a `Source`."""

import re
from collections import Counter
from hashlib import sha256
from posixpath import splitext
from typing import Literal

from tree_sitter import Node

from ledger.analysis.code.parsers import others, python
from ledger.analysis.code.parsers.nodes import captures, complexity, line
from ledger.analysis.code.parsers.source import Source, Symbol
from ledger.codebase import symbols
from ledger.codebase.files import is_generated
from ledger.log.redaction import redact
from ledger.text.formats import one_line

HEADER_CHARS = 160
MINIFIED_LINE_CHARS = 300
DEPRECATION_CHARS = 2000

WORD = re.compile(r"[^\W\d]\w*")
_AFFIX = re.compile(
    r"""["'](\w{2,}_(?=["'])|\w{3,}(?=\{|%s|["'] ?\+))|(?:\}|%s|\+ ?["'])([_A-Z]\w{3,})["']"""
)
_DEPRECATED = re.compile(r"(?:Deprecat|RemovedIn)\w*Warning")
_LISTED_NAMES = re.compile(r"""__all__ = [\[(](?:[\s,]*["']\w+["'])*""")
_CALLED_CLASS = re.compile(r"(?<!class )\b([A-Z]\w*)(?:\.\w+)?\(")
_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


def read_source(path: str, content: str) -> Source:
    """Parse a source file. Of a generated or minified one, only the words are counted."""
    grammar = symbols.GRAMMARS[splitext(path)[1]]
    language = grammar.partition(".")[0]
    is_minified = language == "javascript" and (
        len(content) > MINIFIED_LINE_CHARS * (content.count("\n") + 10)
    )
    if is_minified or is_generated(content):
        return Source(language, words=Counter(WORD.findall(content)), generated=True)
    data = content.encode()
    root = symbols.parser(grammar).parse(data).root_node
    found = captures(grammar, root)
    code = _blanked(data, found["comment"])
    source = Source(language, words=Counter(WORD.findall(code.decode())))
    if source.words.keys() & {"getattr", "globals", "vars", "dir"}:
        source.affixes = sorted({start or end for start, end in _AFFIX.findall(code.decode())})
    defined = []
    for node, name, owner in symbols.definitions_in(root):
        symbol = _symbol(node, name, owner, code)
        if language == "python":
            python.describe(symbol, node)
        else:
            others.describe(symbol, node, language)
        symbol.complexity = complexity(node, found) if symbol.kind == "function" else 0
        source.symbols.append(symbol)
        if symbol.kind != "variable":
            defined.append(node)
    if language == "python":
        source.error = python.first_error(root, content)
        source.called_classes = sorted(set(_CALLED_CLASS.findall(code.decode())))
        source.imports = [each for node in found["import"] for each in python.imports(node)]
    else:
        source.imports = list(others.imports(language, found, code))
    source.error = source.error or others.first_error(language, root, data)
    outside = _blanked(code, defined + found["import"]).decode()
    source.loose = sorted(set(WORD.findall(_LISTED_NAMES.sub("", outside))))
    return source


def _symbol(node: Node, name: str, owner: str, code: bytes) -> Symbol:
    own = code[node.start_byte : node.end_byte].decode()
    words = WORD.findall(own)
    kind = _kind(node)
    is_part_of_owner = owner and not node.child_by_field_name("receiver")
    body = node.child_by_field_name("body")
    header = code[node.start_byte : body.start_byte].decode() if body else own.partition("\n")[0]
    return Symbol(
        name,
        kind,
        line(node),
        node.end_point[0] + 1,
        one_line(redact(header) if kind == "variable" else header, HEADER_CHARS),
        sha256("".join(own.split()).encode()).hexdigest()[:12],
        owner,
        deprecated=kind != "variable" and bool(_DEPRECATED.search(own, 0, DEPRECATION_CHARS)),
        own_mentions=words.count(name),
        uses=[] if is_part_of_owner or kind == "variable" else sorted(set(words) - {name}),
    )


def _kind(node: Node) -> Literal["function", "class", "variable"]:
    if node.type in symbols.CONTAINERS:
        return "class"
    value = node.child_by_field_name("value") or node
    return "function" if "function" in value.type or "method" in node.type else "variable"


def _blanked(data: bytes, nodes: list[Node]) -> bytes:
    """With spaces for these nodes, so that every offset and line stays."""
    blanked = bytearray(data)
    for node in nodes:
        span = slice(node.start_byte, node.end_byte)
        blanked[span] = data[span].translate(_BLANKS)
    return bytes(blanked)
