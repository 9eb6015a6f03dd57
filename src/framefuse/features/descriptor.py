"""An upright RootSIFT-style descriptor: 8 gradient directions in each of 4x4 cells.

Points are described a block at a time, with the point as the innermost index, so that every loop
runs on vector registers.
"""

from collections.abc import Iterable

import numpy as np

from framefuse import poses
from framefuse.arrays import Floats, Integers, kernel, subroutine

SIZE = 128
_SAMPLES = 12  # Gradients along a side of the patch.
_SIDE = _SAMPLES + 2
_BLOCK = 64
# In a block, the row after the pixels. It and the next say where in its pixel a point lies.
_FRACTIONS = _SIDE * _SIDE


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


def describe(levels: Iterable[tuple[Floats, Floats]], count: int) -> Floats:
    """Takes each level with its points, `count` in all. They share blocks, since a coarse level would not fill one."""
    blocks, taken = np.empty((count // _BLOCK + 1, _FRACTIONS + 2, _BLOCK), np.float32), 0
    blocks[-1] = 0
    for level, points in levels:
        _gather(level, points, blocks, taken)
        taken += len(points)
    return _describe(blocks, count)


@kernel
def _describe(blocks: Floats, count: int) -> Floats:
    out = np.empty((count, SIZE), np.float32)
    directions = np.empty(8 * _BLOCK, np.float32)
    row_cells = np.empty((4, 8 * _BLOCK), np.float32)
    cells = np.empty((4, 4 * 8 * _BLOCK), np.float32)
    totals = np.empty(_BLOCK, np.float32)
    flat_row_cells, bins = row_cells.reshape(-1), cells.reshape(SIZE, _BLOCK)
    for first in range(0, count, _BLOCK):
        patches = blocks[first // _BLOCK]
        _centre(patches)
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
        for n in range(min(_BLOCK, count - first)):
            for b in range(SIZE):
                out[first + n, b] = bins[b, n]
    return out


@kernel
def _gather(level: Floats, points: Floats, blocks: Floats, first: int) -> None:
    height, width = level.shape
    columns = np.empty(_SIDE, np.uint32)
    for number in range(len(points)):
        patches, n = blocks[(first + number) // _BLOCK], np.uint32((first + number) % _BLOCK)
        x, y = int(points[number, 0]), int(points[number, 1])
        patches[_FRACTIONS, n], patches[_FRACTIONS + 1, n] = points[number, 0] - x, points[number, 1] - y
        for i in range(_SIDE):
            columns[i] = min(max(x + i - _SAMPLES // 2, 0), width - 1)
        for j in range(_SIDE):
            row = min(max(y + j - _SAMPLES // 2, 0), height - 1)
            for i in range(_SIDE):
                patches[j * _SIDE + i, n] = level[row, columns[i]]


@subroutine
def _centre(patches: Floats) -> None:
    """Moves each patch by the fractions of its point. That spoils its last row and column."""
    for axis, step in enumerate((1, _SIDE)):
        share = patches[_FRACTIONS + axis]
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
