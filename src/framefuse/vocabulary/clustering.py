"""k-means, for every vocabulary."""

import cv2
import numpy as np

from framefuse.arrays import Floats, Integers


def k_means(points: Floats, count: int, random: np.random.Generator) -> tuple[Floats, Integers]:
    """The centres, and each point's. With too few points, the centres repeat them."""
    if len(points) <= count:
        return np.resize(points, (count, points.shape[1])), np.arange(len(points))
    cv2.setRNGSeed(int(random.integers(1 << 31)))
    rounds = (cv2.TERM_CRITERIA_MAX_ITER, 15, 0.0)
    owners = np.empty((len(points), 1), np.int32)
    _, _, centres = cv2.kmeans(np.ascontiguousarray(points), count, owners, rounds, 1, cv2.KMEANS_PP_CENTERS)
    return np.asarray(centres, np.float32), owners.ravel()


def means(points: Floats, owners: Integers, centres: Floats) -> Floats:
    """The mean of each centre's points. One that has none stays."""
    members = np.bincount(owners, minlength=len(centres))[:, None]
    sums = np.stack([np.bincount(owners, column, len(centres)) for column in points.T], axis=1)
    return np.where(members > 0, sums / np.maximum(members, 1), centres).astype(np.float32)
