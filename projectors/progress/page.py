"""A page of sections within a budget. Lines compete for room in order of need."""

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct


class Line(Struct, frozen=True, gc=False):
    """`place` orders the lines of a section."""

    section: str
    place: int
    text: str


class Page:
    """`count` gives the size of a text, in the unit of `room`."""

    def __init__(self, sections: Sequence[str], room: int, count: Callable[[str], int]) -> None:
        self.room = room
        self._count = count
        self._sections: dict[str, dict[str, Line]] = {section: {} for section in sections}

    def fill(self, lines: Iterable[Line], most: int | None = None) -> "Page":
        """Take each line that is new and still fits, in at `most` so much of the room."""
        reserved = 0 if most is None else max(0, self.room - most)
        for line in lines:
            taken = self._sections[line.section]
            if line.text in taken:
                continue
            size = self._count(f"{line.text}\n")
            if not taken:
                size += self._count(f"\n## {line.section}\n")
            if size <= self.room - reserved:
                self.room -= size
                taken[line.text] = line
        return self

    def markdown(self) -> str:
        return "".join(
            f"\n## {section}\n"
            + "".join(f"{line.text}\n" for line in sorted(taken.values(), key=lambda x: x.place))
            for section, taken in self._sections.items()
            if taken
        )


def size_bytes(text: str) -> int:
    return len(text.encode(errors="replace"))
