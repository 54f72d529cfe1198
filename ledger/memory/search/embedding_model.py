"""The embedding model's files in the home, and their download."""

from pathlib import Path

from ledger.errors import LedgerError
from ledger.home import Home

MODEL = "Xenova/all-MiniLM-L6-v2"
WEIGHTS_FILE = "onnx/model_quantized.onnx"
TOKENIZER_FILE = "tokenizer.json"


def model_folder(home: Home) -> Path:
    return home.root / "models" / "embeddings"


def is_on(home: Home) -> bool:
    return (model_folder(home) / WEIGHTS_FILE).exists()


def download(folder: Path) -> None:
    from huggingface_hub import hf_hub_download

    try:
        for name in (TOKENIZER_FILE, WEIGHTS_FILE):  # The weights come last: they are the switch.
            hf_hub_download(MODEL, name, local_dir=folder)
    except Exception as error:  # The hub passes on the errors of whichever client it uses.
        raise LedgerError(
            f"Cannot download {MODEL}: {error}",
            f"Try again, or put its {TOKENIZER_FILE} and {WEIGHTS_FILE} in {folder}.",
        ) from error
