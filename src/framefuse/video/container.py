"""Hands bytes to FFmpeg, which may open nothing else, and picks the stream that a player shows."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from framefuse.errors import InputError, LimitError, NotVideoError
from framefuse.limits import Limits
from framefuse.names import Source
from framefuse.video.sources import open_bytes
from framefuse.video.spool import Spool


@dataclass(frozen=True)
class Opened:
    container: InputContainer
    stream: av.VideoStream
    size: int | None
    spool: Spool | None


@contextmanager
def open_container(source: Source, limits: Limits, options: Mapping[str, str] | None = None) -> Iterator[Opened]:
    with ExitStack() as stack:
        data, size = stack.enter_context(open_bytes(source, limits))
        if size is not None and size > limits.max_bytes:
            raise LimitError(f"it has {size} bytes, more than the limit of {limits.max_bytes} (max_bytes)")
        spool = None
        if data.seekable():
            container = stack.enter_context(_open(data, limits))
        else:
            spool = Spool(data, limits)
            stack.callback(spool.forget)
            container = _open_stream(spool, limits, stack, options or {})
        stream = main_stream(container)
        check_pixels(stream.cctx.width, stream.cctx.height, limits)
        yield Opened(container, stream, size, spool)


def check_pixels(width: int, height: int, limits: Limits) -> None:
    if width * height > limits.max_pixels:
        raise LimitError(
            f"its frames of {width}x{height} have more than the limit of {limits.max_pixels} pixels (max_pixels)"
        )


def _open_stream(spool: Spool, limits: Limits, stack: ExitStack, options: Mapping[str, str]) -> InputContainer:
    try:
        container = stack.enter_context(_open(spool, limits, options))
        stream = main_stream(container)
        index = stream.index_entries
        if "mp4" in container.format.name and stream.frames and len(index):
            has_gone_by = index[-1].pos < spool.position
            if has_gone_by or any(a.pos >= b.pos for a, b in pairwise(index)):  # An edit list may go back.
                return stack.enter_context(_open(spool.whole(), limits))
    except InputError:
        if spool.failure:
            raise spool.failure from None
        raise
    spool.forget()
    return container


def _open(data: Any, limits: Limits, options: Mapping[str, str] | None = None) -> InputContainer:
    # FFmpeg gets no file name, so the content alone decides what the format is.
    methods = ("read", "seek", "tell") if hasattr(data, "seek") else ("read",)
    nameless = SimpleNamespace(**{name: getattr(data, name) for name in methods})
    try:
        return av.open(
            nameless,
            "r",
            # With no protocol allowed, a playlist or a script cannot name a file or a URL.
            container_options={**(options or {}), "protocol_whitelist": "none"},
            options={"max_pixels": str(decoder_pixel_limit(limits))},
        )
    except (av.FFmpegError, OSError) as error:
        raise NotVideoError(
            "it is not a video, its header is damaged or missing, or it only names other files "
            f"(FFmpeg: {error.strerror})"
        ) from error


def decoder_pixel_limit(limits: Limits) -> int:
    """FFmpeg counts the padding of its buffers too, and holds the limit in an int."""
    return min(2 * limits.max_pixels + (1 << 16), 2**31 - 1)


def main_stream(container: InputContainer) -> av.VideoStream:
    stills = Disposition.attached_pic | Disposition.timed_thumbnails
    streams = [stream for stream in container.streams.video if not stream.disposition & stills]
    if not streams:
        raise NotVideoError("it has no video stream")
    stream = max(streams, key=lambda each: bool(each.disposition & Disposition.default))
    if stream.cctx is None:
        raise InputError("its video is in a codec for which FFmpeg has no decoder")
    return stream
