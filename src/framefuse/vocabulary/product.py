"""A product of two codebooks that is closed under mirroring and turning.

Descriptors are projected onto axes that a pose only swaps and negates, and each codebook holds all
eight poses of its centroids. So a word is a pose-free *stem* and a pose, and one look at a stem's
postings finds the point however the picture was flipped.
"""

import io
from dataclasses import dataclass, fields
from functools import cached_property
from importlib import resources

import numpy as np

from framefuse import poses
from framefuse.arrays import Floats, Integers, kernel
from framefuse.stages import Words

HALF = 12
"""Axes for each codebook."""
AXES = 32
"""Axes in all, and bits in a signature. Those of neither codebook serve the signature alone."""

_BLOCK = 128
_NEAREST = 3  # Centroids that are kept from each codebook.
_INDEX_MASK = 0xFFF
_PRODUCT, _INVERSE = poses.PRODUCT, poses.INVERSE


@dataclass(frozen=True)
class ProductVocabulary:
    mean: Floats
    projection: Floats
    """Descriptor element by axis."""
    sources: Integers
    signs: Floats
    """Pose `p` turns a projected `x` into `x[sources[p]] * signs[p]`."""
    centroids: Floats
    """Codebook by centroid by axis. Centroid `8 * n + p` is centroid `8 * n` under pose `p`."""
    rarities: Integers
    """For each stem, in eighths of a bit: how seldom it came in training."""

    @classmethod
    def load(cls, data: bytes) -> "ProductVocabulary":
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            return cls(**arrays)

    def dump(self) -> bytes:
        buffer = io.BytesIO()
        np.savez_compressed(buffer, **{field.name: getattr(self, field.name) for field in fields(self)})
        return buffer.getvalue()

    @property
    def stems(self) -> int:
        return int(self.centroids.shape[1] ** 2 // poses.COUNT)

    @cached_property
    def _offset(self) -> Floats:
        return self.mean @ self.projection

    def rarity(self, words: Words) -> Floats:
        return (self.rarities[words.stems[:, 0]] / 8).astype(np.float32)

    def project(self, descriptors: Floats) -> Floats:
        return _project(descriptors, self.projection, self._offset)

    def quantise(self, descriptors: Floats, words_each: int) -> Words:
        projected = self.project(descriptors)
        first, second = (nearest_centroids(projected, book * HALF, self.centroids[book]) for book in range(2))
        return Words(*_words(projected, first, second, self.centroids, self.sources, self.signs, words_each))


@dataclass(frozen=True)
class ProductVocabularies:
    """The plugin."""

    def shipped(self) -> bytes:
        return resources.files("framefuse.vocabulary").joinpath("default.npz").read_bytes()

    def load(self, data: bytes) -> ProductVocabulary:
        return ProductVocabulary.load(data)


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
def nearest_centroids(projected: Floats, first_axis: int, centroids: Floats) -> Integers:
    """The three nearest for each point, as a float's bits with the centroid in the lowest twelve.

    Positive floats order as their bits do, so keeping the best is a few minima and maxima, and
    runs on a whole block of points at once.
    """
    nearest = np.empty((len(projected), _NEAREST), np.int32)
    block = np.zeros(HALF * _BLOCK, np.float32)
    lengths, distances = np.zeros(_BLOCK, np.float32), np.empty(_BLOCK, np.float32)
    bits = distances.view(np.int32)
    best = np.empty(_NEAREST * _BLOCK, np.int32)
    for start in range(0, len(projected), _BLOCK):
        count = min(_BLOCK, len(projected) - start)
        for n in range(count):
            lengths[n] = 1e-3
            for axis in range(HALF):
                value = projected[start + n, first_axis + axis]
                block[axis * _BLOCK + n] = -2 * value
                lengths[n] += value * value
        best.fill(0x7F000000)
        for c in range(len(centroids)):
            length = np.float32(0)
            for axis in range(HALF):
                length += centroids[c, axis] * centroids[c, axis]
            for n in range(_BLOCK):
                total = lengths[n] + length
                for axis in range(HALF):
                    total += centroids[c, axis] * block[axis * _BLOCK + n]
                distances[n] = total
            for n in range(_BLOCK):
                entry = np.int32(bits[n] & ~_INDEX_MASK | c)
                for rank in range(_NEAREST):
                    held = best[rank * _BLOCK + n]
                    best[rank * _BLOCK + n], entry = min(held, entry), max(held, entry)
        for n in range(count):
            for rank in range(_NEAREST):
                nearest[start + n, rank] = best[rank * _BLOCK + n]
    return nearest


def centroid_of(entries: Integers) -> Integers:
    return entries & _INDEX_MASK


@kernel
def _words(
    projected: Floats,
    first: Integers,
    second: Integers,
    centroids: Floats,
    sources: Integers,
    signs: Floats,
    words_each: int,
) -> tuple[Integers, Integers, Integers]:
    """The nearest pairs of centroids, each as a stem, a pose and the signs of what is left over."""
    shape = (len(projected), words_each)
    stems, word_poses, signatures = np.empty(shape, np.int32), np.empty(shape, np.uint8), np.empty(shape, np.uint32)
    first_distances, second_distances = first.view(np.float32), second.view(np.float32)
    sums = np.empty(_NEAREST * _NEAREST, np.float32)
    rest = np.empty(AXES, np.float32)
    for n in range(len(projected)):
        for pair in range(len(sums)):
            sums[pair] = first_distances[n, pair // _NEAREST] + second_distances[n, pair % _NEAREST]
        for axis in range(AXES):
            rest[axis] = projected[n, axis]
        for rank in range(words_each):
            best = 0
            for pair in range(len(sums)):
                best = pair if sums[pair] < sums[best] else best
            sums[best] = 1e30
            a, b = first[n, best // _NEAREST] & _INDEX_MASK, second[n, best % _NEAREST] & _INDEX_MASK
            for axis in range(HALF):
                rest[axis] = projected[n, axis] - centroids[0, a, axis]
                rest[HALF + axis] = projected[n, HALF + axis] - centroids[1, b, axis]
            undo = _INVERSE[a & 7]
            signature = 0
            for axis in range(AXES):
                signature |= (rest[sources[undo, axis]] * signs[undo, axis] > 0) << axis
            stems[n, rank] = (a >> 3) * centroids.shape[1] + (b & ~7) + _PRODUCT[undo, b & 7]
            word_poses[n, rank], signatures[n, rank] = a & 7, signature
    return stems, word_poses, signatures
