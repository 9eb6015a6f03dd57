"""The video that a caller names or sends."""

import io
import queue
import threading
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, BinaryIO, cast

from framefuse.errors import DeadlineError, LimitError, UsageError
from framefuse.limits import Limits
from framefuse.names import Source
from framefuse.video.allowance import check_source
from framefuse_wire.channels import CHUNK

_HELD_CHUNKS = 4


def source_of(request: Any, limits: Limits) -> Source:
    """Of a request that has a `url` or a `content`."""
    if request.WhichOneof("source") is None:
        raise UsageError("the request needs a url or a content")
    if request.HasField("content"):
        return io.BytesIO(request.content)
    check_source(request.url, limits)
    return str(request.url)


@contextmanager
def streamed(requests: Iterator[Any], limits: Limits) -> Iterator[tuple[Any, Source]]:
    """The `start` of a stream, and its video."""
    with closing(_Upload(requests, limits.max_stall, is_series=False)) as upload:
        if (start := upload.next_start()) is None:
            raise UsageError("the first request must be a start")
        yield start, _source(start, upload, limits)


def series(requests: Iterator[Any], limits: Limits) -> Generator[tuple[Any, Source]]:
    """As `streamed`, for a stream in which each `start` begins another video."""
    with closing(_Upload(requests, limits.max_stall, is_series=True)) as upload:
        while (start := upload.next_start()) is not None:
            yield start, _source(start, upload, limits)


def _source(start: Any, upload: "_Upload", limits: Limits) -> Source:
    return source_of(start, limits) if start.HasField("url") else cast(BinaryIO, upload)


class _Upload:
    """gRPC has no timeout for one message, so a thread waits for them. Once a few are held, the sender must wait."""

    def __init__(self, requests: Iterator[Any], patience: float, *, is_series: bool) -> None:
        self._held: queue.Queue[Any] = queue.Queue(_HELD_CHUNKS)
        self._patience, self._is_series, self._has_ended = patience, is_series, False
        self._chunk: io.BytesIO | None = None
        self._coming: Any = None  # The start of the next video.
        threading.Thread(target=self._receive, args=(requests,), daemon=True).start()

    def next_start(self) -> Any:
        """None at the end. What is left of the video before is dropped."""
        if self._chunk is None:
            self._coming = self._next_request()
            if self._coming is not None and not self._coming.HasField("start"):
                raise UsageError("the first request must be a start")
        while self.read(CHUNK):
            pass
        if (request := self._coming) is None:
            return None
        self._coming, self._chunk = None, io.BytesIO(request.start.content)
        return request.start

    def read(self, size: int, /) -> bytes:
        while self._chunk is not None and self._coming is None:
            if (data := self._chunk.read(size)) or (request := self._next_request()) is None:
                return data
            if request.HasField("start") and not self._is_series:
                raise UsageError("only the first request is a start")
            self._coming, self._chunk = request if request.HasField("start") else None, io.BytesIO(request.chunk)
        return b""

    def seekable(self) -> bool:
        return False

    def _next_request(self) -> Any:
        """None at the end."""
        if self._has_ended:
            return None
        try:
            request = self._held.get(timeout=self._patience)
        except queue.Empty:
            raise LimitError(f"the sender made no progress for {self._patience:g} s (max_stall)") from None
        if isinstance(request, Exception):  # Never an end: half a video would pass for a whole one.
            raise DeadlineError("the upload broke off")
        self._has_ended = request is None
        return request

    def close(self) -> None:
        self._has_ended = True
        with suppress(queue.Empty):
            while True:
                self._held.get_nowait()

    def _receive(self, requests: Iterator[Any]) -> None:
        try:
            for request in requests:
                if self._has_ended:
                    return
                self._held.put(request)
            self._held.put(None)
        except Exception as error:
            self._held.put(error)
