"""Turns a decoded frame into the grey picture that a player would show."""

from dataclasses import dataclass
from typing import cast

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from framefuse import poses
from framefuse.arrays import Pixels

cv2.setNumThreads(0)  # On pictures this small, OpenCV's threads cost more than they give.

_PLAIN_LUMA = frozenset(
    {"gray", "nv12", "nv21", "yuva420p"}
    | {f"yuv{full}{sampling}p" for full in ("", "j") for sampling in (411, 420, 422, 440, 444)}
)
_DEEP_LUMA = {f"yuv{sampling}p{bits}le": bits for sampling in (420, 422, 444) for bits in (10, 12)}


@dataclass(frozen=True, slots=True)
class Picture:
    time: float
    pixels: Pixels
    aspect: float
    """Width over height on screen. The pixels need not be square."""


def is_blank(pixels: Pixels) -> bool:
    """Black, a flat colour, or nothing but faint noise."""
    tiny = resize(pixels, 80, 45)
    return bool((cv2.absdiff(tiny, cv2.blur(tiny, (5, 5))) > 2).sum() < 6)


def halve(pixels: Pixels) -> Pixels:
    """OpenCV averages areas many times faster at exactly a half than at any other ratio."""
    height, width = pixels.shape[0] // 2, pixels.shape[1] // 2
    return cast(Pixels, cv2.resize(pixels[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA))


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    """Quick, and free of aliasing but for what the last step, of less than a half, leaves."""
    while pixels.shape[1] >= 2 * width and pixels.shape[0] >= 2 * height:
        pixels = halve(pixels)
    if pixels.shape == (height, width):
        return pixels
    steep = pixels.shape[1] >= 2 * width or pixels.shape[0] >= 2 * height
    return cast(
        Pixels, cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA if steep else cv2.INTER_LINEAR)
    )


def size_for(area: float, aspect: float) -> tuple[int, int]:
    """The width and height of a picture of square pixels."""
    return max(1, round((area * aspect) ** 0.5)), max(1, round((area / aspect) ** 0.5))


def shrink(pixels: Pixels, area: int) -> Pixels:
    """Down to about `area` pixels, by halves alone where those come close enough."""
    while pixels.size >= 3.4 * area and min(pixels.shape) >= 2:
        pixels = halve(pixels)
    if pixels.size > 1.3 * area:
        pixels = resize(pixels, *size_for(area, pixels.shape[1] / pixels.shape[0]))
    return pixels


class Display:
    """How one stream is shown: its pixel aspect and its display matrix."""

    def __init__(self, first: av.VideoFrame, pixel_aspect: float) -> None:
        self._reformatter = VideoReformatter()
        self._pixel_aspect = pixel_aspect
        self._pose = 0
        if (data := first.side_data.get("DISPLAYMATRIX")) is not None:
            # FFmpeg multiplies row vectors by this matrix.
            matrix = np.frombuffer(bytes(data), np.int32).reshape(3, 3)[:2, :2].T
            self._pose = poses.nearest(matrix.astype(np.float64))

    def show(self, frame: av.VideoFrame, time: float, area: int) -> Picture:
        aspect = frame.width * self._pixel_aspect / frame.height
        pixels = self._posed(self._luma(frame, area))
        # A view would keep the decoder's whole frame alive.
        return Picture(time, pixels if pixels.base is None else pixels.copy(), 1 / aspect if self._pose % 2 else aspect)

    def in_colour(self, frame: av.VideoFrame, area: int) -> Pixels:
        """Blue, green and red, with square pixels."""
        width, height = size_for(area, frame.width * self._pixel_aspect / frame.height)
        pixels = frame.to_ndarray(width=width, height=height, format="bgr24", interpolation="AREA", threads=1)
        return np.ascontiguousarray(self._posed(np.asarray(pixels, np.uint8)))

    def _posed(self, pixels: Pixels) -> Pixels:
        return np.rot90(pixels[:, ::-1] if self._pose >= 4 else pixels, -self._pose) if self._pose else pixels

    def _luma(self, frame: av.VideoFrame, area: int) -> Pixels:
        name = frame.format.name
        if name in _DEEP_LUMA:
            deep = shrink(_first_plane(frame, np.uint16), area)
            return cast(Pixels, cv2.convertScaleAbs(deep, alpha=2.0 ** (8 - _DEEP_LUMA[name])))
        if name not in _PLAIN_LUMA:
            frame = self._reformatter.reformat(frame, format="gray", threads=1)
        return shrink(_first_plane(frame, np.uint8), area)


def _first_plane(frame: av.VideoFrame, sample: type[np.unsignedinteger]) -> Pixels:
    plane = np.frombuffer(cast(bytes, frame.planes[0]), sample)
    return cast(Pixels, plane.reshape(frame.height, -1)[:, : frame.width])
