"""Reads a source twice, or looks at its start before reading it."""

import io
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any, BinaryIO, cast

from framefuse import names
from framefuse.errors import InputError
from framefuse.limits import Limits
from framefuse.names import Source
from framefuse.video.sources import Readable, open_bytes


class Peeked:
    """A stream with what was read from it put back."""

    def __init__(self, start: bytes, rest: Readable, size: int | None) -> None:
        self._start, self._rest, self.stated_size = io.BytesIO(start), getattr(rest, "read1", rest.read), size

    def read(self, size: int, /) -> bytes:
        return self._start.read(size) or self._rest(size)

    def seekable(self) -> bool:
        return False


@contextmanager
def peeked(source: Source, limits: Limits, count: int) -> Iterator[tuple[bytes, BinaryIO]]:
    """The first bytes, and the whole source."""
    with open_bytes(source, limits) as (data, size):
        start = b""
        try:
            while len(start) < count and (more := data.read(count - len(start))):
                start += more
        except OSError as error:
            raise InputError(f"reading it failed: {error.strerror or error}") from error
        if data.seekable():
            cast(BinaryIO, data).seek(0)
        yield start, cast(BinaryIO, data if data.seekable() else Peeked(start, data, size))


class _Tee:
    def __init__(self, stream: Any, copy: IO[bytes], most: int) -> None:
        self._read, self._copy, self._most = getattr(stream, "read1", stream.read), copy, most
        self.failure: str | None = None

    def read(self, size: int, /) -> bytes:
        data: bytes = self._read(size)
        try:
            if self._copy.tell() + len(data) > self._most:
                self.failure = f"it came as a stream of more than {self._most} bytes (max_spool_bytes)"
            elif not self.failure:
                self._copy.write(data)
        except OSError as error:  # The first reading must not suffer for it.
            self.failure = f"it came as a stream, and keeping that failed: {error.strerror}"
        return data

    def seekable(self) -> bool:
        return False


@contextmanager
def replayable(source: Source, limits: Limits) -> Iterator[tuple[Source, Callable[[], Source]]]:
    """The source, and what gives it again once it has been read. A stream is kept in a file that has no name."""
    if isinstance(source, str | os.PathLike):
        is_stream = names.is_stream(source) or (os.path.exists(source) and not os.path.isfile(source))
    else:
        is_stream = not source.seekable()
    if not is_stream:
        yield source, lambda: source
        return
    with open_bytes(source, limits) as (stream, _), tempfile.TemporaryFile(buffering=0) as copy:
        tee = _Tee(stream, copy, limits.max_spool_bytes)

        def again() -> Source:
            if tee.failure:
                raise InputError(tee.failure)
            copy.seek(0)
            return cast(BinaryIO, copy)

        yield cast(BinaryIO, tee), again
