"""Which edit wrote each line that one version of a file has over the version before."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property

from ledger.memory.blame.commits import Commit
from ledger.projectors.edits.changes import squeezed
from ledger.projectors.edits.index import LONG_LINE_BYTES, Edit

DAY_SECONDS = 86_400
CLOCK_SLACK_SECONDS = 120
RECENT_DAYS = 14
"""For this long before a commit, a part of an edit is enough to tie the two."""
MIN_FRAGMENT_BYTES = 10
MIN_MOVED_BYTES = 60


class Version:
    """The lines of a file, squeezed."""

    def __init__(self, text: str) -> None:
        self.lines = squeezed(text)
        self.counts = Counter(self.lines)
        self._inside: dict[bytes, bool] = {}

    @cached_property
    def joined(self) -> bytes:
        return b"".join(self.lines)

    def has(self, line: bytes) -> bool:
        """Also if a formatter has since broken it up, or joined it to another."""
        if line in self.counts or len(line) < MIN_FRAGMENT_BYTES:
            return line in self.counts
        if line not in self._inside:
            self._inside[line] = line in self.joined
        return self._inside[line]


NOTHING = Version("")


class Candidate:
    """An edit that may have gone into the file. It `is_in_place` if it named the same path."""

    def __init__(self, edit: Edit, is_in_place: bool) -> None:
        self.edit, self.call, self.is_in_place = edit, edit.call, is_in_place
        self.added = set(edit.change.added)
        self.written = set(edit.change.written)
        self.joined = b"".join(edit.change.written)

    def fragments(self) -> list[bytes]:
        """An edit may begin and end in the middle of a line."""
        ends = self.edit.change.written[:1] + self.edit.change.written[-1:]
        return [end for end in ends if len(end) >= MIN_FRAGMENT_BYTES and end in self.added]

    def went_into(self, before: Version, after: Version, age_days: float) -> bool:
        """Lines in common prove little: they may be idioms, or have been committed long before."""
        unseen = [line for line in self.added if line not in before.counts]
        if len(unseen) > 2 and after.counts.keys().isdisjoint(unseen) and age_days > 1:
            return False  # The usual case, which is spared the search for broken-up lines.
        novel = _size(line for line in unseen if after.has(line) and not before.has(line))
        share = novel / (_size(unseen) or 1)
        if not self.is_in_place:
            is_same_file = self.edit.change.is_whole and share >= 0.9
            return novel >= MIN_MOVED_BYTES and (is_same_file or (share >= 0.6 and age_days <= 1))
        if not unseen:  # It repeated or moved what the file had.
            is_gained = all(after.counts[line] > before.counts[line] for line in self.added)
            return age_days <= 1 and (is_gained or not self.added)
        if novel < LONG_LINE_BYTES:
            return share >= (0.5 if age_days <= 1 else 0.8)
        return share >= (0.05 if age_days <= 1 else 0.2 if age_days <= RECENT_DAYS else 0.5)


def _size(lines: Iterable[bytes]) -> int:
    return sum(map(len, lines))


def new_lines(before: Version, after: Version) -> list[int]:
    """Roughly the indexes of a diff's added lines. Of repeated ones, those with new neighbours."""
    known = set(zip(before.lines, before.lines[1:], before.lines[2:], strict=False))
    return [
        index
        for index, line in enumerate(after.lines)
        if line and after.counts[line] > before.counts[line]
        if line not in before.counts or tuple(after.lines[index - 1 : index + 2]) not in known
    ]


def authors(
    candidates: Iterable[Candidate],
    commit: Commit,
    before: Version,
    after: Version,
    wanted: Collection[int],
) -> dict[int, Edit]:
    """For those of the `wanted` indexes into `after` that the commit has from a known edit."""
    # A later edit may have been amended in. A file that was later written whole only repeats it.
    latest = {True: commit.authored, False: max(commit.authored, commit.committed)}
    earlier = [
        each
        for each in candidates
        if each.call.time <= latest[each.edit.change.is_whole] + CLOCK_SLACK_SECONDS
    ]
    claims = _claims(earlier, after, wanted)
    accepted = {
        each
        for each in {each for rivals in claims.values() for each in rivals}
        if each.went_into(before, after, (commit.authored - each.call.time) / DAY_SECONDS)
    }
    found = {}
    for index, rivals in claims.items():
        line, around = after.lines[index], after.lines[max(0, index - 2) : index + 3]
        ranks = {
            each: (
                line in each.added or line not in each.written,
                min(2, sum(other in each.written for other in around if other) - 1),
                each.call.time <= commit.authored + CLOCK_SLACK_SECONDS,
                each.call.time,
            )
            for each in rivals
            if each in accepted
        }
        if ranks:
            best = max(ranks, key=ranks.__getitem__)
            if len(line) >= MIN_FRAGMENT_BYTES or ranks[best][1] > 0 or len(best.written) <= 2:
                found[index] = best.edit
    blanks = sorted(index for index in wanted if not after.lines[index])
    for step in (1, -1):  # A blank line goes with the lines above it, else with those below.
        for index in blanks[::step]:
            if edit := found.get(index - step):
                found.setdefault(index, edit)
    return found


def _claims(
    candidates: list[Candidate], after: Version, wanted: Collection[int]
) -> dict[int, list[Candidate]]:
    places = defaultdict(list)
    for index in wanted:
        places[after.lines[index]].append(index)
    places.pop(b"", None)
    claims: dict[bytes, list[Candidate]] = defaultdict(list)
    exact: set[bytes] = set()
    for each in candidates:
        exact |= places.keys() & each.added
        for line in places.keys() & each.written:
            claims[line].append(each)
    if loose := [line for line in places.keys() - exact if len(line) >= MIN_FRAGMENT_BYTES]:
        all_loose = b"\n".join(loose)
        all_written = b"\n".join(each.joined for each in candidates)
        rewrapped = [line for line in loose if line in all_written]
        for each in candidates:
            inside = [line for line in rewrapped if line in each.joined]
            for fragment in each.fragments():
                inside += (
                    (line for line in loose if fragment in line) if fragment in all_loose else ()
                )
            for line in inside:
                claims[line].append(each)
    return {index: rivals for line, rivals in claims.items() for index in places[line]}
