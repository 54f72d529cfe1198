"""The facts in a YAML, Markdown or JSON file, however its writer arranged them."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct, structs
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import AliasEvent, ScalarEvent

from ledger.memory.facts.items import CATEGORIES
from ledger.memory.folders.layout import MARKDOWN_SUFFIXES
from ledger.text.markdown import replace_code_blocks

MAX_FILE_BYTES = 16 * 2**20

_TEXT_KEYS = ("fact", "text", "statement", "content", "description", "question")
_LIST_KEYS = ("items", "entries", "knowledge", "notes", "learnings")
_OTHER_CATEGORIES = {
    "gotcha": "pitfall",
    "anti-pattern": "pitfall",
    "warning": "pitfall",
    "quirk": "tool-quirk",
    "convention": "pattern",
    "practice": "pattern",
    "rule": "pattern",
}
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_COMMENT = re.compile(r"(?s)<!--(?:(?!<!--|-->).)*+-->")
_BULLET = re.compile(r" ?(?:[-*+]|\d+[.)])\s+(?:\[[ xX]\] )?(.*)")
_HASH_IN_A_SENTENCE = re.compile(r"[ \t]*#(?:[^\s#]| \d)")


class UnreadableError(Exception):
    def __init__(self, reason: str, line: int | None = None) -> None:
        self.reason = reason
        self.line = line


class FactEntry(Struct, frozen=True):
    """One fact as a file has it. A field that it leaves out is taken from what surrounds it."""

    text: str = ""
    id: str | None = None
    category: str | None = None
    status: str | None = None
    repo: str | None = None
    agent: str | None = None


class FactFile(Struct, frozen=True):
    """`export` is the stamp that an export gave the file."""

    entries: list[FactEntry]
    export: str | None = None


def category_in(label: str) -> str | None:
    """The category that a key, heading or file name speaks of, as in `Known pitfalls`."""
    name = "-".join(re.findall(r"[a-z]+", label.lower()))
    known = _OTHER_CATEGORIES | {category: category for category in CATEGORIES}
    return next((known[word] for word in known if re.search(rf"\b{word}s?$", name)), None)


def parse(data: bytes, suffix: str, defaults: FactEntry) -> FactFile:
    """The entries of a file. `defaults` holds what its place says about them."""
    if len(data) > MAX_FILE_BYTES:
        raise UnreadableError(f"it is over {MAX_FILE_BYTES // 2**20} MB; split it")
    try:
        text = data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
        if suffix in MARKDOWN_SUFFIXES:
            return FactFile(list(_markdown(text, defaults)))
        documents = [msgspec.json.decode(text)] if suffix == ".json" else _yaml(text)
        stamps = (_fields(d).get("export") for d in documents if isinstance(d, dict))
        stamp = next((stamp for stamp in stamps if isinstance(stamp, str)), None)
        return FactFile(list(_documents(documents, defaults)), stamp)
    except UnicodeDecodeError:
        raise UnreadableError("not UTF-8; save it as UTF-8") from None
    except msgspec.DecodeError as error:
        raise UnreadableError(str(error)) from None
    except RecursionError:
        raise UnreadableError("nested too deeply") from None


def _yaml(text: str) -> list[Any]:
    try:
        _refuse_cut_sentences(text)
        # The base loader leaves every scalar a string: `no` and `1e10` are texts and ids here.
        return list(YAML(typ="base").load_all(text))
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise UnreadableError(f"not valid YAML: {problem}", mark and mark.line + 1) from None
    except TypeError:
        raise UnreadableError("not valid YAML: a key is itself a nested list") from None


def _refuse_cut_sentences(text: str) -> None:
    """YAML drops words of an unquoted sentence that look like a comment, a tag or an anchor."""
    events = list(YAML(typ="base").parse(text))
    aliases = {event.anchor for event in events if isinstance(event, AliasEvent)}
    for event in events:
        if not isinstance(event, ScalarEvent) or event.style or " " not in event.value:
            continue
        if _HASH_IN_A_SENTENCE.match(text, event.end_mark.index):
            lost = "what follows `#` for a comment"
        elif event.tag or (event.anchor and event.anchor not in aliases):
            lost = "the first word for a tag or an anchor"
        else:
            continue
        raise UnreadableError(f"YAML takes {lost}; put the text in quotes", event.end_mark.line + 1)


def _documents(documents: list[Any], around: FactEntry) -> Iterator[FactEntry]:
    for document in documents:
        yield from _walk(document, around, set(), is_fact_list=True, is_listed=False)
        if isinstance(document, dict):  # It may be front matter for the next.
            around = structs.replace(_with_fields(around, _fields(document)), id=None)


def _walk(
    node: Any, around: FactEntry, seen: set[int], is_fact_list: bool, is_listed: bool
) -> Iterator[FactEntry]:
    """Bare strings count only in a list whose name says that it holds facts, unlike `tags`."""
    if not isinstance(node, list | dict) or id(node) in seen:
        return
    seen.add(id(node))  # An alias is followed once, so that nested ones cannot multiply.
    if isinstance(node, list):
        for part in node:
            if is_fact_list and (text := _bare_text(part)):
                yield structs.replace(around, text=text)
            else:
                yield from _walk(part, around, seen, is_fact_list, is_listed=True)
        return
    fields = _fields(node)
    inner = _with_fields(around, fields)
    # Outside a list, a `description` is that of the file.
    keys = _TEXT_KEYS if is_listed else _TEXT_KEYS[:3]
    texts = [fields[key] for key in keys if isinstance(fields.get(key), str)]
    has_lists = any(_names_facts(k) and isinstance(v, list | dict) for k, v in fields.items())
    is_entry = texts or (is_listed and is_fact_list)
    if isinstance(fields.get("fact"), str) or (is_entry and not has_lists):
        yield structs.replace(inner, text=texts[0].strip() if texts else "")
        return
    for key, part in fields.items():
        category = inner.category if key == "facts" else None
        context = structs.replace(
            inner, id=None, status=None, category=category or category_in(key) or inner.category
        )
        yield from _walk(part, context, seen, _names_facts(key), is_listed=False)


def _bare_text(node: Any) -> str | None:
    if isinstance(node, dict) and len(node) == 1:
        ((key, value),) = node.items()  # YAML takes an unquoted sentence with a colon for a pair.
        return f"{key}: {value}" if " " in key and isinstance(value, str) else None
    return node.strip() if isinstance(node, str) else None


def _names_facts(key: str) -> bool:
    return key in _LIST_KEYS or category_in(key) is not None


def _fields(mapping: dict[Any, Any]) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in mapping.items()}


def _with_fields(around: FactEntry, fields: dict[str, Any]) -> FactEntry:
    given = {
        name: None if value.strip().lower() in ("", "~", "null") else value.strip()
        for name in ("id", "category", "status", "repo", "agent")
        if isinstance(value := fields.get(name), str)
    }
    return structs.replace(around, **given)


def _markdown(text: str, around: FactEntry) -> Iterator[FactEntry]:
    """Each top-level bullet is a fact, with the list that it introduces. Else each paragraph is."""
    if front := _FRONT_MATTER.match(text):
        documents = _yaml(front[1])
        yield from _documents(documents, around)
        fields = _fields(documents[0]) if documents and isinstance(documents[0], dict) else {}
        around, text = structs.replace(_with_fields(around, fields), id=None), text[front.end() :]
    lines = _COMMENT.sub("", replace_code_blocks(text)).split("\n")
    has_bullets = any(map(_BULLET.match, lines))
    category, block = around.category, list[str]()
    for line in [*lines, ""]:
        bullet, is_heading = _BULLET.match(line), re.match(r"#{1,6} ", line)
        is_prose = re.search(r"\w", line) and not (is_heading or line.startswith("|"))
        nested = None if bullet else _BULLET.match(line.lstrip())
        if nested and any(part.endswith(":") for part in block):
            block[-1] += "" if block[-1].endswith((":", ".", ",", ";")) else ";"
            block.append(nested[1].strip())
            continue
        if block and (bullet or nested or not is_prose):
            yield structs.replace(around, text=" ".join(block), category=category)
            block = []
        if is_heading:
            category = category_in(line) or (category if line[2] == "#" else around.category)
        elif is_prose and (bullet or block or not has_bullets):
            block.append((bullet[1] if bullet else line).strip())
