"""The video that a caller names or sends."""

import io
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, cast

from framefuse.errors import DeadlineError, LimitError, UsageError
from framefuse.limits import Limits
from framefuse.names import Source
from framefuse.video.allowance import check_source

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
    upload = _Upload(requests, limits.max_stall)
    try:
        first = upload.next_request()
        if first is None or not first.HasField("start"):
            raise UsageError("the first request must be a start")
        upload.chunk = io.BytesIO(first.start.content)
        yield first.start, source_of(first.start, limits) if first.start.HasField("url") else cast(BinaryIO, upload)
    finally:
        upload.close()


class _Upload:
    """gRPC has no timeout for one message, so a thread waits for them. Once a few are held, the sender must wait."""

    def __init__(self, requests: Iterator[Any], patience: float) -> None:
        self._held: queue.Queue[Any] = queue.Queue(_HELD_CHUNKS)
        self._patience, self._has_ended = patience, False
        self.chunk = io.BytesIO()
        threading.Thread(target=self._receive, args=(requests,), daemon=True).start()

    def read(self, size: int, /) -> bytes:
        while not (data := self.chunk.read(size)) and (request := self.next_request()) is not None:
            if request.HasField("start"):
                raise UsageError("only the first request is a start")
            self.chunk = io.BytesIO(request.chunk)
        return data

    def seekable(self) -> bool:
        return False

    def next_request(self) -> Any:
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
