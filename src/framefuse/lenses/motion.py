"""The 25 kinds of step that a trajectory can take (Bao et al., III-B): none, or one of 3 lengths in 8 directions."""

import math

import numpy as np

from framefuse import poses
from framefuse.arrays import Doubles, Integers, kernel

KINDS = 25
_DIRECTIONS = 8


@kernel
def kind_of(x: float, y: float, speeds: Doubles) -> int:
    """For a velocity. `speeds` are those at which the three lengths begin."""
    speed = math.hypot(x, y)
    length = int(speed >= speeds[0]) + int(speed >= speeds[1]) + int(speed >= speeds[2])
    direction = round(math.atan2(y, x) / (2 * math.pi) * _DIRECTIONS) % _DIRECTIONS
    return 1 + (length - 1) * _DIRECTIONS + direction if length else 0


def _permutations() -> Integers:
    angles = np.arange(_DIRECTIONS) * 2 * np.pi / _DIRECTIONS
    ways = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    steps = np.vstack([(0, 0), ways, 2 * ways, 3 * ways])
    return np.array([abs(steps[:, None] - steps @ matrix.T).sum(axis=2).argmin(axis=1) for matrix in poses.MATRICES])


PERMUTATIONS = _permutations()
"""`histogram[PERMUTATIONS[p]]` is that of the same trajectory in the video under pose `p`."""
