"""A vocabulary of two levels that is closed under mirroring and turning.

Descriptors are projected onto axes that a pose only swaps and negates, and the first level holds each
of its cells in all eight poses. So a word is a pose-free *stem* and a pose, and one look at a stem's
postings finds the point however the picture was flipped.

Each cell is then split by a product of two small codebooks, along axes of its own. That keeps all
words about equally common, which is what keeps a large catalog fast.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from framefuse import poses
from framefuse.arrays import Floats, Integers, kernel
from framefuse.clues import Words

AXES = 32
"""Axes in all, and bits in a signature."""
COARSE_AXES = 16
"""The strongest come first, and choose the cell."""
HALF = AXES // 2
SPLITS = 32
"""Centroids in each of a cell's two codebooks."""

_BLOCK = 128
_BEAM = 3  # Cells that are tried for a point.
_INDEX_MASK = 0xFFF
_FAR = 0x7F000000
_INVERSE = poses.INVERSE
MOST_CELLS = (_INDEX_MASK + 1) // poses.COUNT


@dataclass(frozen=True)
class CellVocabulary:
    mean: Floats
    projection: Floats
    """Descriptor element by axis."""
    sources: Integers
    signs: Floats
    """Pose `p` turns a projected `x` into `x[sources[p]] * signs[p]`."""
    centres: Floats
    """Cell by axis."""
    rotations: Floats
    """Cell by axis by the cell's own axis."""
    codebooks: Floats
    """Cell by its own axis by centroid. Each half of the axes is one codebook."""

    @property
    def stems(self) -> int:
        return len(self.centres) * SPLITS**2

    @cached_property
    def _offset(self) -> Floats:
        return self.mean @ self.projection

    @cached_property
    def _posed_centres(self) -> Floats:
        return in_all_poses(self.centres, self.sources, self.signs)

    def quantise(self, descriptors: Floats, words_each: int) -> Words:
        projected = _project(descriptors, self.projection, self._offset)
        cells = nearest_cells(projected, self._posed_centres)
        tables = (self.sources, self.signs, self.centres, self.rotations, self.codebooks)
        return Words(*_words(projected, cells, *tables, words_each))


def in_all_poses(centres: Floats, sources: Integers, signs: Floats) -> Floats:
    """Row `8 * n + p` is centre `n` under pose `p`."""
    return np.ascontiguousarray(centres[:, sources] * signs).reshape(-1, AXES)


@kernel
def _project(descriptors: Floats, projection: Floats, offset: Floats) -> Floats:
    """Written out because BLAS would start threads that spin."""
    axes = np.empty((AXES, len(projection)), np.float32)
    for k in range(len(projection)):
        for axis in range(AXES):
            axes[axis, k] = projection[k, axis]
    projected = np.empty((len(descriptors), AXES), np.float32)
    for n in range(len(descriptors)):
        for axis in range(0, AXES, 4):
            a = b = c = d = np.float32(0)
            for k in range(len(projection)):
                value = descriptors[n, k]
                a += value * axes[axis, k]
                b += value * axes[axis + 1, k]
                c += value * axes[axis + 2, k]
                d += value * axes[axis + 3, k]
            for step, total in enumerate((a, b, c, d)):
                projected[n, axis + step] = total - offset[axis + step]
    return projected


@kernel
def nearest_cells(projected: Floats, posed_centres: Floats) -> Integers:
    """The three nearest rows of `posed_centres` for each point, nearest first.

    Positive floats order as their bits do. With the row in a distance's lowest bits, keeping the best
    is a few minima and maxima, and runs on a whole block of points at once.
    """
    nearest = np.empty((len(projected), _BEAM), np.int32)
    block = np.zeros((COARSE_AXES + 1) * _BLOCK, np.float32)  # The last row has the points' squared lengths.
    best = np.empty(_BEAM * _BLOCK, np.int32)
    lengths = np.zeros(len(posed_centres), np.float32)
    for c in range(len(posed_centres)):
        for axis in range(COARSE_AXES):
            lengths[c] += posed_centres[c, axis] * posed_centres[c, axis]
    for start in range(0, len(projected), _BLOCK):
        count = min(_BLOCK, len(projected) - start)
        for n in range(count):
            length = np.float32(1e-3)
            for axis in range(COARSE_AXES):
                value = projected[start + n, axis]
                block[axis * _BLOCK + n] = -2 * value
                length += value * value
            block[COARSE_AXES * _BLOCK + n] = length
        best.fill(_FAR)
        for c in range(len(posed_centres)):
            for n in range(_BLOCK):
                total = block[COARSE_AXES * _BLOCK + n] + lengths[c]
                for axis in range(COARSE_AXES):
                    total += posed_centres[c, axis] * block[axis * _BLOCK + n]
                entry = np.int32(np.float32(total).view(np.int32) & ~_INDEX_MASK | c)
                for rank in range(_BEAM):
                    held = best[rank * _BLOCK + n]
                    best[rank * _BLOCK + n], entry = min(held, entry), max(held, entry)
        for n in range(count):
            for rank in range(_BEAM):
                nearest[start + n, rank] = best[rank * _BLOCK + n] & _INDEX_MASK
    return nearest


@kernel
def _words(
    projected: Floats,
    cells: Integers,
    sources: Integers,
    signs: Floats,
    centres: Floats,
    rotations: Floats,
    codebooks: Floats,
    words_each: int,
) -> tuple[Integers, Integers, Integers]:
    """The nearest words in each point's cells: their stems, their poses, and the signs of what is left over."""
    shape = (len(projected), words_each)
    stems, word_poses, signatures = np.empty(shape, np.int32), np.empty(shape, np.uint8), np.empty(shape, np.uint32)
    upright, local = np.empty(AXES, np.float32), np.empty((_BEAM, AXES), np.float32)
    distances, sums = np.empty(SPLITS, np.float32), np.empty(4 * _BEAM, np.float32)
    bits = distances.view(np.int32)
    nearest = np.empty((_BEAM, 2, 2), np.int32)  # For each codebook the two nearest, packed as in `nearest_cells`.
    nearest_distances = nearest.view(np.float32)
    flat_rotations, flat_codebooks = rotations.reshape(-1), codebooks.reshape(-1)
    for n in range(len(projected)):
        for tried in range(_BEAM):
            cell, undo = cells[n, tried] >> 3, _INVERSE[cells[n, tried] & 7]
            for axis in range(AXES):
                upright[axis] = projected[n, np.uint32(sources[undo, axis])] * signs[undo, axis] - centres[cell, axis]
            for own in range(AXES):
                total = np.float32(0)
                for axis in range(AXES):
                    total += upright[axis] * flat_rotations[np.uint64((cell * AXES + axis) * AXES + own)]
                local[tried, own] = total
            for book in range(2):
                for c in range(SPLITS):
                    total = np.float32(0)
                    for own in range(HALF):
                        at = np.uint64((cell * AXES + book * HALF + own) * SPLITS + c)
                        total += (local[tried, book * HALF + own] - flat_codebooks[at]) ** 2
                    distances[c] = total
                first = second = np.int32(_FAR)
                for c in range(SPLITS):
                    bits[c] = np.int32(bits[c] & ~_INDEX_MASK | c)
                    first = min(first, bits[c])
                for c in range(SPLITS):
                    second = min(second, np.int32(_FAR) if bits[c] == first else bits[c])
                nearest[tried, book, 0], nearest[tried, book, 1] = first, second
            for pair in range(4):
                sums[4 * tried + pair] = nearest_distances[tried, 0, pair >> 1] + nearest_distances[tried, 1, pair & 1]
        for rank in range(words_each):
            best = 0
            for pair in range(len(sums)):
                best = pair if sums[pair] < sums[best] else best
            sums[best], tried = 1e30, best >> 2
            cell = cells[n, tried] >> 3
            a, b = nearest[tried, 0, best >> 1 & 1] & _INDEX_MASK, nearest[tried, 1, best & 1] & _INDEX_MASK
            signature = 0
            for own in range(HALF):
                signature |= (local[tried, own] > codebooks[cell, own, a]) << own
                signature |= (local[tried, HALF + own] > codebooks[cell, HALF + own, b]) << HALF + own
            stems[n, rank] = (cell * SPLITS + a) * SPLITS + b
            word_poses[n, rank], signatures[n, rank] = cells[n, tried] & 7, signature
    return stems, word_poses, signatures
