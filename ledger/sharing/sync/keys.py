"""The key of a sealed remote, the file that carries it, and the home's copies of such files."""

import os
import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from hashlib import blake2b
from pathlib import Path

import msgspec
from msgspec import Struct

from ledger.errors import InvalidInputError, WriteError
from ledger.home import PRIVATE_FILE, Home, replace_file
from ledger.schemas.base import Frontier

MAX_FILE_BYTES = 1 << 20

_PREFIX = "LEDGER-SYNC-KEY-1:"
_KEY_LINE = re.compile(rf"{_PREFIX}([\w=-]+)".encode())
_NAME = re.compile(r"([0-9a-f]{16})-([0-9]{1,9})-[0-9a-f]{16}")
_ADVICE = """\
# The key of a ledger's sync remote. Whoever has it can read and add to your memory.
# Keep a copy away from the remote: nothing there can be read without it.
"""


class SyncKey(Struct, frozen=True, array_like=True):
    """Keys that replace each other are one `family`, and count up in `generation`.

    `retired` says where the chains of retired machines end. It travels with the secret, by hand,
    so that neither the storage nor a lost machine can drop or forge it.
    """

    secret: bytes
    family: str
    generation: int
    retired: Frontier

    @classmethod
    def new(cls) -> "SyncKey":
        return cls(os.urandom(32), os.urandom(8).hex(), 1, {})

    def successor(self, retired: Frontier) -> "SyncKey":
        return SyncKey(os.urandom(32), self.family, self.generation + 1, retired | self.retired)

    @property
    def name(self) -> str:
        """It is no secret: a remote shows it."""
        return f"{self.family}-{self.generation}-{self._derive(b'name')[:8].hex()}"

    def cipher_key(self) -> bytes:
        return self._derive(b"cipher")

    def _derive(self, purpose: bytes) -> bytes:
        return blake2b(_encode(self), digest_size=32, person=purpose).digest()


def lineage(name: str) -> tuple[str, int] | None:
    """The family and generation in a key's name."""
    match = _NAME.fullmatch(name)
    return match and (match[1], int(match[2]))


def key_file_path(given: str | os.PathLike[str]) -> Path:
    """Links are kept, as `/dev/stdin` is one, and a password manager may pipe the key in."""
    if _PREFIX in os.fspath(given):
        raise InvalidInputError("That is a key, not its file.", "Save it in a file, and name that.")
    return Path(os.path.abspath(os.path.expanduser(given)))


def read_key(path: Path) -> SyncKey:
    hint = "Copy it again from a machine that syncs, where it is in the home's folder `keys`."
    try:
        with path.open("rb") as file:
            [line] = _KEY_LINE.findall(file.read(MAX_FILE_BYTES))
        key = msgspec.msgpack.decode(urlsafe_b64decode(line), type=SyncKey)
        if lineage(key.name):
            return key
    except OSError as error:
        raise InvalidInputError(f"Could not read {path}: {error.strerror}.", hint) from None
    except ValueError:
        pass
    raise InvalidInputError(f"{path} does not hold one whole sync key.", hint)


def write_key(path: Path, key: SyncKey) -> None:
    text = f"{_ADVICE}{_PREFIX}{urlsafe_b64encode(_encode(key)).decode()}\n"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, text.encode(), mode=PRIVATE_FILE, sync=True)
    except OSError as error:
        message = f"Could not write the key to {path}: {error.strerror}."
        raise WriteError(message, "Name another place with --key-file.") from None


def kept_keys(home: Home) -> list[SyncKey]:
    return [read_key(path) for path in sorted((home.root / "keys").glob("[!.]*.key"))]


def kept_path(home: Home, key: SyncKey) -> Path:
    return home.root / "keys" / f"{key.name}.key"


def keep_key(home: Home, key: SyncKey) -> Path:
    path = kept_path(home, key)
    if not path.exists():
        home.ensure(path.parent)
        write_key(path, key)
    return path


def _encode(key: SyncKey) -> bytes:
    return msgspec.msgpack.encode(key, order="sorted")
