"""What a diff adds to a file. A hunk cannot be parsed, so this reads single lines."""

import re
from functools import cache
from posixpath import basename, splitext

from ledger.codebase.files import is_test
from ledger.codebase.symbols import GRAMMARS

MAX_DIFF_CHARS = 16_000
MAX_NAME_CHARS = 60
NAMES_PER_KIND = 3

# Each pattern reads a line from its first word, and has one group: the name.
_QUOTE = "[\"'`]"
_ROUTE = (
    r"@?[\w.]{0,40}(?i:route|get|post|put|patch|delete|handle|handlefunc|mapping)\( ?"
    rf"{_QUOTE}(?:[A-Z]+ )?(/[^\"'`\s]*)"
)
_VERSION_CONSTANT = (
    "version",
    r"(?:(?:export|const|var|let|pub|public|static|final|readonly|[Ss]tring) ){0,4}\$?"
    rf"(?:__version__|VERSION|[Vv]ersion)(?::? &?str\w*)? ?= ?{_QUOTE}?v?(\d+\.[\w.-]+)",
)
_ANY_LANGUAGE = [
    _VERSION_CONSTANT,
    ("option", rf"(?:case |when |\w+\.on[( ])(?:{_QUOTE}-\w{_QUOTE}, )?{_QUOTE}(--[\w-]+)"),
    (
        "deprecation",
        r"(?:@|#\[|\[|// |\* @)?(DeprecationWarning|[Dd]eprecated(?=[(:\] \n])|Obsolete)",
    ),
    ("setting", rf"(?:case )?{_QUOTE}([A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+){_QUOTE}:"),
]
_PYTHON = [
    ("route", _ROUTE),
    ("route", rf"(?:re_)?path\(r?{_QUOTE}([^\"'\s]+)"),
    ("command", r"@(\w+)\.command\("),
    ("command", rf"(?:\w+ = )?\w+\.add_(?:parser|subcommand)\((?:\n[+-] *)?{_QUOTE}([\w-]+)"),
    ("option", rf"(?:@?[\w.]*(?:option|argument)\((?:{_QUOTE}-\w{_QUOTE}, )?)?{_QUOTE}(--[\w-]+)"),
    ("function", r"(?:async )?def (\w+)"),
    ("class", r"class (\w+)"),
]
_GO = [
    ("route", _ROUTE),
    ("option", r'[\w.()]*[Ff]lags?(?:\(\))?\.\w+\((?:&[\w.]+, )?"([\w-]+)"'),
    ("option", r"flag\.\w+Var\(&[\w.]+, (\w+)"),
    ("command", r'Use: +"([\w-]+)'),
    ("function", r"func (?:\([^)\n]*\) )?(\w+)"),
    ("class", r"type (\w+) (?:struct|interface)"),
]
_SCRIPT = [
    ("test", rf"(?:it|test)\({_QUOTE}([^\"'`\n]+)"),
    ("route", _ROUTE),
    ("option", rf"[\w.]*\.option\({_QUOTE}(?:-\w, )?(--[\w-]+)"),
    ("command", rf"[\w.]*\.command\({_QUOTE}([\w-]+)"),
    ("function", r"(?:export )?(?:default )?(?:async )?function\*? (\w+)"),
    ("function", r"export const (\w+)"),
    ("class", r"(?:export )?(?:default )?(?:abstract )?(?:class|interface) (\w+)"),
]
_RUST = [
    ("test", r"#\[test\]\n[+-] *fn (\w+)"),
    ("route", r'(?:#\[(?:get|post|put|delete)|\.route)\("(/[^"]*)'),
    ("option", r'(?:\.long\(|#\[(?:arg|clap)\(.*long = )"([\w-]+)"'),
    ("option", r"#\[(?:arg|clap)\(.*\blong\b.*\n[+-] *(?:pub\S* )?(\w+):"),
    ("command", r"#\[derive\(.*\b(?:Args|Parser)\b.*\n(?:[+-]#.*\n)*[+-](?:pub\S* )?struct (\w+)"),
    ("function", r"(?:pub(?:\(\w+\))? )?(?:async )?fn (\w+)"),
    ("class", r"(?:pub(?:\(\w+\))? )?(?:struct|enum|trait) (\w+)"),
]
_JAVA = [
    ("route", r'[@\[](?:\w*Mapping|Http\w+|Route|Path)\("([^"]+)'),
    ("class", r"(?:[a-z]+ ){0,3}(?:class|interface|record|enum) (\w+)"),
    ("function", r"(?:public|protected|private|internal|fun) [^=(\n]{0,100}?(\w+)\("),
]
_RUBY = [
    ("test", rf"(?:it|test) {_QUOTE}([^\"'\n]+)"),
    ("route", rf"(?:get|post|put|patch|delete|resources?) (?::|{_QUOTE})([\w/:]+)"),
    ("function", r"def (?:self\.)?(\w+)"),
    ("class", r"(?:class|module) (\w+)"),
]
_VERSION = ("version", rf'"?version"? ?[=:] ?{_QUOTE}?(\d[\w.-]+)')
_KEY = ("key", r'"?([A-Za-z][\w.-]*)"? ?[=:]')
_MIGRATION = ("migration", r"[^\n]{0,60}?(?:CREATE|ALTER) TABLE (?:IF NOT EXISTS )?\W?(\w+)")

_PATTERNS = {
    name: _ANY_LANGUAGE * (name in GRAMMARS) + patterns
    for names, patterns in {
        ".py": _PYTHON,
        ".go": _GO,
        ".js .jsx .mjs .cjs .ts .tsx .mts": _SCRIPT,
        ".rs": _RUST,
        ".java .kt .cs": _JAVA,
        ".rb": _RUBY,
        ".sh .bash .ps1 .gradle .kts": [_VERSION_CONSTANT],
        ".csproj .props": [("version", r"<Version(?:Prefix)?>(\d[\w.-]+)")],
        "VERSION version.txt": [("version", r"v?(\d+\.[\w.-]+)")],
        ".sql": [_MIGRATION],
        ".json .yml .yaml .properties": [_KEY],
        "pyproject.toml Cargo.toml setup.cfg gradle.properties package.json": [_VERSION],
    }.items()
    for name in names.split()
}
_PAST_THE_TOP = re.compile(r"\n@@ -(?:[2-9]\d|\d{3})")


def kinds_in(path: str, source: str) -> set[str]:
    """The kinds of thing that a whole file has."""
    diff = f"\n{source}".replace("\n", "\n+")
    return {signal.partition(":")[0] for signal in signals(path, diff, len(diff))}


def signals(path: str, diff: str, max_chars: int = MAX_DIFF_CHARS) -> tuple[str, ...]:
    """`kind:name` for a few of each kind of thing that the diff adds and does not also remove."""
    name = basename(path)
    language = name if name in _PATTERNS else splitext(name)[1]
    if language not in _PATTERNS:
        return ()
    in_tests = is_test(path)
    migrates = not in_tests and "migrat" in path.lower()
    kinds, pattern = _reader(language, migrates)
    if name.endswith(".toml"):  # Further down, a version is a dependency's.
        diff = _PAST_THE_TOP.split(diff, maxsplit=1)[0]
    added: dict[tuple[str, str], None] = {}
    removed = set()
    for match in pattern.finditer(diff, 0, max_chars):
        group = match.lastindex or 0
        found = kinds[group - 2], match[group][:MAX_NAME_CHARS]
        if match[1] == "+":
            added[found] = None
        else:
            removed.add(found)
    names: dict[str, list[str]] = {}
    for kind, name in (found for found in added if found not in removed):
        if in_tests and kind != "test":  # A test's own routes and helpers are no feature.
            if kind != "function" or not name.lower().startswith(("test", "should")):
                continue
            kind = "test"
        elif migrates and kind in ("function", "class") and any(map(str.isdigit, name)):
            kind = "migration"
        names.setdefault(kind, []).append(name)
    return tuple(f"{kind}:{name}" for kind in names for name in names[kind][:NAMES_PER_KIND])


@cache
def _reader(language: str, migrations: bool) -> tuple[list[str], re.Pattern[str]]:
    table = [_MIGRATION] * migrations + _PATTERNS[language]
    choices = "|".join(pattern for _, pattern in table)
    return [kind for kind, _ in table], re.compile(rf"\n([+-])[ \t]*+(?:{choices})")
