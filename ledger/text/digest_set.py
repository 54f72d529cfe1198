"""Many texts in few bytes, for asking only whether one is among them."""

from array import array
from collections.abc import Iterable
from hashlib import blake2b

from msgspec import Struct


class DigestSet(Struct, frozen=True):
    packed: bytes = b""

    def has_any(self, texts: Iterable[str]) -> bool:
        return bool(self.packed) and not _digests(texts).isdisjoint(self._numbers())

    def plus(self, texts: Iterable[str]) -> "DigestSet":
        new = _digests(texts)
        new.difference_update(self._numbers() if new else ())
        return DigestSet(self.packed + array("Q", new).tobytes())

    def _numbers(self) -> memoryview:
        return memoryview(self.packed).cast("Q")


def _digests(texts: Iterable[str]) -> set[int]:
    encoded = (text.encode(errors="replace") for text in texts)
    return {int.from_bytes(blake2b(text, digest_size=8).digest()) for text in encoded}
