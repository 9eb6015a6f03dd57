"""Reads cuts of the user's footage, at one frame rate and in one size."""

from collections.abc import Iterator
from dataclasses import dataclass

import av
import numpy as np

from framefuse.arrays import Pixels
from framefuse.demo.editing import RATE
from framefuse.errors import InputError
from framefuse.limits import Limits
from framefuse.video.container import open_container
from framefuse.video.picture import size_for
from framefuse.video.reader import open_video

_AREA = 640 * 360
_SEEK_FROM = 20.0  # Seconds. Before that, decoding from the start is cheap, and right in every format.


@dataclass(frozen=True)
class Clip:
    path: str
    name: str
    seconds: float
    size: tuple[int, int]
    """About 360p, in its own shape."""

    @classmethod
    def probe(cls, path: str, name: str) -> Clip:
        with open_video(path, Limits()) as video:
            first = next(video.looks(1), None)
        with open_video(path, Limits()) as video:
            video.skim()
            if first is None:
                raise InputError("no frame of its video could be decoded")
            width, height = size_for(_AREA, min(max(first.aspect, 1 / 3), 3))
            return cls(path, name, video.seconds, (width // 2 * 2, height // 2 * 2))


@dataclass(frozen=True)
class Cut:
    clip: Clip
    start: float
    frames: int
    speed: float = 1.0

    @property
    def seconds(self) -> float:
        return self.frames / RATE

    @property
    def end(self) -> float:
        """In the clip."""
        return self.start + self.seconds * self.speed

    def pixels(self, size: tuple[int, int]) -> Iterator[Pixels]:
        """Exactly `frames` of them."""
        count, shown, current = 0, None, None
        for time, frame in self._decoded():
            while current and count < self.frames and self.start + count / RATE * self.speed < time - 1e-3:
                shown = _rgb(current, size) if shown is None else shown
                yield shown
                count += 1
            if count == self.frames:
                return
            current, shown = frame, None
        if current is None:
            raise InputError(f"{self.clip.name}: no frame could be decoded at {self.start:g} s")
        yield from [_rgb(current, size)] * (self.frames - count)

    def _decoded(self) -> Iterator[tuple[float, av.VideoFrame]]:
        with open_container(self.clip.path, Limits()) as opened:
            container, stream = opened.container, opened.stream
            origin, rate = (container.start_time or 0) / av.time_base, float(stream.guessed_rate or RATE)
            if self.start > _SEEK_FROM and container.duration:
                container.seek(round((origin + self.start - _SEEK_FROM / 2) * av.time_base))
            for number, frame in enumerate(container.decode(stream)):
                yield number / rate if frame.time is None else frame.time - origin, frame


def _rgb(frame: av.VideoFrame, size: tuple[int, int]) -> Pixels:
    turns = round(frame.rotation / 90)
    width, height = size[::-1] if turns % 2 else size
    pixels = frame.to_ndarray(width=width, height=height, format="rgb24", interpolation="AREA", threads=1)
    return np.ascontiguousarray(np.rot90(pixels, turns), np.uint8)
