"""Opening a remote: what it holds, what this machine remembers of it, and which key it takes."""

import os
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct

from ledger.errors import InvalidInputError
from ledger.home import Home
from ledger.schemas.base import Frontier
from ledger.sharing.storage import RemoteError, open_storage
from ledger.sharing.sync import keys, plain, sealed
from ledger.sharing.sync.keys import SyncKey

_BRING_IT = (
    "Nothing was changed. Copy the key file from a machine that syncs there (`ledger machines "
    "REMOTE` shows where it is), and give it once with --key-file."
)


class VerifiedFile(Struct, array_like=True):
    """A version of a file that agreed with the log, and how many erased and lost events in its
    range had been dealt with."""

    version: str
    erased: int = 0
    lost: int = 0


class MachineLabel(Struct, frozen=True):
    """Whose a chain is. A machine's `id` is the first name that it wrote under."""

    id: str
    name: str


class SyncState(Struct):
    """What this machine keeps about a remote. If it is lost, sync asks and checks again.

    `family` is that of its keys, and `announced` the most that any sender there said it held.
    `is_key_unreported` lasts from making a key until a sync has ended and said where it is.
    """

    address: str | None = None
    files: dict[str, VerifiedFile] = {}
    family: str | None = None
    announced: Frontier = {}
    labels: dict[str, MachineLabel] = {}
    is_key_unreported: bool = False


def _read_state(file: Path) -> SyncState | None:
    try:
        return msgspec.json.decode(file.read_bytes(), type=SyncState)
    except (FileNotFoundError, ValueError):
        return None


def _only_remote(home: Home) -> str:
    states = map(_read_state, (home.state / "sync").glob("remote-*.json"))
    known = sorted(state.address for state in states if state and state.address)
    if len(known) == 1:
        return known[0]
    if known:
        raise InvalidInputError(
            "This machine has several remotes.", f"Name one: {', '.join(known)}"
        )
    raise InvalidInputError(
        "No remote is known yet.",
        "Name a folder or bucket once, as in `ledger sync ~/Sync/ledger`.",
    )


class Remote:
    """`key` is None for a remote that is plain or new. One that needs another key is refused.

    With no `address`, it is the one remote that this machine has synced with.
    """

    def __init__(
        self,
        home: Home,
        address: str | os.PathLike[str] | None,
        key_file: str | os.PathLike[str] | None,
    ) -> None:
        self.home = home
        self.storage = open_storage(home, _only_remote(home) if address is None else address)
        self.address = self.storage.address
        self.key_file = keys.key_file_path(key_file) if key_file else None
        if self.key_file and self.key_file.resolve().is_relative_to(self.address):
            raise InvalidInputError(
                f"{self.key_file} lies in the remote.", "Keep the key where its holder cannot read."
            )
        place = f"{self.storage.endpoint} {self.address}".encode(errors="surrogateescape")
        self._state_file = home.state / "sync" / f"remote-{sha256(place).hexdigest()[:16]}.json"
        saved = _read_state(self._state_file)
        if address is None and not saved:
            raise InvalidInputError(
                f"{self.address} is now on another server, {self.storage.endpoint}.",
                "Set AWS_ENDPOINT_URL as before, or name the remote to use it there.",
            )
        self.state, self.is_known = saved or SyncState(), bool(saved)
        # A path that is not UTF-8 cannot be saved as JSON, and has to be named each time.
        self.state.address = self.address if self.address.isprintable() else None
        self.listing = self.storage.list(sealed.FOLDER) | self.storage.list(plain.FOLDER)
        self.keys, self.given = keys.kept_keys(home), None
        if self.key_file and self.key_file.exists():
            self.given = keys.read_key(self.key_file)
            self.keys.insert(0, self.given)
        folders = {name.split("/")[1] for name in self.listing if sealed.is_sealed_name(name)}
        self._lineages = {name: found for name in folders if (found := keys.lineage(name))}
        # Once it was sealed, whatever is plain there may be anyone's.
        self.is_plain = not (self._lineages or self.state.family) and any(
            map(plain.PlainLayout().named, self.listing)
        )
        self.key = None if self.is_plain else self._fitting_key()

    def retired(self) -> Frontier:
        """A machine that was retired from one remote is heard on none."""
        return {writer: seq for key in self.keys for writer, seq in key.retired.items()}

    def latest_like(self, key: SyncKey | None) -> SyncKey | None:
        """The key, or the last one here that has replaced it."""
        family = [each for each in self.keys if key and each.family == key.family]
        return max(family, key=lambda each: each.generation, default=None)

    def key_path(self) -> str | None:
        if self.key_file and self.key_file.is_file() and self.key == self.given:
            return str(self.key_file)
        return str(keys.kept_path(self.home, self.key)) if self.key else None

    def use(self, key: SyncKey) -> None:
        """Keep the key, before anything depends on it."""
        keys.keep_key(self.home, key)
        if key != self.key or key.family != self.state.family:
            self.state.family, self.state.files = key.family, {}
            self.state.is_key_unreported |= key != self.key
            self.save()
        if self.key_file and key != self.given:
            # A file with an earlier key may lie where a retired machine still sees it.
            is_replaced = self.state.is_key_unreported and self.key_file.is_file()
            if is_replaced or not self.given:
                keys.write_key(self.key_file.resolve(), key)
                self.given, self.state.is_key_unreported = key, True
        self.key = key
        self.keys.append(key)

    def save(self) -> None:
        self.home.publish(self._state_file, msgspec.json.encode(self.state))

    def _fitting_key(self) -> SyncKey | None:
        present = {family for family, _ in self._lineages.values()}
        expected = self.given.family if self.given else self.state.family
        families = {expected} if expected else present
        fitting = [key for key in self.keys if key.family in families]
        if not fitting:
            if self._lineages or (expected and self.listing):
                lack = (
                    f", and {self.key_file} does not exist"
                    if self.key_file
                    else " that is not here"
                )
                raise RemoteError(f"{self.address} needs a key{lack}.", _BRING_IT)
            return None
        key = max(fitting, key=lambda key: (key.generation, key.name in self._lineages))
        if present and key.family not in present:
            raise RemoteError(f"{self.address} is sealed with another key.", _BRING_IT)
        for name, (family, generation) in sorted(self._lineages.items()):
            if family == key.family and generation > key.generation:
                raise RemoteError(
                    f"The key of {self.address} has been changed.",
                    f"{_BRING_IT} If none of your machines changed it, someone else wrote "
                    f"{sealed.FOLDER}/{name}: move that folder away.",
                )
        if key.name not in self._lineages and keys.lineage(key.name) in self._lineages.values():
            raise RemoteError(
                f"The key does not fit {self.address}: it was miscopied, or two machines changed "
                "it at once.",
                _BRING_IT,
            )
        return key
