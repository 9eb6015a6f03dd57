"""Opens a file, a pipe or a URL as bytes."""

import io
import os
import sys
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from http import HTTPStatus
from typing import BinaryIO, Protocol
from urllib.parse import unquote, urlsplit

from framefuse.errors import InputError
from framefuse.limits import Limits

Source = str | os.PathLike[str] | BinaryIO
"""A path, an `http(s)://` or `s3://` URL, `-` for standard input, or an open binary file."""

STANDARD_INPUT = "-"
_CHUNK = 1 << 16


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...

    def seekable(self) -> bool: ...


def is_url(source: Source) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://", "s3://"))


def name_of(source: Source) -> str:
    """What results and errors call a source. A URL loses its password and its signature."""
    if not isinstance(source, str | os.PathLike):
        name = getattr(source, "name", None)
        return name if isinstance(name, str) else "<stream>"
    name = os.fspath(source)
    if is_url(name) and not name.lower().startswith("s3:"):
        parts = urlsplit(name)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    return name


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
            with urllib3.PoolManager(timeout=timeout, retries=retries) as pool:
                with closing(pool.request("GET", url, headers=headers, preload_content=False)) as response:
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
        from obstore.exceptions import BaseError

        from framefuse.s3 import open_bucket, summary

        bucket, _, key = url[len("s3://") :].partition("/")
        try:
            result = open_bucket(bucket, timeout).get(key)
            self.size = result.meta["size"]
            yield from map(bytes, result.stream(_CHUNK))
        except (BaseError, OSError, ValueError) as error:
            raise InputError(f"the download failed: {summary(error)}") from error
