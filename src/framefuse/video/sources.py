"""Opens a file, a pipe or a URL as bytes."""

import io
import os
import sys
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from http import HTTPStatus
from typing import BinaryIO, Protocol
from urllib.parse import unquote

from framefuse.errors import InputError
from framefuse.limits import Limits
from framefuse.names import STANDARD_INPUT, Source, is_url

_CHUNK = 1 << 16


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...

    def seekable(self) -> bool: ...


@contextmanager
def open_bytes(source: Source, limits: Limits) -> Iterator[tuple[Readable, int | None]]:
    """Gives the bytes, and their number if that is known."""
    if source == STANDARD_INPUT:
        source = sys.stdin.buffer
    if not isinstance(source, str | os.PathLike):
        yield source, _size_of(source)
    elif is_url(source):
        with closing(_Download(str(source), limits)) as download:
            yield download, download.size
    else:
        try:
            file = open(source, "rb", buffering=0)  # noqa: SIM115 - only errors of opening belong here
        except OSError as error:
            raise InputError(error.strerror) from error
        with file:
            yield file, _size_of(file)


def _size_of(file: BinaryIO) -> int | None:
    if not file.seekable():
        return None
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    return size


class _Download:
    """The body of a URL, read once from start to end."""

    def __init__(self, url: str, limits: Limits) -> None:
        self.size: int | None = None
        fetch = self._from_s3 if url.lower().startswith("s3:") else self._from_http
        self._chunks = fetch(url, limits.max_stall)
        self._chunk = io.BytesIO(next(self._chunks, b""))

    def read(self, size: int, /) -> bytes:
        if not (data := self._chunk.read(size)):
            self._chunk = io.BytesIO(next(self._chunks, b""))
            data = self._chunk.read(size)
        return data

    def seekable(self) -> bool:
        return False

    def close(self) -> None:
        self._chunks.close()

    def _from_http(self, url: str, timeout: float) -> Generator[bytes]:
        import urllib3

        retries = urllib3.Retry(connect=2, read=0, other=0, redirect=5, respect_retry_after_header=False)
        try:
            login = urllib3.util.parse_url(url).auth
            headers = urllib3.make_headers(basic_auth=unquote(login)) if login else None
            with (
                urllib3.PoolManager(timeout=timeout, retries=retries) as pool,
                closing(pool.request("GET", url, headers=headers, preload_content=False)) as response,
            ):
                if response.status != HTTPStatus.OK:
                    raise InputError(f"the server answered {response.status} {response.reason}")
                self.size = response.length_remaining
                while chunk := response.read1(_CHUNK, decode_content=True):
                    yield chunk
        except urllib3.exceptions.HTTPError as error:
            # The outer error repeats the URL, which may be signed.
            cause = error.reason if isinstance(error, urllib3.exceptions.MaxRetryError) else error
            raise InputError(f"the download failed: {cause}") from None

    def _from_s3(self, url: str, timeout: float) -> Generator[bytes]:
        from framefuse.s3 import failures_as, open_bucket

        bucket, _, key = url[len("s3://") :].partition("/")
        with failures_as(InputError, "the download failed"):
            result = open_bucket(bucket, timeout).get(key)
            self.size = result.meta["size"]
            yield from map(bytes, result.stream(_CHUNK))
