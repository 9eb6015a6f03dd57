"""An upright RootSIFT-style descriptor: 8 gradient directions in each of 4x4 cells.

Points are described a block at a time, with the point as the innermost index, so that every loop
runs on vector registers.
"""

import numpy as np

from framefuse import poses
from framefuse.arrays import Floats, Integers, kernel, subroutine

SIZE = 128
_SAMPLES = 12  # Gradients along a side of the patch.
_SIDE = _SAMPLES + 2
_BLOCK = 64


def _pooling() -> Floats:
    """How much each sample along a side gives to each cell."""
    at = (np.arange(_SAMPLES) + 0.5) / _SAMPLES * 4 - 0.5
    tent = np.maximum(0, 1 - abs(at - np.arange(4)[:, None]))
    return np.asarray(tent * np.exp(-((at - 1.5) ** 2) / 12), np.float32)


def _permutations() -> Integers:
    angles = np.arange(8) * np.pi / 4
    directions = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    bins = np.array([[(x - 1.5, y - 1.5), way] for y in range(4) for x in range(4) for way in directions])
    moved = (bins @ matrix.T for matrix in poses.MATRICES)
    return np.array([abs(bins[:, None] - each).sum(axis=(2, 3)).argmin(axis=1) for each in moved])


_POOLING = _pooling()

PERMUTATIONS = _permutations()
"""`descriptor[PERMUTATIONS[p]]` describes the same point in the picture under pose `p`."""


@kernel
def describe(level: Floats, points: Floats, out: Floats) -> None:
    patches = np.zeros((_SIDE * _SIDE, _BLOCK), np.float32)
    fractions = np.zeros((2, _BLOCK), np.float32)
    columns = np.empty(_SIDE, np.uint32)
    directions = np.empty(8 * _BLOCK, np.float32)
    row_cells = np.empty((4, 8 * _BLOCK), np.float32)
    cells = np.empty((4, 4 * 8 * _BLOCK), np.float32)
    totals = np.empty(_BLOCK, np.float32)
    flat_row_cells, bins = row_cells.reshape(-1), cells.reshape(SIZE, _BLOCK)
    for first in range(0, len(points), _BLOCK):
        block = points[first : first + _BLOCK]
        _gather(level, block, patches, fractions, columns)
        cells.fill(0)
        for y in range(_SAMPLES):
            row_cells.fill(0)
            for x in range(_SAMPLES):
                _split_gradient(patches, y * _SIDE + x, directions)
                _pool(directions, x, row_cells)
            _pool(flat_row_cells, y, cells)
        totals.fill(1e-3)
        for b in range(SIZE):
            for n in range(_BLOCK):
                totals[n] += bins[b, n]
        for b in range(SIZE):
            for n in range(_BLOCK):
                bins[b, n] = np.sqrt(bins[b, n] / totals[n])
        for n in range(len(block)):
            for b in range(SIZE):
                out[first + n, b] = bins[b, n]


@subroutine
def _gather(level: Floats, points: Floats, patches: Floats, fractions: Floats, columns: Integers) -> None:
    """Fills all but the last row and column of each patch, centred on its point."""
    height, width = level.shape
    for n in range(len(points)):
        x, y = int(points[n, 0]), int(points[n, 1])
        fractions[0, n], fractions[1, n] = points[n, 0] - x, points[n, 1] - y
        for i in range(_SIDE):
            columns[i] = min(max(x + i - _SAMPLES // 2, 0), width - 1)
        for j in range(_SIDE):
            row = min(max(y + j - _SAMPLES // 2, 0), height - 1)
            for i in range(_SIDE):
                patches[j * _SIDE + i, n] = level[row, columns[i]]
    for axis, step in enumerate((1, _SIDE)):
        share = fractions[axis]
        for k in range(_SIDE * _SIDE - step):
            here, there = patches[k], patches[k + step]
            for n in range(_BLOCK):
                here[n] += share[n] * (there[n] - here[n])


@subroutine
def _split_gradient(patches: Floats, at: int, out: Floats) -> None:
    """Shares a gradient between its two nearest directions, with no arctangent."""
    top_left, top_right = patches[at], patches[at + 1]
    bottom_left, bottom_right = patches[at + _SIDE], patches[at + _SIDE + 1]
    zero, diagonal = np.float32(0), np.float32(2**0.5)
    for n in range(_BLOCK):
        falling, rising = bottom_right[n] - top_left[n], top_right[n] - bottom_left[n]
        x, y = falling + rising, falling - rising
        out[n] = max(zero, x - abs(y))
        out[n + _BLOCK] = max(zero, min(x, y)) * diagonal
        out[n + 2 * _BLOCK] = max(zero, y - abs(x))
        out[n + 3 * _BLOCK] = max(zero, min(-x, y)) * diagonal
        out[n + 4 * _BLOCK] = max(zero, -x - abs(y))
        out[n + 5 * _BLOCK] = max(zero, min(-x, -y)) * diagonal
        out[n + 6 * _BLOCK] = max(zero, -y - abs(x))
        out[n + 7 * _BLOCK] = max(zero, min(x, -y)) * diagonal


@subroutine
def _pool(values: Floats, sample: int, cells: Floats) -> None:
    for cell in range(4):
        weight = _POOLING[cell, sample]
        if weight > 0:
            for k in range(len(values)):
                cells[cell, k] += weight * values[k]
