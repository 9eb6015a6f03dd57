"""A *placement* is the 3x3 map from shares of the reference's picture to shares of the query's."""

import numpy as np

from framefuse import poses
from framefuse.arrays import Doubles

IDENTITY = np.eye(3)
_CORNERS = np.array([[0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]])


def shift_by(across: float, down: float) -> Doubles:
    change = IDENTITY.copy()
    change[0, 2], change[1, 2] = across, down
    return change


_WHOLE_PICTURES = [
    shift_by(0.5, 0.5) @ np.block([[matrix, np.zeros((2, 1))], [0, 0, 1]]) @ shift_by(-0.5, -0.5)
    for matrix in poses.MATRICES
]


def whole_picture(placement: Doubles, within: float) -> Doubles | None:
    """The placement in the same pose that fills the query's picture, as most copies do, if it is this near."""
    whole = _WHOLE_PICTURES[poses.nearest(placement[:2, :2])]
    return whole if distance(whole, placement) < within else None


def distance(first: Doubles, second: Doubles) -> float:
    a, b = first @ _CORNERS, second @ _CORNERS
    return float(abs(a[:2] / a[2] - b[:2] / b[2]).max())
