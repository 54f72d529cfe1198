"""Version 2 of the remote: `sealed/<key's name>/<encrypted name>`, with encrypted content.

Both are libsodium's XChaCha20-Poly1305, with random nonces. A file's name is the associated data of
its content, so that no file can stand in for another.
"""

import re
from base64 import b32hexencode
from contextlib import suppress
from struct import Struct as Packing

from msgspec import structs
from nacl.exceptions import CryptoError
from nacl.secret import Aead

from ledger.log.format import UNKNOWN_HASH, Link
from ledger.sharing.sync.chunks import TIP_DIGITS, Chunk, Content, HalfCopiedError, tip_of
from ledger.sharing.sync.keys import SyncKey

FOLDER = "sealed"

_FIELDS = Packing(">II8sII?")
"""First and last seq, tip, bytes, erased events and whether it is signed. The writer follows."""
_OVERHEAD_BYTES = Aead.NONCE_SIZE + Aead.MACBYTES
_NO_TIP = bytes(TIP_DIGITS // 2)
_NAME_CONTEXT = b"name"
# Base 32 in one letter case, since some disks ignore it. Five bytes make eight letters.
_ENCRYPTED_NAME = re.compile(r"(?:[0-9a-v]{8}){14,}")


class SealedLayout:
    def __init__(self, key: SyncKey) -> None:
        self.folder = f"{FOLDER}/{key.name}"
        self._cipher = Aead(key.cipher_key())

    def named(self, name: str) -> Chunk | None:
        folder, _, letters = name.rpartition("/")
        if folder != self.folder or not _ENCRYPTED_NAME.fullmatch(letters):
            return None
        with suppress(CryptoError):
            encrypted = int(letters, 32).to_bytes(len(letters) * 5 // 8)
            fields = self._cipher.decrypt(encrypted, _NAME_CONTEXT)
            first, last, tip, *rest = _FIELDS.unpack_from(fields)
            writer = fields[_FIELDS.size :].rstrip(b"\0")
            if writer.isalnum():
                digits = tip_of(UNKNOWN_HASH) if tip == _NO_TIP else tip.hex()
                return Chunk(name, writer.decode(), first, last, digits, *rest)
        return None

    def copy_named(self, name: str) -> Chunk | None:
        letters = _ENCRYPTED_NAME.search(name)
        original = letters and self.named(f"{self.folder}/{letters[0]}")
        return original and structs.replace(original, name=name)

    def pack(
        self, writer: str, first: int, end: Link, content: Content, erased: int
    ) -> tuple[Chunk, bytes]:
        data, digits = content.encode(), tip_of(end.hash)
        tip = _NO_TIP if digits == tip_of(UNKNOWN_HASH) else bytes.fromhex(digits)
        rest = len(data) + _OVERHEAD_BYTES, erased, content.signature is not None
        fields = _FIELDS.pack(first, end.seq, tip, *rest) + writer.encode()
        fields += bytes(-(len(fields) + _OVERHEAD_BYTES) % 5)
        letters = b32hexencode(self._cipher.encrypt(fields, _NAME_CONTEXT)).decode().lower()
        chunk = Chunk(f"{self.folder}/{letters}", writer, first, end.seq, digits, *rest)
        return chunk, self._cipher.encrypt(data, chunk.name.encode())

    def unpack(self, chunk: Chunk, data: bytes) -> Content:
        # A carrier may set the space aside first, which reads as zeros.
        if len(data) < chunk.size_bytes or data.endswith(bytes(Aead.MACBYTES)):
            raise HalfCopiedError
        try:
            return Content.decode(self._cipher.decrypt(data, chunk.name.encode()))
        except CryptoError:
            raise ValueError("it is not what was written under that name") from None

    def may_hold(self, chunk: Chunk, data: bytes, erased: list[int]) -> bool:
        return chunk.erased < len(erased)


def is_sealed_name(name: str) -> bool:
    """Whether a file is named as a chunk is, whatever key it needs."""
    return name.startswith(f"{FOLDER}/") and bool(_ENCRYPTED_NAME.fullmatch(name.split("/")[-1]))
