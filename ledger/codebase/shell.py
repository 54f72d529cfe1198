"""Splits a shell line into the commands that it runs. Hooks use this, so it imports little."""

import re

from ledger.text.here_documents import without_here_documents

MAX_LINE_CHARS = 8000
"""Only this much of a line is split, once its here-documents are gone. Beyond it lies data."""

_TOKEN = re.compile(
    r"""(?P<skip>\#[^\n]*+|\\\n)
      | (?P<redirect>(?:\d?[<>]{1,3}|&>>?)(?:&[\d-]|[ ]*+(?:"[^"]*+"|'[^']*+'|[^\s;&|()]*+)))
      | (?P<operator>&&|\|[|&]?|[;&\n()])
      | (?:[^\s'"\\;&|<>()$`]++|'[^']*+'?|"(?:[^"\\]++|\\.)*+"?|\\.|`[^`]*+`?
          |\$(?:\((?:[^()]++|\([^()]*+\))*+\))?)++""",
    re.VERBOSE | re.DOTALL,
)
_QUOTED = r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)"""
_KEYWORDS = frozenset(["!", "{", "}", "if", "then", "elif", "else", "fi", "while", "do", "done"])
_WRAPPERS = frozenset(["env", "time", "timeout", "gtimeout", "nice", "nohup", "exec", "stdbuf"])
_SHELLS = frozenset(["sh", "bash", "zsh"])


class Command:
    """One simple command, less its redirections and wrappers such as `timeout 60`.

    `words` are unquoted and start with the program; `typed` are the same words as written.
    `env` holds the assignments before it, `wrappers` the programs that it ran under, and `then`
    is the operator after it, if any.
    """

    __slots__ = ("env", "program", "then", "typed", "words", "wrappers")

    def __init__(self, typed: list[str], env: list[str], wrappers: list[str], then: str) -> None:
        self.typed = typed
        self.words = [_unquote(word) for word in typed]
        self.program = self.words[0].rpartition("/")[2]
        self.env = env
        self.wrappers = wrappers
        self.then = then

    def has_glob(self) -> bool:
        """Whether the shell will take one of its arguments as a pattern for file names."""
        bare = (re.sub(_QUOTED, "", word) for word in self.typed[1:] if "$" not in word)
        is_test = self.program in ("[", "[[", "case")
        return not is_test and any("*" in word or "?" in word or "[" in word for word in bare)

    def __str__(self) -> str:
        return " ".join(self.env + self.typed)


def split(line: str) -> list[Command]:
    """The commands of a line, in order. Never fails: an open quote runs to the end."""
    line = without_here_documents(line)
    commands: list[Command] = []
    typed: list[str] = []
    for token in _TOKEN.finditer(line, 0, MAX_LINE_CHARS):
        if token.lastgroup is None:
            typed.append(token[0])
        elif token.lastgroup == "operator":
            operator = {"\n": ";", "|&": "|"}.get(token[0], token[0])
            if typed:
                commands += _unwrap(typed, operator)
                typed = []
            elif commands and commands[-1].then == ")":
                commands[-1].then = operator
    return commands + _unwrap(typed, "")


def _unwrap(typed: list[str], then: str) -> list[Command]:
    env = []
    wrappers = []
    for index, word in enumerate(typed):
        if "=" in word and word.partition("=")[0].isidentifier():
            env.append(word)
        elif word == "command" and not "".join(typed[index + 1 : index + 2]).startswith("-"):
            continue
        elif word in _WRAPPERS:
            wrappers.append(word)
        elif word not in _KEYWORDS and not (wrappers and word[0] in "-0123456789"):
            command = Command(typed[index:], env, wrappers, then)
            words = command.words
            if command.program in _SHELLS and len(words) == 3 and words[1] in ("-c", "-lc"):
                inner = split(words[2])
                if inner:
                    inner[-1].then = then
                return inner
            return [command]
    return []


def _unquote(word: str) -> str:
    if "'" not in word and '"' not in word and "\\" not in word:
        return word
    return re.sub(_QUOTED, lambda m: m[1] or (m[2] or "").replace('\\"', '"') or m[3] or "", word)
