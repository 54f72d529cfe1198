"""Changes to other programs' files, planned first and then made, and undone byte for byte."""

import difflib
import re
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

import msgspec
from msgspec import Struct

from ledger.agents.hosts.config_paths import ConfigFile, plain, styled
from ledger.agents.hosts.mcp_settings import NAME
from ledger.agents.hosts.protocol import GIT
from ledger.home import PRIVATE_FILE, Home, rewrite_file
from ledger.sources import keys

_FILE = "the file"
_EXECUTABLE = 0o755


class Receipt(Struct):
    """What an editor cannot tell from a file that holds our part.

    `there_before` names the file and the keys that we found: an empty one looks the same whoever
    made it. `layout` turns the text with the digest `undone` into the very text that we found,
    where taking our part out is not enough, as with mixed line ends. A file may hold keys, so no
    copy is kept.
    """

    there_before: list[str] = []
    undone: str = ""
    layout: list[tuple[int, int, str]] = []


class Edit(Struct, frozen=True):
    """A text is None where there is no file. `receipt` is set where our part is new."""

    site: ConfigFile
    old: str | None
    new: str | None
    receipt: Receipt | None = None
    removes: bool = False

    def diff(self) -> list[str]:
        """With no lines of context, which might hold keys."""
        old, new = plain(self.old).splitlines(), plain(self.new).splitlines()
        return list(difflib.unified_diff(old, new, lineterm="", n=0))[2:]


class Plan:
    """Edits that change something, each on top of those before it. Only `apply` writes."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.edits: list[Edit] = []

    def add(self, site: ConfigFile) -> None:
        editor = site.editor
        with site.refusing():
            old = self._text(site)
            new = styled(editor.with_ours(plain(old), site.command(self.home)), old)
            if new != old:
                receipt = None if editor.commands(plain(old)) else _receipt(site, old, new)
                self.edits.append(Edit(site, old, new, receipt))

    def remove(self, site: ConfigFile) -> None:
        with site.refusing():
            # A file that was never ours does not stop this, however broken it is.
            if not (site.path.is_file() and NAME.encode() in site.path.read_bytes()):
                return
            old, receipt = self._text(site), self._saved_receipt(site)
            if old and site.editor.commands(plain(old)):
                self.edits.append(Edit(site, old, _undone(site, old, receipt), removes=True))

    def apply(self) -> None:
        for edit in self.edits:
            site, receipt = edit.site, self._record(edit.site.path, edit.site.part)
            if edit.receipt:
                self.home.publish(receipt, msgspec.json.encode(edit.receipt))
            if edit.new is None:
                self._delete(site.path)
            else:
                for folder in takewhile(lambda folder: not folder.exists(), site.path.parents):
                    self.home.publish(self._record(folder, "folder"), b"")
                mode = _EXECUTABLE if site.agent == GIT else PRIVATE_FILE
                rewrite_file(site.path, edit.new.encode(), mode=mode)
            if edit.removes:
                receipt.unlink(missing_ok=True)

    def _text(self, site: ConfigFile) -> str | None:
        planned = [edit.new for edit in self.edits if edit.site.path == site.path]
        return planned[-1] if planned else site.stored()

    def _delete(self, path: Path) -> None:
        """The folders that we made go with it, if they are empty."""
        path.unlink()
        with suppress(OSError):
            for folder in path.parents:
                record = self._record(folder, "folder")
                if not (record.exists() or path.parts[-2:] == (folder.name, "SKILL.md")):
                    break
                folder.rmdir()
                record.unlink(missing_ok=True)

    def _record(self, path: Path, kind: str) -> Path:
        name = keys.digest(path) if kind == "hooks" else keys.digest(path, kind)
        return self.home.state / "hooks" / name

    def _saved_receipt(self, site: ConfigFile) -> Receipt:
        with suppress(OSError, ValueError):
            saved = msgspec.json.decode(self._record(site.path, site.part).read_bytes())
            # 0.1.0 saved only the list.
            return Receipt(saved) if isinstance(saved, list) else msgspec.convert(saved, Receipt)
        return Receipt()


def _receipt(site: ConfigFile, old: str | None, new: str) -> Receipt:
    receipt = Receipt([*([] if old is None else [_FILE]), *site.editor.parts(plain(old))])
    undone = _undone(site, new, receipt)
    if old is not None and undone is not None and undone != old:
        receipt.undone, receipt.layout = keys.digest(undone), _differences(undone, old)
    return receipt


def _undone(site: ConfigFile, stored: str, receipt: Receipt) -> str | None:
    text = site.editor.without_ours(plain(stored), receipt.there_before)
    is_ours = _FILE not in receipt.there_before and not site.path.is_symlink()
    if is_ours and site.editor.is_blank(text):
        return None
    text = styled(text, stored)
    if keys.digest(text) == receipt.undone:
        pieces = _pieces(text)
        for start, end, original in reversed(receipt.layout):
            pieces[start:end] = [original]
        return "".join(pieces)
    return text


def _differences(text: str, original: str) -> list[tuple[int, int, str]]:
    wanted = _pieces(original)
    steps = difflib.SequenceMatcher(None, _pieces(text), wanted).get_opcodes()
    return [(a, b, "".join(wanted[c:d])) for kind, a, b, c, d in steps if kind != "equal"]


def _pieces(text: str) -> list[str]:
    """Words apart from the spaces and signs between them, so that a difference holds only those."""
    return re.findall(r"\w+|\W+", text)
