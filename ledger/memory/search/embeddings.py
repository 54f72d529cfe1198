"""Search by meaning, with the `embeddings` extra. It is on while its model is in the home."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.errors import LedgerError
from ledger.home import Home
from ledger.memory.search.candidates import speakers
from ledger.memory.search.question import Question
from ledger.projectors.search.index import Reader
from ledger.projectors.search.snapshot import SNAPSHOT, IndexPosition
from ledger.store import Store

if TYPE_CHECKING:
    from ledger.memory.search.vectors import Similarity

MODEL = "Xenova/all-MiniLM-L6-v2"
WEIGHTS_FILE = "onnx/model_quantized.onnx"
TOKENIZER_FILE = "tokenizer.json"
TEXTS_PER_SEARCH = 4_096


def model_folder(home: Home) -> Path:
    return home.root / "models" / "embeddings"


def is_on(home: Home) -> bool:
    return (model_folder(home) / WEIGHTS_FILE).exists()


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
        _download(home.ensure(model_folder(home)))
    if not home.exists():
        return 0
    indexed = store.current(SNAPSHOT)
    return Vectors(home).catch_up(Reader(SNAPSHOT.folder(home)), indexed, progress=progress)


def likeness(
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


def _download(folder: Path) -> None:
    from huggingface_hub import hf_hub_download

    try:
        for name in (TOKENIZER_FILE, WEIGHTS_FILE):  # The weights come last: they are the switch.
            hf_hub_download(MODEL, name, local_dir=folder)
    except Exception as error:  # The hub passes on the errors of whichever client it uses.
        raise LedgerError(
            f"Cannot download {MODEL}: {error}",
            f"Try again, or put its {TOKENIZER_FILE} and {WEIGHTS_FILE} in {folder}.",
        ) from error
