"""Brings the points of another library into the form of `Features`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from framefuse.clues import Features

SMALLEST_SIDE = 16
_FINEST_RADIUS = 2.0


def no_features(size: int) -> Features:
    return Features(np.empty((0, 3), np.float32), np.empty(0, np.float32), np.empty((0, size), np.float32))


def strongest(
    centres: NDArray[Any], radii: NDArray[Any], strengths: NDArray[Any], descriptors: NDArray[Any], count: int
) -> Features:
    """`centres` count from the middle of the first pixel."""
    best = np.argsort(-strengths, kind="stable")[:count]
    points = np.column_stack([centres[best] + 0.5, radii[best] / _FINEST_RADIUS]).astype(np.float32)
    chosen = descriptors[best].astype(np.float32)
    chosen /= np.maximum(np.linalg.norm(chosen, axis=1, keepdims=True), 1e-9)
    return Features(points, strengths[best].astype(np.float32), chosen)
