"""Search by meaning, with the `embeddings` extra. It is on while its model is in the home."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from ledger.errors import LedgerError
from ledger.home import Home
from ledger.memory.search.candidates import speakers
from ledger.memory.search.embedding_model import download, is_on, model_folder
from ledger.memory.search.question import Question
from ledger.projectors.search.index import Reader
from ledger.projectors.search.snapshot import SNAPSHOT, IndexPosition
from ledger.store import Store

if TYPE_CHECKING:
    from ledger.memory.search.vectors import Similarity

TEXTS_PER_SEARCH = 4_096


def switch_embeddings(
    store: Store, *, on: bool, progress: Callable[[int, int], None] | None = None
) -> int:
    """Download the model (23 MB) and embed what is stored, or delete the model and its vectors.

    Returns how many texts were embedded. `progress` is called with (done, total).
    """
    home = store.home
    if not on:
        from shutil import rmtree

        for folder in (model_folder(home), home.views / "vectors"):
            with suppress(FileNotFoundError):
                rmtree(folder)
        return 0
    _require_extra()
    from ledger.memory.search.vectors import Vectors

    if not is_on(home):
        download(home.ensure(model_folder(home)))
    if not home.exists():
        return 0
    indexed = store.current(SNAPSHOT)
    return Vectors(home).catch_up(Reader(SNAPSHOT.folder(home)), indexed, progress=progress)


def similarity(
    home: Home, reader: Reader, indexed: IndexPosition, question: Question
) -> "Similarity | None":
    """How close each text is to the question, or None if embeddings are off."""
    if not is_on(home):
        return None
    _require_extra()
    from ledger.memory.search.vectors import Vectors

    vectors = Vectors(home)
    vectors.catch_up(reader, indexed, TEXTS_PER_SEARCH)
    text = question.text
    if names := "|".join(map(re.escape, speakers(reader, question))):
        # People speak of themselves in the first person.
        text = re.sub(rf"(?i)\b(?:{names})\b(['\u2019]s)?", lambda it: "my" if it[1] else "I", text)
    return vectors.compare(text)


def _require_extra() -> None:
    from importlib.util import find_spec

    if not all(map(find_spec, ("huggingface_hub", "numpy", "onnxruntime", "tokenizers"))):
        raise LedgerError(
            "Search by meaning needs the `embeddings` extra.",
            "Install ledger with it, or run `ledger search --embeddings off`.",
        )
