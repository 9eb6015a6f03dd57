"""Blobs and saddles by the determinant of the Hessian, at scales half an octave apart."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from framefuse.arrays import Floats, Integers, Pixels, kernel, subroutine
from framefuse.clues import Features
from framefuse.features import descriptor

_STEP = 2**0.5
_MARGIN = 3
_SMALLEST_SIDE = 14
_CELL = 20  # Pixels of a level within which points compete.


@dataclass(frozen=True)
class HessianFeatures:
    """Upright features: they survive about 15 degrees, and need no search for an angle."""

    sigma: float = 1.25
    """Blur of every level, in its own pixels."""
    floor: float = 0.04
    """The weakest response that counts as a point."""
    falloff: float = 0.65
    """Points of a level, as a share of those of the level below."""
    evenness: float = 0.75
    """From 0 to 1: how far a faint part of the picture gets as many points as a bold one."""
    saddles: float = 1.5
    """Weight of a saddle's response against a blob's."""
    edges: float = 0.03
    """Penalty for a point on a straight edge, such as a border's, which could lie anywhere along it."""

    @property
    def permutations(self) -> Integers:
        return descriptor.PERMUTATIONS

    def extract(self, pixels: Pixels, count: int) -> Features:
        levels = list(self._levels(pixels))
        chosen, left = [], count
        # Coarse levels go first, so that what they cannot use passes to the fine ones.
        for number in reversed(range(len(levels))):
            allowed = int(left / sum(self.falloff**-finer for finer in range(number + 1)))
            peaks = _peaks(levels[number], self.floor, self.saddles, self.edges, self.evenness)
            best = peaks if allowed >= len(peaks) else peaks.take((-peaks[:, 2]).argpartition(allowed)[:allowed], 0)
            chosen.append((levels[number], best))
            left -= len(best)
        peaks = np.concatenate([np.empty((0, 3), np.float32), *(best for _, best in chosen)])
        height, width = pixels.shape
        scales = [(width / level.shape[1], height / level.shape[0], _STEP**n) for n, level in enumerate(levels)]
        points = np.array(scales[::-1], np.float32).reshape(-1, 3).repeat([len(best) for _, best in chosen], axis=0)
        points[:, :2] *= peaks[:, :2] + 0.5
        return Features(points, peaks[:, 2].copy(), descriptor.describe(chosen, len(peaks)))

    def _levels(self, pixels: Pixels) -> Iterator[Floats]:
        """Every level is resampled to the same blur, so one patch size serves them all."""
        level, blur = pixels.astype(np.float32), 0.5
        height, width = float(pixels.shape[0]), float(pixels.shape[1])
        while min(level.shape) >= _SMALLEST_SIDE:
            missing = (self.sigma**2 - blur**2) ** 0.5
            taps = 7 if missing > 1 else 5
            level = cast(Floats, cv2.GaussianBlur(level, (taps, taps), missing))
            yield level
            height, width = height / _STEP, width / _STEP
            level = cast(Floats, cv2.resize(level, (round(width), round(height)), interpolation=cv2.INTER_LINEAR))
            blur = (self.sigma**2 + 1 / 6) ** 0.5 / _STEP  # Interpolation blurs a little too.


@subroutine
def _respond(above: Floats, row: Floats, below: Floats, saddles: np.float32, edges: np.float32, out: Floats) -> None:
    two, quarter = np.float32(2), np.float32(0.25)
    for x in range(len(row) - 2):
        xx = row[x] + row[x + 2] - two * row[x + 1]
        yy = above[x + 1] + below[x + 1] - two * row[x + 1]
        xy = quarter * (above[x] + below[x + 2] - above[x + 2] - below[x])
        determinant = xx * yy - xy * xy
        out[x + 1] = max(determinant, -saddles * determinant) - edges * (xx + yy) * (xx + yy)


@kernel
def _peaks(level: Floats, floor: float, saddles: float, edges: float, evenness: float) -> Floats:
    """Local maxima of the response: x, y, and strength beside that of their surroundings."""
    height, width = level.shape
    rows = np.zeros((3, width), np.float32)
    is_peak, columns = np.zeros(width, np.uint8), np.empty(width, np.uint32)
    peaks = np.empty((height * width // 4, 3), np.float32)
    crowding = np.zeros((height // _CELL + 2, width // _CELL + 2), np.float32)
    least, half, count = np.float32(floor), np.float32(0.5), 0
    for y in range(_MARGIN - 2, height - _MARGIN):
        _respond(level[y], level[y + 1], level[y + 2], np.float32(saddles), np.float32(edges), rows[(y + 1) % 3])
        if y < _MARGIN:
            continue
        above, row, below = rows[(y - 1) % 3], rows[y % 3], rows[(y + 1) % 3]
        for x in range(width - 2 * _MARGIN):
            left, middle, right = x + _MARGIN - 1, x + _MARGIN, x + _MARGIN + 1
            before = max(above[left], above[middle], above[right], row[left], least)
            after = max(below[left], below[middle], below[right], row[right])
            is_peak[middle] = (row[middle] > before) & (row[middle] >= after)
        found = 0
        for x in range(width):  # With no branch, since none could be predicted.
            columns[np.uint64(found)] = x
            found += is_peak[x]
        for n in range(found):
            at = columns[n]
            value, west, east = row[at], row[np.uint32(at - 1)], row[np.uint32(at + 1)]
            peaks[count, 0] = np.float32(at) + half * (west - east) / (west + east - value - value)
            peaks[count, 1] = np.float32(y) + half * (above[at] - below[at]) / (above[at] + below[at] - value - value)
            peaks[count, 2] = value
            crowding[y // _CELL, at // np.uint32(_CELL)] += value
            count += 1
    for j in range(crowding.shape[0]):
        for i in range(crowding.shape[1]):
            crowding[j, i] = (crowding[j, i] + 100 * least) ** -evenness
    for n in range(count):
        peaks[n, 2] *= crowding[int(peaks[n, 1] + 0.5) // _CELL, int(peaks[n, 0] + 0.5) // _CELL]
    return peaks[:count]
