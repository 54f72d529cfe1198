"""An S3-compatible bucket. boto3 finds the credentials and the endpoint in its usual places."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module

from ledger.errors import InvalidInputError
from ledger.sharing.storage import RemoteError, StoredFile

CONNECT_TIMEOUT_SECONDS = 10


class Bucket:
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
