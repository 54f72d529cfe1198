"""Finding GGUF files, on disk or on the Hugging Face hub, and telling them apart by content."""

import re
from collections.abc import Iterable
from hashlib import file_digest, sha256
from importlib import import_module
from pathlib import Path
from typing import Any

from ledger.errors import InvalidInputError, NotFoundError
from ledger.home import Home
from ledger.models.protocol import ModelUnavailableError
from ledger.projectors.engine.cache import Cache

RECOMMENDED = "unsloth/Qwen3-4B-Instruct-2507-GGUF/Qwen3-4B-Instruct-2507-Q4_K_M.gguf"
RECOMMENDED_SIZE = "2.5 GB"
USUAL_QUANTIZATION = "Q4_K_M"

_HUB_NAME = re.compile(
    r"(?P<repo>\w[\w.-]*/\w[\w.-]*(?<!\.gguf))(?:/(?P<file>.+\.gguf)|:(?P<quantization>\w+))?"
)
_SHARD = re.compile(r"-(\d{5})-of-(\d{5})\.gguf$")


def from_extra(module: str) -> Any:
    """A module that comes with the `local` extra."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ModelUnavailableError(
            f"A model in this process needs the `local` extra: {error}.",
            "Install ledger with that extra, or give the URL of a llama-server or Ollama.",
        ) from error


def is_hub_name(name: str) -> bool:
    return bool(_HUB_NAME.fullmatch(name))


def locate(name: str) -> Path:
    """The file that a path or hub name stands for. It never reaches for the network."""
    path = _downloaded(name) if is_hub_name(name) else Path(name)
    for shard in map(Path, _shards(str(path))):
        if not shard.is_file():
            raise NotFoundError(
                f"There is no file at {shard}.",
                "Give a GGUF file, a hub name (OWNER/REPO/FILE.gguf) or a URL (http://HOST:PORT).",
            )
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise InvalidInputError(f"{path} is not a GGUF file.", "Download or convert it again.")
    return path


def download(name: str) -> Path:
    """Fetch a hub model into the Hugging Face cache, which other programs share."""
    if not (parts := _HUB_NAME.fullmatch(name)):
        raise InvalidInputError(
            f"{name} is not a hub name.", "Write OWNER/REPO/FILE.gguf or OWNER/REPO:QUANTIZATION."
        )
    hub = from_extra("huggingface_hub")
    try:
        file = parts["file"] or _pick(parts, hub.list_repo_files(parts["repo"]))
        for shard in _shards(file) if file else ():
            hub.hf_hub_download(parts["repo"], shard)
    except Exception as error:  # Its errors have no common base, and change with its HTTP client.
        raise ModelUnavailableError(
            f"Could not download {name}: {' '.join(str(error).split())}",
            "Check the name and the network, and try again.",
        ) from error
    if not file:
        raise NotFoundError(
            f"{parts['repo']} has no such GGUF file.", "Name one in full: OWNER/REPO/FILE.gguf."
        )
    return locate(name)


def fingerprint(home: Home, path: Path) -> str:
    """A digest of the content, which is read again only when the file has changed."""
    return "+".join(_digest(home, Path(shard)) for shard in _shards(str(path)))


def _digest(home: Home, path: Path) -> str:
    found = path.stat()
    stamp = found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
    name = sha256(repr(stamp).encode()).hexdigest()[:32]
    with home.lock("weights"), path.open("rb") as file:
        return Cache(home, home.state / "weights", version="").get_or_compute(
            name, str, "", lambda: file_digest(file, "sha256").hexdigest()[:24]
        )


def _downloaded(name: str) -> Path:
    parts = _HUB_NAME.fullmatch(name)
    assert parts
    hub = from_extra("huggingface_hub")
    cache = Path(from_extra("huggingface_hub.constants").HF_HUB_CACHE)
    repos = hub.scan_cache_dir(cache).repos if cache.is_dir() else ()
    revisions = [
        revision
        for repo in repos
        if (repo.repo_type, repo.repo_id) == ("model", parts["repo"])
        for revision in repo.revisions
    ]
    # Newest first: a repo may have moved on since the file was fetched.
    for revision in sorted(revisions, key=lambda each: -each.last_modified):
        folder: Path = revision.snapshot_path
        if file := _pick(parts, (str(f.file_path.relative_to(folder)) for f in revision.files)):
            return folder / file
    raise NotFoundError(
        f"{name} is neither a file nor a model that has been downloaded.",
        f"To fetch it from the Hugging Face hub: ledger model download {name}",
    )


def _pick(parts: re.Match[str], files: Iterable[str]) -> str | None:
    if parts["file"]:
        return parts["file"] if parts["file"] in files else None
    wanted = rf"[-.]{parts['quantization'] or USUAL_QUANTIZATION}(-00001-of-\d+)?\.gguf$"
    matching = [f for f in files if re.search(wanted, f, re.IGNORECASE) and "mmproj" not in f]
    return min(matching, key=lambda file: (len(file), file), default=None)


def _shards(file: str) -> list[str]:
    """Large models come in numbered parts."""
    if not (found := _SHARD.search(file)):
        return [file]
    stem, count = file[: found.start()], found[2]
    return [f"{stem}-{number:05}-of-{count}.gguf" for number in range(1, int(count) + 1)]
