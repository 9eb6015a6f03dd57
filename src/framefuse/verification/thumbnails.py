"""A reference's tiny grey pictures: stored as H.264, and decoded a few seconds at a time."""

import copy
import zlib
from array import array
from collections import OrderedDict
from fractions import Fraction
from typing import NamedTuple, Self

import av
import numpy as np

from framefuse.arrays import Arrays, Doubles, Flags, Floats, Integers, Pixels
from framefuse.verification.detail import details_of, likeness
from framefuse.verification.overlay import Overlay
from framefuse.video.picture import Picture, resize, size_for

_CHUNK = 100  # Frames that decode on their own.
_CLOSEST_FRAMES = 0.031  # Seconds: 60 frames a second are stored as 30.
_TICKS = 1000  # To a second.
_KEPT_CHUNKS = 32  # For one query, of all references together.
_EARLY = 0.018  # Seconds before its time from which a frame counts as showing, against rounding.


class ThumbnailRecorder:
    def __init__(self, area: int, quality: float, kilobits: int) -> None:
        self._area = area
        self._encoder = av.CodecContext.create("libx264", "w")
        self._encoder.pix_fmt, self._encoder.time_base = "gray", Fraction(1, _TICKS)
        self._encoder.framerate, self._encoder.thread_count = Fraction(25), 1
        rate = f"vbv-maxrate={kilobits}:vbv-bufsize={20 * kilobits}:vbv-init=0.45"
        tuning = f"keyint={_CHUNK}:scenecut=0:{rate}:cpu-independent=1"  # Otherwise no two runs give the same bytes.
        # As a detail does, tuning for SSIM gives a faint part of the picture as much weight as a bold one.
        self._encoder.options = {"preset": "medium", "tune": "ssim", "crf": str(quality), "x264-params": tuning}
        self._ticks = array("q")
        self._data, self._starts = bytearray(), array("q")
        self._overlay: Overlay | None = None
        self._aspect = 1.0

    def push(self, picture: Picture) -> None:
        tick = round(picture.time * _TICKS)
        if self._overlay is None:
            self._aspect = picture.aspect
            width, height = size_for(self._area, min(max(picture.aspect, 1 / 8), 8))
            self._encoder.width, self._encoder.height = width, height
            self._overlay = Overlay(width, height)
        elif tick < self._ticks[-1] + _CLOSEST_FRAMES * _TICKS:
            return
        pixels = thumbnail(picture.pixels, self._encoder.width, self._encoder.height)
        self._overlay.push(pixels)
        self._ticks.append(tick)
        frame = av.VideoFrame.from_ndarray(pixels, "gray")
        frame.pts = tick
        self._encode(frame)

    def finish(self, seconds: float) -> Arrays:
        assert self._overlay is not None, "a video with no frame is refused before this"
        self._encode(None)
        steps = np.diff(self._ticks, prepend=0).astype("<u4")
        return {
            "aspect_and_seconds": np.array([self._aspect, seconds], "<f8"),
            "width": np.array([self._encoder.width], "<i8"),
            "mask": np.packbits(self._overlay.mask(), axis=1),
            "steps": np.frombuffer(zlib.compress(steps.tobytes()), np.uint8),
            "starts": np.array([*self._starts, len(self._data)], "<i8"),
            "h264": np.frombuffer(self._data, np.uint8),
        }

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._encoder.encode(frame):
            if packet.is_keyframe:
                self._starts.append(len(self._data))
            self._data += memoryview(packet)


def thumbnail(pixels: Pixels, width: int, height: int) -> Pixels:
    return resize(resize(pixels, 2 * width, 2 * height), width, height)


class _Chunk(NamedTuple):
    pixels: Pixels
    details: Floats


Chunks = OrderedDict[tuple[object, int], _Chunk]
"""What has been decoded, with the latest used last."""


class Thumbnails:
    def __init__(self, record: Arrays, chunks: Chunks) -> None:
        self._starts, self._h264 = record["starts"], record["h264"]
        self.aspect: float
        self.seconds: float
        self.aspect, self.seconds = record["aspect_and_seconds"].tolist()
        self.width, self.height = int(record["width"][0]), len(record["mask"])
        self.mask: Floats = np.unpackbits(record["mask"], axis=1, count=self.width).astype(np.float32).ravel()
        self.times: Doubles = np.frombuffer(zlib.decompress(record["steps"].tobytes()), "<u4").cumsum() / _TICKS
        self._chunks, self._token = chunks, object()
        self._decoder = av.CodecContext.create("h264", "r")
        self._decoder.thread_count = 1
        self.middle = np.s_[self.height // 5 : -self.height * 3 // 10, self.width // 7 : -self.width // 7]
        """Where channels put no logo and no banner."""
        self.is_partial = False

    def within(self, part: Flags) -> Self:
        """The same, of which only this part is compared."""
        partial = copy.copy(self)
        partial.mask, partial.is_partial = self.mask * part.ravel(), True
        return partial

    def frame_at(self, time: float) -> int:
        """The frame that shows at this time, or the first or last."""
        return max(0, int(self.times.searchsorted(time + _EARLY)) - 1)

    def frames_at(self, times: Doubles) -> Integers:
        return np.maximum(0, self.times.searchsorted(times + _EARLY) - 1)

    def detail(self, frame: int) -> Floats:
        row: Floats = self._chunk(frame // _CHUNK).details[frame % _CHUNK]
        return row

    def picture(self, frame: int) -> Picture:
        return Picture(float(self.times[frame]), self._chunk(frame // _CHUNK).pixels[frame % _CHUNK], self.aspect)

    def likeness(self, detail: Floats, mask: Floats, first: int, last: int) -> Floats:
        """To each frame from `first` to `last`, both included."""
        parts = [
            likeness(detail, mask, self._chunk(n).details[max(0, first - n * _CHUNK) : last + 1 - n * _CHUNK])
            for n in range(first // _CHUNK, last // _CHUNK + 1)
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _chunk(self, number: int) -> _Chunk:
        key = (self._token, number)
        if key not in self._chunks:
            self._chunks[key] = self._decode(number)
            if len(self._chunks) > _KEPT_CHUNKS:
                self._chunks.popitem(last=False)
        self._chunks.move_to_end(key)
        return self._chunks[key]

    def _decode(self, number: int) -> _Chunk:
        decoder = self._decoder
        data = self._h264[self._starts[number] : self._starts[number + 1]].tobytes()
        packets = [*decoder.parse(data), *decoder.parse(None), None]
        frames = [frame for packet in packets for frame in decoder.decode(packet)]
        decoder.flush_buffers()
        planes = np.frombuffer(b"".join(frame.planes[0] for frame in frames), np.uint8)
        pixels = planes.reshape(len(frames), self.height, -1)[:, :, : self.width].copy()
        return _Chunk(pixels, details_of(pixels))
