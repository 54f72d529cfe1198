"""A folder or a bucket, as a place for whole files with names such as `a/b/c`."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from ledger.errors import InvalidInputError, LedgerError
from ledger.home import PRIVATE_FOLDER, Home, replace_file

CONNECT_TIMEOUT_SECONDS = 10
_NOT_A_PATH = re.compile(r"[A-Za-z][\w+.-]*://|s3:|[\w.-]+@[\w.-]+:|[\w.-]+:[/~]")


class RemoteError(LedgerError):
    """The folder or bucket cannot be used just now."""


class StoredFile(Struct, frozen=True):
    """`version` changes when the content does."""

    size_bytes: int
    version: str


class Storage(Protocol):
    address: str
    endpoint: str
    """The server, if there is one: two of them may each have a bucket of the same name."""

    def list(self, folder: str) -> dict[str, StoredFile]:
        """Every file under a folder, at any depth."""

    def read(self, name: str) -> bytes | None:
        """None if there is no such file."""

    def write(self, name: str, content: bytes) -> StoredFile:
        """Readers of this storage see all of the content or none."""

    def remove(self, name: str) -> None: ...


def open_storage(home: Home, address: str | os.PathLike[str]) -> Storage:
    """Return the storage for a folder path or an `s3://` address."""
    text, hint = os.fspath(address), "Give a folder, or a bucket as s3://BUCKET/PREFIX."
    if text.lower().startswith("s3://"):
        return Bucket(text)
    if not text.strip() or _NOT_A_PATH.match(text):
        raise InvalidInputError(f"{text!r} is neither a folder nor a bucket.", hint)
    root = Path(text).expanduser().resolve()
    if root.exists() and not root.is_dir():
        raise InvalidInputError(f"{root} is not a folder.", hint)
    if root.is_relative_to(home.root) or (Home(root).state / "heads").is_dir():
        raise InvalidInputError(
            f"{root} is a ledger's home, or lies in this one.", "Give a folder of its own."
        )
    return FolderStorage(root)


class FolderStorage:
    """Links inside it are never followed: whoever else writes there must not reach beyond it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.address = str(root)
        self.endpoint = ""

    def list(self, folder: str) -> dict[str, StoredFile]:
        with self._reporting():
            return dict(_files(str(self._path(folder)), folder))

    def read(self, name: str) -> bytes | None:
        with self._reporting(), suppress(FileNotFoundError):
            return self._path(name).read_bytes()
        return None

    def write(self, name: str, content: bytes) -> StoredFile:
        path = self._path(name)
        with self._reporting():
            # The top folder guards all below it, so that sharing them takes one chmod.
            top = self._path(name.partition("/")[0]) if "/" in name else self.root
            self.root.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
            top.mkdir(PRIVATE_FOLDER, exist_ok=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, content, sync=True)
            return _stored(path.stat())

    def remove(self, name: str) -> None:
        with self._reporting():
            self._path(name).unlink(missing_ok=True)
        with suppress(OSError):  # As in a bucket, a folder's name goes with its last file.
            for folder in Path(name).parents[:-1]:
                (self.root / folder).rmdir()

    def _path(self, name: str) -> Path:
        path = self.root / name
        if path.resolve() != path:
            raise RemoteError(f"{path} is reached through a link.", "Remove the link.")
        return path

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RemoteError(
                f"Could not use {error.filename or self.root}: {error.strerror or error}.",
                "Check that it is mounted, writable and not full, and try again.",
            ) from error


def _files(path: str, name: str) -> Iterator[tuple[str, StoredFile]]:
    with suppress(FileNotFoundError), os.scandir(path) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from _files(entry.path, f"{name}/{entry.name}")
            elif entry.is_file(follow_symlinks=False):
                with suppress(FileNotFoundError):
                    yield f"{name}/{entry.name}", _stored(entry.stat())


def _stored(status: os.stat_result) -> StoredFile:
    return StoredFile(status.st_size, f"{status.st_size}:{status.st_mtime_ns}")


class Bucket:
    """An S3-compatible bucket. boto3 finds the credentials and endpoint in its usual places."""

    def __init__(self, address: str) -> None:
        self._bucket, _, prefix = address[len("s3://") :].partition("/")
        if not self._bucket:
            raise InvalidInputError(f"{address} names no bucket.", "Give s3://BUCKET/PREFIX.")
        self._prefix = "".join(f"{part}/" for part in prefix.split("/") if part)
        self.address = f"s3://{self._bucket}/{self._prefix}".rstrip("/")
        try:
            boto3, botocore = import_module("boto3"), import_module("botocore")
        except ImportError:
            raise InvalidInputError(
                "Buckets need boto3, which is not installed.", "Install ledger's `s3` extra."
            ) from None
        self._failures = botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError
        config = import_module("botocore.config").Config(
            connect_timeout=CONNECT_TIMEOUT_SECONDS,
            # Not every compatible server takes the newer checksums.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        with self._reporting(ValueError):  # That is how it refuses a malformed endpoint.
            self._client = boto3.Session().client("s3", config=config)
        self.endpoint: str = self._client.meta.endpoint_url

    def list(self, folder: str) -> dict[str, StoredFile]:
        pages = self._client.get_paginator("list_objects_v2").paginate(
            Bucket=self._bucket, Prefix=f"{self._prefix}{folder}/"
        )
        with self._reporting():
            return {
                entry["Key"].removeprefix(self._prefix): StoredFile(entry["Size"], entry["ETag"])
                for page in pages
                for entry in page.get("Contents", ())
            }

    def read(self, name: str) -> bytes | None:
        with self._reporting(), suppress(self._client.exceptions.NoSuchKey):
            return bytes(self._client.get_object(**self._place(name))["Body"].read())
        return None

    def write(self, name: str, content: bytes) -> StoredFile:
        with self._reporting():
            answer = self._client.put_object(**self._place(name), Body=content)
        return StoredFile(len(content), answer["ETag"])

    def remove(self, name: str) -> None:
        with self._reporting():
            self._client.delete_object(**self._place(name))

    def _place(self, name: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + name}

    @contextmanager
    def _reporting(self, *others: type[Exception]) -> Iterator[None]:
        failures: tuple[type[Exception], ...] = (*self._failures, *others)
        try:
            yield
        except failures as error:
            raise RemoteError(
                f"Could not use {self.address}: {str(error).rstrip('.')}.",
                "Check that the bucket exists, your AWS credentials, and AWS_ENDPOINT_URL if the "
                "server is not Amazon's.",
            ) from error
