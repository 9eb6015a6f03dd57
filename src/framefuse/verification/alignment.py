"""Lays a query's picture over a reference's thumbnail, and improves the fit.

A *placement* is the 3x3 map from shares of the reference's picture to shares of the query's.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from framefuse.arrays import Doubles, Floats, kernel
from framefuse.verification.detail import box_mean, detail_of, likeness
from framefuse.verification.thumbnails import Thumbnails
from framefuse.video.picture import Picture, halve

_WARP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
_SMALLEST_SHARE = 0.04  # Of the reference's picture.
_DAMPING = np.diag([0.2, 0.2, 0.1, 0.2, 0.2, 0.1, 0.15, 0.15])


@dataclass(frozen=True, slots=True)
class Laid:
    """A frame of the query as it would look in the reference's thumbnails."""

    time: float
    placement: Doubles
    detail: Floats
    mask: Floats
    share: float
    """Of the thumbnail that the mask holds."""


class Layer:
    """Lays one picture, again and again."""

    def __init__(self, picture: Picture, thumbnails: Thumbnails) -> None:
        self._time, self._thumbnails = picture.time, thumbnails
        self._pixels = picture.pixels

    def lay(self, placement: Doubles) -> Laid:
        thumbnails = self._thumbnails
        width, height = thumbnails.width, thumbnails.height
        detail, mask, warp = np.empty_like(thumbnails.mask), thumbnails.mask.copy(), np.empty((3, 3))
        while (step := _warp(placement, *self._pixels.shape, 2 * height, 2 * width, warp)) > 2.2:
            if min(self._pixels.shape) < 16:
                break
            self._pixels = halve(self._pixels)
        size = (2 * width, 2 * height)
        doubled = cv2.warpPerspective(self._pixels, warp, size, flags=_WARP, borderMode=cv2.BORDER_REPLICATE)
        detail_of(halve(doubled), detail)
        share = _mask_unseen(placement, height, width, mask)
        if share < _SMALLEST_SHARE or step < 0.1:
            mask.fill(0)
        return Laid(self._time, placement, detail, mask, share)

    def align(self, laid: Laid, frame: int, steps: int, reach: int = 0) -> tuple[Laid, float]:
        """The best fit to a frame within `steps` steps, after trying shifts of up to `reach` pixels."""
        target, width = self._thumbnails.detail(frame), self._thumbnails.width
        best = float(likeness(laid.detail, laid.mask, target[None])[0])
        for step in range(-1 if reach else 0, steps):
            if step < 0:
                change = _best_shift(laid.detail, laid.mask, target, width, reach)
                if not change[:2, 2].any():
                    continue
            else:
                normal, pull = _normal_equations(laid.detail, laid.mask, target, width)
                change = _as_change(cv2.solve(normal + _DAMPING, pull, flags=cv2.DECOMP_CHOLESKY)[1].ravel())
            moved = self.lay(laid.placement @ change)
            gain = float(likeness(moved.detail, moved.mask, target[None])[0]) - best
            if gain > 0:
                laid, best = moved, best + gain
            if step >= 0 and gain < 0.01:
                break
        return laid, best


@kernel
def _warp(placement: Doubles, height: int, width: int, out_height: int, out_width: int, out: Doubles) -> float:
    """The placement between pixel centres, as OpenCV takes it. Returns source pixels for each step."""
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


@kernel
def _best_shift(detail: Floats, mask: Floats, target: Floats, width: int, reach: int) -> Doubles:
    edge = reach * width + reach
    seen = detail * mask
    middle = target[edge : len(target) - edge]
    change, best = np.eye(3), np.float32(0)
    for dy in range(-reach, reach + 1):
        for dx in range(-reach, reach + 1):
            shifted, total = seen[edge + dy * width + dx :], np.float32(0)
            for n in range(len(middle)):
                total += shifted[n] * middle[n]
            if total > best:
                best, change[0, 2], change[1, 2] = total, dx / width, dy * width / len(target)
    return change


@kernel
def _normal_equations(detail: Floats, mask: Floats, target: Floats, width: int) -> tuple[Doubles, Doubles]:
    """One Gauss-Newton step for a homography about the middle. Pixels count as far as they agree nearby."""
    size = len(target)
    height = size // width
    work = np.zeros((12, size), np.float32)
    terms, products, spare, agreement = work[:9], work[9], work[10], work[11]
    for n in range(size):
        products[n] = detail[n] * target[n] * mask[n]
    box_mean(products, width, spare, agreement)
    for y in range(2, height - 2):
        first, v = y * width + 2, np.float32((y + 0.5) / height - 0.5)
        left, right, up, down = (
            target[first - 1 :],
            target[first + 1 :],
            target[first - width :],
            target[first + width :],
        )
        own, theirs, counts, agrees = detail[first:], target[first:], mask[first:], agreement[first:]
        along_x, along_y, error, us, vs = (
            terms[2, first:],
            terms[5, first:],
            terms[8, first:],
            spare[first:],
            products[first:],
        )
        for x in range(width - 4):
            weight = counts[x] * np.sqrt(min(max(agrees[x] + np.float32(0.1), np.float32(0)), np.float32(0.6)))
            along_x[x] = weight * (right[x] - left[x]) * np.float32(0.6 * width)
            along_y[x] = weight * (down[x] - up[x]) * np.float32(0.6 * height)
            error[x] = weight * (theirs[x] - own[x])
            us[x], vs[x] = (np.float32(x) + np.float32(2.5)) / np.float32(width) - np.float32(0.5), v
    for row, (a, b) in enumerate(((2, 10), (2, 9), (2, 2), (5, 10), (5, 9))):
        if a != b:
            for n in range(size):
                work[row, n] = work[a, n] * work[b, n]
    for row in range(6, 8):
        for n in range(size):
            work[row, n] = -(work[0, n] + work[4, n]) * work[16 - row, n]
    sums = np.empty((8, 9))
    for i in range(8):
        for j in range(i, 9):
            total = np.float32(0)
            for n in range(size):
                total += terms[i, n] * terms[j, n]
            sums[i, j] = total / size
            if j < 8:
                sums[j, i] = sums[i, j]
    return sums[:, :8].copy(), sums[:, 8:].copy()


_FROM_MIDDLE = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
_TO_MIDDLE = np.linalg.inv(_FROM_MIDDLE)
_IDENTITY = np.eye(3)


def _as_change(step: Doubles) -> Doubles:
    change = _IDENTITY.copy()
    change.reshape(-1)[:8] += step
    return _FROM_MIDDLE @ change @ _TO_MIDDLE
