"""Lays a query's picture over a reference's thumbnail."""

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from framefuse.arrays import Doubles, Floats, Pixels, kernel
from framefuse.verification.detail import detail_of, energy
from framefuse.verification.thumbnails import Thumbnails
from framefuse.video.picture import Picture, halve

_WARP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
_SMALLEST_SHARE = 0.04  # Of the reference's picture.
_BLANK = 0.06  # The energy below which a detail shows nothing.
_OTHER_DETAIL = 0.7  # Mean square of the difference. Unrelated details give about 1.5.
_SMALLEST_INSET = 0.01  # Of the picture.


class Layer:
    """Lays one picture, again and again."""

    def __init__(self, picture: Picture, thumbnails: Thumbnails) -> None:
        self.picture, self.time, self.thumbnails = picture, picture.time, thumbnails

    def lay(self, placement: Doubles) -> Laid:
        thumbnails = self.thumbnails
        width, height = thumbnails.width, thumbnails.height
        detail, mask, warp = np.empty_like(thumbnails.mask), thumbnails.mask.copy(), np.empty((3, 3))
        pixels = self.picture.pixels
        while (step := _warp(placement, pixels, 2 * height, 2 * width, warp)) > 2.2 and min(pixels.shape) >= 16:
            pixels = halve(pixels)
        size = (2 * width, 2 * height)
        doubled = cv2.warpPerspective(pixels, warp, size, flags=_WARP, borderMode=cv2.BORDER_REPLICATE)
        detail_of(halve(cast(Pixels, doubled)), detail)
        share = _mask_unseen(placement, height, width, mask)
        if share < _SMALLEST_SHARE or not step > 0.1:
            mask.fill(0)
        return Laid(self, placement, detail, mask, share)


@dataclass(frozen=True, slots=True)
class Laid:
    """A frame of the query as it would look in the reference's thumbnails."""

    layer: Layer
    placement: Doubles
    detail: Floats
    mask: Floats
    share: float
    """Of the thumbnail that the mask holds."""

    def likeness(self, first: int, last: int) -> Floats:
        """To each frame from `first` to `last`, both included."""
        return self.layer.thumbnails.likeness(self.detail, self.mask, first, last)

    def best(self, first: int, last: int, penalties: Doubles | float = 0.0) -> Step:
        """Beside the frame from `first` to `last` that is most alike, once each has paid its penalty."""
        alike = self.likeness(first, last)
        best = int((alike - penalties).argmax())
        return Step(self, first + best, float(alike[best]))

    def against(self, frame: int) -> Step:
        return Step(self, frame, float(self.likeness(frame, frame)[0]))


@dataclass(frozen=True, slots=True)
class Step:
    """A frame of the query beside a frame of the reference."""

    laid: Laid
    frame: int
    likeness: float

    @property
    def time(self) -> float:
        return self.laid.layer.time

    @property
    def placement(self) -> Doubles:
        return self.laid.placement

    @property
    def target(self) -> Floats:
        return self.laid.layer.thumbnails.detail(self.frame)

    @property
    def chance(self) -> float:
        """The likeness that unrelated pictures seldom pass. It rises as less of them is compared."""
        return float(0.19 / max(self.laid.share, 0.02) ** 0.35)

    @property
    def is_blank(self) -> bool:
        """Neither picture shows anything, so this speaks neither for a copy nor against one."""
        laid = self.laid
        return (
            laid.share >= _SMALLEST_SHARE
            and energy(self.target, laid.mask) < _BLANK > energy(laid.detail, laid.mask) / 3
        )

    @property
    def is_all_alike(self) -> bool:
        """No patch differs that could be an inset, not even under the reference's overlay."""
        squares = ((self.laid.detail - self.target) ** 2).reshape(self.laid.layer.thumbnails.height, -1)
        return bool((cv2.blur(squares, (5, 5)) > _OTHER_DETAIL).mean() < _SMALLEST_INSET)

    def placed(self, placement: Doubles) -> Step:
        return self.laid.layer.lay(placement).against(self.frame)


@kernel
def _warp(placement: Doubles, pixels: Pixels, out_height: int, out_width: int, out: Doubles) -> float:
    """The placement between pixel centres, as OpenCV takes it. Returns source pixels for each step."""
    height, width = pixels.shape
    for row in range(3):
        out[row, 0], out[row, 1] = placement[row, 0] / out_width, placement[row, 1] / out_height
        out[row, 2] = placement[row, 2] + (out[row, 0] + out[row, 1]) / 2
    for column in range(3):
        out[0, column] = out[0, column] * width - out[2, column] / 2
        out[1, column] = out[1, column] * height - out[2, column] / 2
    depth = out[2, 0] * out_width / 2 + out[2, 1] * out_height / 2 + out[2, 2]
    step: float = np.sqrt(abs(out[0, 0] * out[1, 1] - out[0, 1] * out[1, 0])) / depth
    return step


@kernel
def _mask_unseen(placement: Doubles, height: int, width: int, mask: Floats) -> float:
    """Clears the pixels that fall outside the query's picture, and returns the share that is left."""
    p = placement.astype(np.float32)
    total, low, high, step = np.float32(0), np.float32(0.004), np.float32(0.996), np.float32(1 / width)
    for y in range(height):
        row, v = mask[y * width :], np.float32((y + 0.5) / height)
        x0, y0, w0 = p[0, 1] * v + p[0, 2], p[1, 1] * v + p[1, 2], p[2, 1] * v + p[2, 2]
        for x in range(width):
            u = (np.float32(x) + np.float32(0.5)) * step
            across, down, depth = p[0, 0] * u + x0, p[1, 0] * u + y0, p[2, 0] * u + w0
            row[x] *= np.float32((min(across, down) > low * depth) & (max(across, down) < high * depth))
            total += row[x]
    return np.float64(total) / len(mask)
