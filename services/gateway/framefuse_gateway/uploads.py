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
    with closing(_Inbox(requests, limits.max_stall)) as inbox:
        start = _start_of(inbox.take())
        yield start, _source(start, _Upload(start, inbox, is_last=True), limits)


def series(requests: Iterator[Any], limits: Limits) -> Generator[tuple[Any, Source]]:
    """As `streamed`, for a stream in which each `start` begins another video."""
    with closing(_Inbox(requests, limits.max_stall)) as inbox:
        request = inbox.take()
        while request is not None:
            upload = _Upload(start := _start_of(request), inbox, is_last=False)
            yield start, _source(start, upload, limits)
            request = upload.following()


def _start_of(request: Any) -> Any:
    if request is None or not request.HasField("start"):
        raise UsageError("the first request must be a start")
    return request.start


def _source(start: Any, upload: _Upload, limits: Limits) -> Source:
    return source_of(start, limits) if start.HasField("url") else cast(BinaryIO, upload)


class _Upload:
    """The bytes of one video."""

    def __init__(self, start: Any, inbox: _Inbox, *, is_last: bool) -> None:
        self._chunk, self._inbox, self._is_last = io.BytesIO(start.content), inbox, is_last
        self._following: Any = None

    def read(self, size: int, /) -> bytes:
        while not (data := self._chunk.read(size)) and self._following is None:
            if (request := self._inbox.take()) is None:
                break
            if not request.HasField("start"):
                self._chunk = io.BytesIO(request.chunk)
            elif self._is_last:
                raise UsageError("only the first request is a start")
            else:
                self._following = request
        return data

    def seekable(self) -> bool:
        return False

    def following(self) -> Any:
        """Drops what is left, and gives the request that starts the next video, if there is one."""
        while self.read(CHUNK):
            pass
        return self._following


class _Inbox:
    """gRPC has no timeout for one message, so a thread waits for them. Once a few are held, the sender must wait."""

    def __init__(self, requests: Iterator[Any], patience: float) -> None:
        self._held: queue.Queue[Any] = queue.Queue(_HELD_CHUNKS)
        self._patience, self._has_ended = patience, False
        threading.Thread(target=self._receive, args=(requests,), daemon=True).start()

    def take(self) -> Any:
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
