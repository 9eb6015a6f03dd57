"""Opens a file, a pipe or a URL as bytes."""

import io
import os
import sys
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from http import HTTPStatus
from typing import TYPE_CHECKING, BinaryIO, Protocol
from urllib.parse import unquote, urljoin

from framefuse.errors import InputError
from framefuse.limits import Limits
from framefuse.names import STANDARD_INPUT, Source, is_url, without_secrets
from framefuse.video import watchdog
from framefuse.video.allowance import check_url

if TYPE_CHECKING:
    import urllib3

_CHUNK = 1 << 16
_MOST_REDIRECTS = 5


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...

    def seekable(self) -> bool: ...


@contextmanager
def open_bytes(source: Source, limits: Limits) -> Iterator[tuple[Readable, int | None]]:
    """Gives the bytes, and their number if that is known."""
    if source == STANDARD_INPUT:
        source = sys.stdin.buffer
    if not isinstance(source, str | os.PathLike):
        yield source, _size_of(source) if source.seekable() else getattr(source, "stated_size", None)
    elif is_url(source):
        with closing(Download(str(source), limits)) as download:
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


class Download:
    """The body of a URL, read once from start to end."""

    def __init__(self, url: str, limits: Limits) -> None:
        self.size: int | None = None
        self._limits = limits
        self.url = url
        """After any redirects."""
        if not url.lower().startswith(("http", "s3:")):
            raise InputError("it is a live stream, which has no end: watch it instead")
        self._chunks = self._from_s3(url) if url.lower().startswith("s3:") else self._from_http(url)
        self._chunk = self._next_chunk()

    def read(self, size: int, /) -> bytes:
        if not (data := self._chunk.read(size)):
            self._chunk = self._next_chunk()
            data = self._chunk.read(size)
        return data

    def seekable(self) -> bool:
        return False

    def close(self) -> None:
        self._chunks.close()

    def _next_chunk(self) -> io.BytesIO:
        with watchdog.resting():  # The connection has its own timeouts.
            return io.BytesIO(next(self._chunks, b""))

    def _from_http(self, url: str) -> Generator[bytes]:
        import urllib3

        retries = urllib3.Retry(connect=2, read=0, other=0, respect_retry_after_header=False)
        try:
            with (
                urllib3.PoolManager(timeout=self._limits.max_stall, retries=retries) as pool,
                closing(self._get(pool, url)) as response,
            ):
                if response.status != HTTPStatus.OK:
                    raise InputError(f"the server answered {response.status} {response.reason}")
                self.size = response.length_remaining
                while chunk := response.read1(_CHUNK, decode_content=True):
                    yield chunk
        except urllib3.exceptions.HTTPError as error:
            # The outer error repeats the URL, which may be signed.
            cause = error.reason if isinstance(error, urllib3.exceptions.MaxRetryError) else error
            raise InputError(f"the download failed: {without_secrets(str(cause), self.url)}") from None

    def _get(self, pool: urllib3.PoolManager, url: str) -> urllib3.BaseHTTPResponse:
        """Follows redirects itself, so that each is checked before it is fetched."""
        import urllib3

        for _ in range(_MOST_REDIRECTS + 1):
            check_url(url, self._limits)
            login = urllib3.util.parse_url(url).auth
            headers = urllib3.make_headers(basic_auth=unquote(login)) if login else None
            response = pool.request("GET", url, headers=headers, preload_content=False, redirect=False)
            if not (location := response.get_redirect_location()):
                return response
            response.close()
            self.url = url = urljoin(url, location)
        raise InputError(f"the server redirected more than {_MOST_REDIRECTS} times")

    def _from_s3(self, url: str) -> Generator[bytes]:
        from framefuse.s3 import failures_as, open_bucket

        bucket, _, key = url[len("s3://") :].partition("/")
        with failures_as(InputError, "the download failed"):
            check_url(url, self._limits)
            result = open_bucket(bucket, self._limits.max_stall).get(key)
            self.size = result.meta["size"]
            yield from map(bytes, result.stream(_CHUNK))
