"""Checks on clues that come from outside, by the network or in a fingerprint. Kernels check no bounds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from framefuse import poses
from framefuse.clues import Lens, Trajectories, Words
from framefuse.errors import UsageError

Array = NDArray[Any]


def shaped(array: Array, kind: type[np.generic], rows: int | None = None, columns: int | None = None) -> Array:
    if (
        array.dtype != kind
        or array.ndim != 2
        or rows not in (None, len(array))
        or columns not in (None, array.shape[1])
    ):
        raise UsageError(f"an array of {array.dtype} with the shape {array.shape} is not what its place asks for")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise UsageError("an array holds a number that is not finite")
    return array


def within(array: Array, stop: float) -> Array:
    if array.size and not 0 <= array.min() <= array.max() < stop:
        raise UsageError(f"an array holds a number that is not from 0 to below {stop:g}")
    return array


def points_and_words(points: Array, words: Words) -> tuple[Array, Words]:
    count, each = shaped(words.stems, np.int32, len(shaped(points, np.float32, None, 3))).shape
    if not each:
        raise UsageError("a point has no word")
    within(shaped(words.poses, np.uint8, count, each), poses.COUNT)
    shaped(words.signatures, np.uint32, count, each)
    return points, words


def lens(start: float, middle: float, end: float, shot: int, *arrays: Array) -> Lens:
    """From its places, descriptors, labels, frequencies and permutations. No index needs its histograms."""
    places, descriptors, labels, frequencies, permutations = arrays
    count, size = shaped(descriptors, np.int8, len(shaped(places, np.float32, None, 2))).shape
    tried = len(shaped(labels, np.int16, None, count))
    if not 0 < tried <= poses.COUNT:
        raise UsageError(f"a lens has from 1 to {poses.COUNT} poses")
    shaped(frequencies, np.float32, tried)
    within(shaped(permutations, np.int64, tried, size), size)
    return Lens(
        Trajectories(start, middle, end, shot, places, descriptors, places[:, :0]), labels, frequencies, permutations
    )
