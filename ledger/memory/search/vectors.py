"""A vector for each text that is prose, cached in one file that only grows.

A vector is found by its document's digest, so it outlives a rebuild of the index, and one whose
document is gone is never used.
"""

import os
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tantivy import DocAddress, Query
from tokenizers import Tokenizer, Truncation

from ledger.home import Home
from ledger.memory.search.embedding_model import TOKENIZER_FILE, WEIGHTS_FILE, model_folder
from ledger.projectors.engine.cache import Cache
from ledger.projectors.search.index import Reader, within
from ledger.projectors.search.snapshot import IndexPosition

DIMENSIONS = 384
MAX_TOKENS = 160
MAX_CHARS = 2_000
TEXTS_PER_WRITE = 128
REMEMBERED_TEXTS = 512
ROWS_PER_PRODUCT = 16_384
LEAST_SIMILARITY = 0.3
SCALE = 400
"""Components are stored in a byte each. Those of a unit vector stay well within 127 / SCALE."""

Floats = NDArray[np.float32]
_ROW = np.dtype([("digest", "<u8"), ("place", "<u8"), ("vector", "i1", DIMENSIONS)])


class EmbeddingModel:
    def __init__(self, folder: Path) -> None:
        # Its import alone would make a device id and report to Microsoft.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime  # type: ignore[import-untyped]

        tokenizer = Tokenizer.from_file(folder / TOKENIZER_FILE)
        tokenizer.truncation, tokenizer.padding = Truncation(max_length=MAX_TOKENS), None
        self.tokenizer = tokenizer.compile()
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(
            folder / WEIGHTS_FILE, options, providers=["CPUExecutionProvider"]
        )
        self.read = lru_cache(maxsize=REMEMBERED_TEXTS)(self._read)

    def embed(self, text: str) -> Floats:
        return unit(self._read(text)[1].mean(axis=0))

    def pieces(self, word: str) -> list[int]:
        return list(self.tokenizer.encode(word).ids[1:-1])

    def _read(self, text: str) -> tuple[list[int], Floats]:
        """The text's tokens, and a vector for each.

        One text at a time: in a batch, a quantised model's answer depends on the other texts.
        """
        tokens = list(self.tokenizer.encode(text[:MAX_CHARS]).ids)
        ids = np.array([tokens], np.int64)
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        return tokens, self.session.run(None, inputs)[0][0]


_loaded = lru_cache(maxsize=1)(EmbeddingModel)


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return scaled


class Similarity:
    """How close each embedded text is to one question."""

    def __init__(self, model: EmbeddingModel, rows: NDArray[np.void], question: str) -> None:
        self.model = model
        self.question = question
        self.rows = rows
        self.similarities = np.zeros(len(rows), np.float32)
        asked = model.embed(question) / SCALE
        for start in range(0, len(rows), ROWS_PER_PRODUCT):
            part = slice(start, start + ROWS_PER_PRODUCT)
            self.similarities[part] = rows["vector"][part].astype(np.float32) @ asked

    def nearest(self, reader: Reader, filters: list[Query], count: int) -> list[DocAddress]:
        """Those of the closest texts that pass the filters, and that still hold their places."""
        close = np.flatnonzero(self.similarities >= LEAST_SIMILARITY)
        rows = self.rows[close[np.argsort(-self.similarities[close], kind="stable")[:count]]]
        found = reader.every(within(reader.placed(rows["place"].tolist()), *filters))
        wanted = set(rows["digest"].tolist())
        return list(compress(found, map(wanted.__contains__, reader.numbers("digest", found))))

    def of(self, digests: Sequence[int]) -> dict[int, float]:
        known = np.isin(self.rows["digest"], np.array(digests, np.uint64))
        found = self.rows["digest"][known].tolist(), self.similarities[known].tolist()
        return dict(zip(*found, strict=True))


class Vectors:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.model = _loaded(model_folder(home))
        self.path = home.views / "vectors" / "rows"
        self.cache = Cache(home, self.path.parent)

    def compare(self, question: str) -> Similarity:
        return Similarity(self.model, self._rows(), question)

    def catch_up(
        self,
        reader: Reader,
        indexed: IndexPosition,
        most: int | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> int:
        """Embed up to `most` of the texts that lack a vector, latest first. Returns how many."""
        if self.cache.get("complete", bool, self._state(indexed)):
            return 0
        calls = reader.tagged("kind", ["tool_call", "error"])
        addresses = reader.every(Query.all_query().and_must_not_match(calls))
        digests, places, times = (reader.numbers(f, addresses) for f in ("digest", "place", "time"))
        lacking = np.flatnonzero(~np.isin(np.array(digests, np.uint64), self._rows()["digest"]))
        chosen = sorted(lacking.tolist(), key=lambda at: -(times[at] or 0))[:most]
        self.home.ensure(self.path.parent)
        # Opened once: should an erasure empty the views meanwhile, these rows go with the file.
        with self.path.open("ab", buffering=0) as file:
            for start in range(0, len(chosen), TEXTS_PER_WRITE):
                rows = [
                    (digests[at], places[at], self._stored(reader.entry(addresses[at]).text))
                    for at in chosen[start : start + TEXTS_PER_WRITE]
                ]
                with self.home.lock("vectors"):
                    size = os.fstat(file.fileno()).st_size
                    file.truncate(size - size % _ROW.itemsize)  # A killed writer's last row.
                    file.write(np.array(rows, _ROW).tobytes())
                if progress:
                    progress(start + len(rows), len(chosen))
        if len(chosen) == len(lacking):
            with self.home.lock("vectors"):
                self.cache.put("complete", True, self._state(indexed))
        return len(chosen)

    def _state(self, indexed: IndexPosition) -> str:
        return f"{len(self._rows())} {indexed.origin} {indexed.frontier}"

    def _stored(self, text: str) -> NDArray[np.int8]:
        return np.clip(np.rint(self.model.embed(text) * SCALE), -127, 127).astype(np.int8)

    def _rows(self) -> NDArray[np.void]:
        count = self.path.stat().st_size // _ROW.itemsize if self.path.exists() else 0
        return np.memmap(self.path, _ROW, "r", shape=count) if count else np.zeros(0, _ROW)
