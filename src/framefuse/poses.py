"""The eight ways to mirror and turn a picture, numbered 0 to 7, and their algebra.

Pose `p` mirrors left to right if `p >= 4`, and then makes `p % 4` clockwise quarter turns.
"""

import numpy as np

from framefuse.arrays import Doubles

COUNT = 8

_TURN = np.array([[0, -1], [1, 0]])  # Clockwise, since y points down.
_MIRROR = np.diag([-1, 1])

MATRICES = np.array(
    [np.linalg.matrix_power(_TURN, p % 4) @ np.linalg.matrix_power(_MIRROR, p // 4) for p in range(COUNT)]
)


def nearest(matrix: Doubles) -> int:
    """The pose that is most like a 2x2 map."""
    mirrors = np.linalg.det(matrix) < 0
    first = 4 * int(mirrors)
    return first + int((MATRICES[first : first + 4] * matrix).sum(axis=(1, 2)).argmax())


PRODUCT = np.array([[nearest(a @ b) for b in MATRICES] for a in MATRICES], np.int64)
"""`PRODUCT[a, b]` is pose `b` followed by pose `a`."""

INVERSE = PRODUCT.argmin(axis=1)
