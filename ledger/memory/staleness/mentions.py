"""What a text may be naming in the code. Only what the repo turns out to have becomes an anchor."""

import posixpath
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

CONTEXT_CHARS = 60

_NOT_IN_A_REPO = re.compile(r"\b[a-z][\w+]*://[^\s`]+|\b[\w.-]+@[\w.-]+:[^\s`]+|<[\w -]+>")
_BOLD = re.compile(r"(?<![\w/])\*\*([^*\n]+)\*\*")
_WORD = re.compile(r"[\w.@~$*/\\\[][\w.@+~*/\\\[\]:#-]*(?:(?<=/)\(\w+\)[\w./\[\]-]*)?")
_SYMBOL = re.compile(r"(?:(\w+)(?:\.|::|#))*([^\W\d]\w+)")
_SHAPED_LIKE_CODE = re.compile(r"[^\W_]_+\w|^_\w|[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}")
_SYMBOL_NOUNS = "function|func|method|class|struct|interface|type|trait|enum|const(?:ant)?|helper"
_TARGET_NOUNS = "script|target|task|recipe"
_FOLDER_NOUNS = "folder|directory|dir|package"
_BRANDS = re.compile(
    r"Git(?:Hub|Lab)|(?:Java|Type)Script|(?:Postgre|My|No)SQL|SQLite|\w+DB|(?:mac|i)OS|GraphQL"
    r"|OAuth\d?|Open(?:AI|API)|gRPC|Power[Ss]hell|YouTube|PyPI|WebSockets?|FastAPI|VSCode"
)

_EXAMPLE = re.compile(r"\b(?:e\.g\.|for (?:example|instance)|such as)[^;)]*$|\blike\W*$", re.I)
_DENIED = re.compile(
    r"\b(?:no|removed|deleted|dropped|renamed|formerly|used to be)(?: the| old)*[ `]*$", re.I
)
_GONE = re.compile(
    r"^[`()]*(?: \w+)? (?:(?:was|were|is|are|ha(?:s|ve) been) (?:removed|deleted|renamed|gone)"
    r"|(?:no longer|does ?n[o']t) exists?)\b"
)
_IN_PASSING = re.compile(
    r"\b(?:instead of|rather than|not|unlike|replace[sd]|(?:don't|not|never) (?:use|call|run))"
    r"(?: the| old)*[ `]*$|\bthat folder has .*$",
    re.I,
)
_BRANCH = re.compile(r"\b(?:branch|remote|tag|onto|checkout -b|origin)[ `]*$")

_OPTION = r"(?:(?:-C|-F|-w|-f|--filter|--prefix|--dir|--cwd|workspace)[ =]\S+|--?[\w=-]+|\w+=\S*)"
_COMMANDS = {
    "npm": r"(?:npm|bun) {options}run(?:-script)?|npm(?= {options}(?:test|start)\b)"
    r"|(?:pnpm|yarn)(?: {options}run)?|turbo(?: run)?",
    "make": r"g?make",
    "just": r"just",
    "task": r"task",
    "mise": r"mise(?: run| r)?",
    "rake": r"rake|rails",
    "cargo": r"cargo",
    "composer": r"composer(?: run(?:-script)?)?",
    "gradle": r"gradlew?",
    "tox": r"tox(?: run)? -e",
    "nox": r"nox (?:-s|--sessions?)",
    "poe": r"poe",
    "deno": r"deno task",
    "pdm": r"pdm(?: run)?",
    "hatch": r"hatch run",
    "pixi": r"pixi run",
    "script": r"(?:uv|poetry|pdm) run",
}
_OPTIONS = rf"(?:{_OPTION} ){{0,6}}"
_CALLS = {
    runner: re.compile(rf"(?<![\w-])(?:{start.format(options=_OPTIONS)}) {_OPTIONS}(\w[\w:./-]*)")
    for runner, start in _COMMANDS.items()
}
_RUNNER_NAMES = rf"(?:{'|'.join(_COMMANDS)}|pnpm|yarn|bun|uv|poetry|git|go|cd)$"
_EVERYDAY_WORDS = ("just", "task")
_INVITES_A_COMMAND = re.compile(r"\b(?:run|runs|running|with|use|using|via|call|then|is):? $", re.I)


class Mention(NamedTuple):
    """`owner` is a symbol's qualifier, or a target's runner. `within` hints at a target's package.

    A `faint` symbol is an everyday word, and counts only if the text also names its file.
    """

    kind: Literal["path", "symbol", "target"]
    name: str
    owner: str = ""
    within: str = ""
    aside: bool = False
    faint: bool = False


class _Place(NamedTuple):
    """The words around a mention, within its sentence."""

    before: str
    after: str
    in_code: bool

    def is_called(self, nouns: str) -> bool:
        """As in "the lint script" and "the script `lint`", but not "the script runs"."""
        return bool(
            re.search(rf"\b(?:{nouns}) `$", self.before, re.I)
            or re.match(rf"`? (?:{nouns})\b", self.after)
        )

    @property
    def is_quoted_alone(self) -> bool:
        return self.before.endswith("`") and self.after.startswith(("`", "("))

    @property
    def starts_a_command(self) -> bool:
        return self.in_code and self.before.endswith("`") and self.after.startswith(" ")

    @property
    def counts(self) -> bool:
        """Examples, branches, and what the text itself says is gone, do not."""
        leads = (_EXAMPLE, _DENIED, _BRANCH)
        return not (
            any(lead.search(self.before) for lead in leads)
            or _GONE.match(self.after)
            or re.match(r"`? branch\b", self.after)
        )


def mentions(text: str, root: str = "") -> list[Mention]:
    """Candidates, once each. A path under `root`, the checkout's folder, is made relative."""
    text = _NOT_IN_A_REPO.sub("…", text.replace(f"{root}/", "./") if root else text)
    text = _BOLD.sub(r"\1", text)
    found: dict[tuple[str, str, str], Mention] = {}
    for place, mention in (*_commands(text), *_words(text)):
        if place.counts:
            aside = bool(_IN_PASSING.search(place.before))
            found.setdefault(mention[:3], mention._replace(aside=aside))
    return list(found.values())


def _place(text: str, start: int, end: int) -> _Place:
    before = re.split(r"(?<!e\.g)[.!?]\s|\n", text[max(start - CONTEXT_CHARS, 0) : start])[-1]
    ticks = len(re.findall(r"`+", text[:start]))
    return _Place(before, text[end : end + CONTEXT_CHARS], ticks % 2 == 1)


def _commands(text: str) -> Iterator[tuple[_Place, Mention]]:
    for runner, call in _CALLS.items():
        for match in call.finditer(text):
            name = match[1].rstrip(".:")
            place = _place(text, match.start(), match.start(1) + len(name))
            is_prose = runner in _EVERYDAY_WORDS and name.isalpha() and not place.in_code
            if is_prose and not _INVITES_A_COMMAND.search(place.before):
                continue
            package = (
                re.search(r" (?:-[CFw]|--(?:filter|prefix|dir|cwd)|workspace)[ =](\S+)", match[0])
                or re.search(r"\bcd (\S+) && $", place.before)
                or re.match(r"[^`]*`? (?:in|from) `?([\w./-]+/)", place.after)
            )
            within = posixpath.basename(package[1].rstrip("/")) if package else ""
            yield place, Mention("target", name, runner, within)


def _words(text: str) -> Iterator[tuple[_Place, Mention]]:
    for match in _WORD.finditer(text):
        word = match[0] if match[0].endswith("/...") else match[0].rstrip(".:")
        place = _place(text, match.start(), match.start() + len(word))
        # As in `store.py:12` and `tests/test_store.py::test_save`.
        located = re.fullmatch(r"(.+\.\w+)(?::[\d:-]+|#L[\dL-]+|(?:::?\w+)*::?(\w+))", word)
        if path := _path(located[1] if located else word, place):
            yield place, Mention("path", path)
        if located and located[2]:
            yield place, Mention("symbol", located[2])
        elif symbol := _symbol(word, place):
            yield place, symbol
        if place.is_called(_TARGET_NOUNS) or (place.is_quoted_alone and ":" in word):
            yield place, Mention("target", word)
        elif place.starts_a_command and not re.match(_RUNNER_NAMES, word):
            yield place, Mention("target", word, "script")


def _path(word: str, place: _Place) -> str | None:
    word = word.replace("\\", "/").removeprefix("@")
    named_like_a_file = re.search(r"/|\.\w+$|^[A-Za-z]+file$|^[A-Z]{6,}$", word)
    if word.startswith(("/", "~", "$", "../")) or word in ("e.g", "i.e"):
        return None
    if not named_like_a_file and not place.is_called(_FOLDER_NOUNS):
        return None
    # A pattern stands for the folder that it starts in.
    path = posixpath.normpath(re.sub(r"[^/]*\*.*|\.\.\.$", "", word))
    return None if path == "." else path


def _symbol(word: str, place: _Place) -> Mention | None:
    if not (match := _SYMBOL.fullmatch(word)):
        return None
    owner, name = match[1] or "", match[2]
    is_marked = place.after.startswith("(") and not place.after.startswith("(s)")
    if place.is_called(_SYMBOL_NOUNS) and (place.in_code or not name.islower()):
        is_marked = True
    if is_marked or owner or (place.is_quoted_alone and not name.islower()):
        return Mention("symbol", name, owner)
    if _SHAPED_LIKE_CODE.search(name) and not _BRANDS.fullmatch(name):
        return Mention("symbol", name)
    if place.is_quoted_alone or place.is_called(_SYMBOL_NOUNS):
        return Mention("symbol", name, faint=True)
    return None
