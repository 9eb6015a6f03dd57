"""A thumbnail's *detail*: its local contrast, evened out.

Colour, brightness and tone curves leave it alone, and a bold caption weighs no more than the sky.
Details are flat rows of floats. A *mask* is such a row too, 1 where a pixel counts and 0 elsewhere.
"""

import numpy as np

from framefuse.arrays import Floats, Pixels, kernel, subroutine

_RADIUS = 2
_PAD = 2 * _RADIUS
_NOISE = 1.5  # Squared grey levels that are left small.
FAINT = 0.02
"""Mean square of a detail that is nothing but noise."""


@kernel
def detail_of(pixels: Pixels, out: Floats) -> None:
    height, width = pixels.shape
    stride = width + 2 * _PAD
    size = (height + 2 * _PAD) * stride
    buffers = np.zeros((4, size), np.float32)
    band, spare, mean, squares = buffers[0], buffers[1], buffers[2], buffers[3]
    for y in range(height + 2 * _PAD):
        source, row = pixels[min(max(y - _PAD, 0), height - 1)], band[y * stride :]
        for x in range(width):
            row[_PAD + x] = source[x]
        for x in range(_PAD):
            row[x], row[_PAD + width + x] = source[0], source[width - 1]
    box_mean(band, stride, spare, mean)
    _soften(band, stride, spare)
    for n in range(size):
        band[n] = spare[n] - mean[n]
        squares[n] = band[n] * band[n]
    box_mean(squares, stride, spare, mean)
    for n in range(size):
        band[n] /= np.sqrt(mean[n] + np.float32(_NOISE))
    for y in range(height):
        row, target = band[(y + _PAD) * stride + _PAD :], out[y * width :]
        for x in range(width):
            target[x] = row[x]


@kernel
def details_of(pictures: Pixels) -> Floats:
    details = np.empty((len(pictures), pictures[0].size), np.float32)
    for n in range(len(pictures)):
        detail_of(pictures[n], details[n])
    return details


@subroutine
def _soften(values: Floats, stride: int, out: Floats) -> None:
    """The finest detail is what coding, blur and a slight misfit spoil first."""
    up, left, own, right = values, values[stride - 1 :], values[stride:], values[stride + 1 :]
    down, middle = values[2 * stride :], out[stride:]
    for n in range(len(down)):
        middle[n] = np.float32(0.6) * own[n] + np.float32(0.1) * (up[n] + left[n] + right[n] + down[n])


@subroutine
def box_mean(values: Floats, stride: int, spare: Floats, out: Floats) -> None:
    """Over 5x5 pixels of a flat picture. Within two pixels of the border the result is of no use."""
    a, b, c, d, e = values, values[stride:], values[2 * stride :], values[3 * stride :], values[4 * stride :]
    for n in range(len(e)):
        spare[n] = a[n] + b[n] + c[n] + d[n] + e[n]
    middle = out[_RADIUS * stride + _RADIUS :]
    for n in range(len(e) - 2 * _RADIUS):
        middle[n] = (spare[n] + spare[n + 1] + spare[n + 2] + spare[n + 3] + spare[n + 4]) * np.float32(1 / 25)


@kernel
def energy(detail: Floats, mask: Floats) -> float:
    total = count = np.float32(0)
    for n in range(len(mask)):
        total += mask[n] * detail[n] * detail[n]
        count += mask[n]
    return np.float64(total / (count + 1))


@kernel
def likeness(detail: Floats, mask: Floats, others: Floats) -> Floats:
    """The correlation with each of `others`. It tends to 0 where either has nothing to show."""
    own = count = np.float32(0)
    for n in range(len(mask)):
        own += mask[n] * detail[n] * detail[n]
        count += mask[n]
    floor = FAINT * count + 1
    result = np.empty(len(others), np.float32)
    for row in range(len(others)):
        common = theirs = np.float32(0)
        for n in range(len(mask)):
            masked = mask[n] * others[row, n]
            common += masked * detail[n]
            theirs += masked * others[row, n]
        result[row] = common / np.sqrt((own + floor) * (theirs + floor))
    return result
