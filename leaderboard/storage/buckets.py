"""Keeps the store in an S3 bucket."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from tempfile import SpooledTemporaryFile
from typing import Any

import boto3
from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files import File
from django.utils.functional import cached_property
from storages.backends.s3 import S3Storage

from evaluation.core.limits import MIB

_IN_MEMORY_BYTES = 8 * MIB
_CONFIG = Config(
    connect_timeout=5,
    read_timeout=30,
    retries={"mode": "standard", "total_max_attempts": 3},
    max_pool_connections=32,
    # Many servers that speak S3 lack AWS's newer checksums.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        code = error.response.get("Error", {}).get("Code")
        raise (FileNotFoundError if code in ("NoSuchKey", "404") else OSError)(f"The store answered {code}") from error
    except (BotoCoreError, Boto3Error) as error:
        raise OSError(f"The store did not answer: {type(error).__name__}") from error


class BucketStore(S3Storage):
    """An S3 storage that raises OSError when it fails, as a folder does."""

    def __init__(self, **options: Any) -> None:
        transfers = boto3.s3.transfer.TransferConfig(use_threads=False)
        super().__init__(client_config=_CONFIG, transfer_config=transfers, **options)

    @cached_property
    def _client(self) -> Any:
        """The one client that all threads share.

        django-storages would make one for each thread, which takes longer than most requests.
        """
        return self.connection.meta.client

    def _locate(self, name: str) -> dict[str, str]:
        return {"Bucket": self.bucket_name, "Key": self._normalize_name(name)}

    @_as_os_errors()
    def _open(self, name: str, mode: str = "rb") -> File:
        """Download the whole object now, so that any failure comes before a response has begun."""
        copy = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115 - the caller closes it
        shutil.copyfileobj(self._client.get_object(**self._locate(name))["Body"], copy)
        copy.seek(0)
        return File(copy, name)

    @_as_os_errors()
    def _save(self, name: str, content: Any) -> str:
        self._client.upload_fileobj(content, **self._locate(name), Config=self.transfer_config)
        return name

    def exists(self, name: str) -> bool:
        try:
            with _as_os_errors():
                self._client.head_object(**self._locate(name))
        except FileNotFoundError:
            return False
        return True

    @_as_os_errors()
    def delete(self, name: str) -> None:
        self._client.delete_object(**self._locate(name))

    @_as_os_errors()
    def listdir(self, name: str) -> Any:
        return super().listdir(name)

    @_as_os_errors()
    def get_modified_time(self, name: str) -> datetime:
        modified: datetime = self._client.head_object(**self._locate(name))["LastModified"]
        return modified
