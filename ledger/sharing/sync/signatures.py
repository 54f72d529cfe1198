"""Each writer signs its own chain with Ed25519, and is held to the first key that it was seen with.

A signature is on the hash of a chain's last line, which covers all before it. Erasure changes no
hash, so it breaks no signature.
"""

from contextlib import suppress

import msgspec
from msgspec import Struct
from nacl.exceptions import CryptoError
from nacl.signing import SigningKey, VerifyKey

from ledger.home import PRIVATE_FILE, Home, replace_file
from ledger.log import identity
from ledger.log.format import Link


class Signature(Struct, frozen=True, array_like=True):
    end: Link
    public_key: bytes
    value: bytes


class Signatures:
    """The latest of each chain is kept, so that any machine can pass that chain on."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._path = home.state / "sync" / "signatures.json"
        self.latest: dict[str, Signature] = {}
        with suppress(FileNotFoundError, ValueError):
            self.latest = msgspec.json.decode(self._path.read_bytes(), type=dict[str, Signature])
        self._saved = dict(self.latest)
        self._own = identity.own_writers(home)
        self._keys = {path.stem: path for path in self._path.parent.glob("*.signing")}

    def accept(self, writer: str, signature: Signature, end: Link) -> bool:
        """Whether the chain's own machine signed that end."""
        known = self.latest.get(writer, signature)
        own = self._signing_key(writer).verify_key if writer in self._keys else None
        if signature.public_key != bytes(own or known.public_key) or signature.end != end:
            return False
        try:
            VerifyKey(signature.public_key).verify(_message(writer, end), signature.value)
        except CryptoError:
            return False
        if end.seq >= known.end.seq:
            self.latest[writer] = signature
        return True

    def signed_up_to(self, writer: str, held: int) -> int:
        """The last of the events that are held for which this machine can show a signature."""
        if self._can_sign(writer):
            return held
        known = self.latest.get(writer)
        return known.end.seq if known and known.end.seq <= held else 0

    def sign(self, writer: str, end: Link) -> Signature | None:
        """Our signature, or that of the chain's own machine if we have it."""
        if not self._can_sign(writer):
            known = self.latest.get(writer)
            return known if known and known.end == end else None
        key = self._signing_key(writer)
        return Signature(end, bytes(key.verify_key), key.sign(_message(writer, end)).signature)

    def is_owned(self, writer: str) -> bool:
        """A chain from a plain remote has no signature until its machine syncs again."""
        return writer in self.latest or writer in self._keys

    def save(self) -> None:
        if self.latest != self._saved:
            self._home.publish(self._path, msgspec.json.encode(self.latest))

    def _signing_key(self, writer: str) -> SigningKey:
        if writer not in self._keys:
            path = self._keys[writer] = self._home.ensure(self._path.parent) / f"{writer}.signing"
            replace_file(path, bytes(SigningKey.generate()), mode=PRIVATE_FILE, sync=True)
        return SigningKey(self._keys[writer].read_bytes())

    def _can_sign(self, writer: str) -> bool:
        # A home that was moved or restored writes under a new name, and still has the old key.
        return writer in self._keys or (writer in self._own and writer not in self.latest)


def _message(writer: str, end: Link) -> bytes:
    return f"ledger chain {writer} {end.seq} {end.hash}".encode()
