"""What is known of one source file. It follows from the file's suffix and content alone."""

from typing import Literal

from msgspec import Struct


class Symbol(Struct, omit_defaults=True):
    """A definition that is not local. `owner` is its class or receiver.

    `public` is by the language's own rule. `own_mentions` counts its name in its own text, and
    `uses` are the other words there. `digest` stands for that text, less comments and spacing.
    """

    name: str
    kind: Literal["function", "class", "variable"]
    line: int
    end: int
    header: str
    digest: str
    owner: str = ""
    public: bool = False
    deprecated: bool = False
    decorators: list[str] = []
    bases: list[str] = []
    complexity: int = 0
    own_mentions: int = 1
    uses: list[str] = []

    @property
    def full_name(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name

    @property
    def noun(self) -> str:
        if self.kind == "class":
            return "class" if "class " in self.header else "type"
        return "method" if self.owner and self.kind == "function" else self.kind

    @property
    def length(self) -> int:
        return self.end - self.line + 1


class Import(Struct, omit_defaults=True):
    """A `deferred` import is for types only, or in a function. An `optional` one may fail."""

    module: str
    line: int
    names: list[str] = []
    deferred: bool = False
    optional: bool = False


class Source(Struct, omit_defaults=True):
    """`words` counts the identifiers in code and strings, but not in comments or docstrings.

    `loose` are those outside any definition or import. `affixes` are the fixed ends of names that
    are put together at run time. `called_classes` are those that it makes or calls a method of.
    `error` is the line and cause of a failure to parse.
    """

    language: str
    symbols: list[Symbol] = []
    imports: list[Import] = []
    words: dict[str, int] = {}
    loose: list[str] = []
    affixes: list[str] = []
    called_classes: list[str] = []
    generated: bool = False
    error: tuple[int, str] | None = None
