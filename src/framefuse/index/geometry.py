"""The affine check: which of a keyframe's matches agree on where the copy sits.

Matches are rows of: x, y and size in the reference (already in the candidate's pose), the same in
the query, the match's weight, and whether it is in the reference's middle. Lengths are
in units of the square root of each picture's area.
"""

import numpy as np

from framefuse import poses
from framefuse.arrays import Doubles, Flags, Floats, Integers, kernel, subroutine
from framefuse.index.segment import GRID, POSE_BITS, SIZE_BITS

FEWEST_MATCHES = 3
_MOST_MATCHES = 160
_MOST_PLACES = 4  # For one keyframe: the same clip may be on screen several times.
_TOLERANCE = 0.035
_SAME_POINT = 0.04
_STIFFNESS = 0.02  # How firmly few points are held to a turn and a zoom, with no shear.
_MATRICES = poses.MATRICES.astype(np.float64)


@kernel
def check(
    documents: Integers,
    heads: Integers,
    previous: Integers,
    matches: np.ndarray,
    points: Floats,
    places: Integers,
    keyframes: np.ndarray,
    references: np.ndarray,
) -> tuple[Integers, Doubles, Doubles]:
    """For each place found: which of the documents it is in, the sum of its weights and their middle part, and its map.

    The map goes from shares of the reference's picture to the query's view.
    """
    most = _MOST_PLACES * len(documents)
    found, scores, maps = np.empty(most, np.int64), np.empty((most, 2)), np.zeros((most, 3, 3))
    rows, fit, count = np.empty((_MOST_MATCHES, 8)), np.empty((2, 3)), 0
    agrees = np.empty(_MOST_MATCHES, np.bool_)
    for d in range(len(documents)):
        reference = references[keyframes[documents[d] >> POSE_BITS]["reference"]]
        width = np.sqrt(reference["aspect"])
        pose = _MATRICES[documents[d] & 7]
        n, size = heads[d], 0
        while n >= 0 and size < _MOST_MATCHES:
            place, point = places[matches[n]["posting"]], matches[n]["point"]
            cell = place >> SIZE_BITS
            x, y = (cell % GRID + 0.5) / GRID * width, (cell // GRID + 0.5) / GRID / width
            rows[size, 0], rows[size, 1] = pose[0, 0] * x + pose[0, 1] * y, pose[1, 0] * x + pose[1, 1] * y
            rows[size, 2] = reference["finest"] * 2 ** ((place & (1 << SIZE_BITS) - 1) / 2)
            rows[size, 3], rows[size, 4], rows[size, 5] = points[point, 0], points[point, 1], points[point, 2]
            rows[size, 6] = matches[n]["weight"]
            rows[size, 7] = (
                abs((cell % GRID + 0.5) / GRID - 0.5) < 0.4 and abs((cell // GRID + 0.5) / GRID - 0.5) < 0.27
            )
            n, size = previous[n], size + 1
        for _ in range(_MOST_PLACES):
            score = _best_place(rows[:size], agrees, fit)
            if score == 0:
                break
            whole = middle = 0.0
            for row in range(size):
                whole += agrees[row] * rows[row, 6]
                middle += agrees[row] * rows[row, 6] * rows[row, 7]
            scores[count, 0], scores[count, 1] = score, score * middle / whole
            for axis in range(2):
                maps[count, axis, 0] = (fit[axis, 0] * pose[0, 0] + fit[axis, 1] * pose[1, 0]) * width
                maps[count, axis, 1] = (fit[axis, 0] * pose[0, 1] + fit[axis, 1] * pose[1, 1]) / width
                maps[count, axis, 2] = fit[axis, 2]
            maps[count, 2, 2], found[count] = 1, d
            count += 1
            size = _drop_explained(rows[:size], fit)
    return found[:count], scores[:count], maps[:count]


@subroutine
def _best_place(rows: Doubles, agrees: Flags, fit: Doubles) -> float:
    """Leaves the best map in `fit`, and returns its score, or 0 if too few matches agree on any."""
    if len(rows) < FEWEST_MATCHES:
        return 0.0
    # One match gives a shift and a rough zoom. The best of those anchors the search for a pair.
    anchor, best = len(rows) - 1, 0.0  # For a literal, each subroutine would be compiled once more.
    for i in range(0, len(rows), 1 + len(rows) // 40):
        _similarity(rows, i, rows[i, 5] / rows[i, 2], 0.0, fit)
        support = _support(rows, fit, i, 0.45, agrees)
        if support > best:
            anchor, best = i, support
    partner, best = anchor, 0.0
    for j in range(0, len(rows), 1 + len(rows) // 40):
        support = _support(rows, fit, anchor, 0.15, agrees) if _through_pair(rows, anchor, j, fit) else 0.0
        if support > best:
            partner, best = j, support
    if partner == anchor:
        return 0.0
    _through_pair(rows, anchor, partner, fit)
    _support(rows, fit, anchor, 0.15, agrees)
    for slack in (0.06, 0.0):
        if not _least_squares(rows, agrees, fit):
            return 0.0
        _support(rows, fit, anchor, slack, agrees)
    return _distinct_score(rows, agrees) if _least_squares(rows, agrees, fit) else 0.0


@subroutine
def _similarity(rows: Doubles, i: int, cosine: float, sine: float, fit: Doubles) -> None:
    fit[0, 0], fit[0, 1], fit[0, 2] = cosine, -sine, rows[i, 3] - cosine * rows[i, 0] + sine * rows[i, 1]
    fit[1, 0], fit[1, 1], fit[1, 2] = sine, cosine, rows[i, 4] - sine * rows[i, 0] - cosine * rows[i, 1]


@subroutine
def _through_pair(rows: Doubles, i: int, j: int, fit: Doubles) -> bool:
    x, y = rows[j, 0] - rows[i, 0], rows[j, 1] - rows[i, 1]
    u, v = rows[j, 3] - rows[i, 3], rows[j, 4] - rows[i, 4]
    square = x * x + y * y
    if square < _SAME_POINT**2:
        return False
    cosine, sine = (x * u + y * v) / square, (x * v - y * u) / square
    _similarity(rows, i, cosine, sine, fit)
    return bool(abs(sine) < 0.55 * cosine and 0.62 < cosine * rows[i, 2] / rows[i, 5] < 1.6)


@subroutine
def _miss(rows: Doubles, n: int, fit: Doubles) -> float:
    """The squared distance between where a point is and where the map puts it."""
    u = fit[0, 0] * rows[n, 0] + fit[0, 1] * rows[n, 1] + fit[0, 2] - rows[n, 3]
    v = fit[1, 0] * rows[n, 0] + fit[1, 1] * rows[n, 1] + fit[1, 2] - rows[n, 4]
    miss: float = u * u + v * v
    return miss


@subroutine
def _area_ratio(fit: Doubles) -> float:
    ratio: float = fit[0, 0] * fit[1, 1] - fit[0, 1] * fit[1, 0]
    return ratio


@subroutine
def _support(rows: Doubles, fit: Doubles, anchor: int, slack: float, agrees: Flags) -> float:
    """Marks the matches that the map explains, with `slack` for each unit away from the anchor."""
    area, total = _area_ratio(fit), 0.0
    for n in range(len(rows)):
        away = (rows[n, 0] - rows[anchor, 0]) ** 2 + (rows[n, 1] - rows[anchor, 1]) ** 2
        allowed = area * (_TOLERANCE**2 + rows[n, 2] ** 2 + slack**2 * away)
        expected, seen = area * rows[n, 2] ** 2, rows[n, 5] ** 2
        agrees[n] = (_miss(rows, n, fit) < allowed) & (seen < 2.6 * expected) & (expected < 2.6 * seen)
        total += rows[n, 6] * agrees[n]
    return total


@subroutine
def _least_squares(rows: Doubles, agrees: Flags, fit: Doubles) -> bool:
    count = x0 = y0 = u0 = v0 = xx = xy = yy = ux = uy = vx = vy = 0.0
    for n in range(len(rows)):
        if agrees[n]:
            x, y, u, v = rows[n, 0], rows[n, 1], rows[n, 3], rows[n, 4]
            count, x0, y0, u0, v0 = count + 1, x0 + x, y0 + y, u0 + u, v0 + v
            xx, xy, yy = xx + x * x, xy + x * y, yy + y * y
            ux, uy, vx, vy = ux + u * x, uy + u * y, vx + v * x, vy + v * y
    if count < FEWEST_MATCHES:
        return False
    xx, xy, yy = xx - x0 * x0 / count, xy - x0 * y0 / count, yy - y0 * y0 / count
    ux, uy, vx, vy = ux - u0 * x0 / count, uy - u0 * y0 / count, vx - v0 * x0 / count, vy - v0 * y0 / count
    if xx + yy < _SAME_POINT**2:
        return False
    cosine, sine = _STIFFNESS * (ux + vy) / (xx + yy), _STIFFNESS * (vx - uy) / (xx + yy)
    xx, yy, ux, uy, vx, vy = xx + _STIFFNESS, yy + _STIFFNESS, ux + cosine, uy - sine, vx + sine, vy + cosine
    determinant = xx * yy - xy * xy
    for axis, (along_x, along_y, total) in enumerate(((ux, uy, u0), (vx, vy, v0))):
        fit[axis, 0] = (along_x * yy - along_y * xy) / determinant
        fit[axis, 1] = (along_y * xx - along_x * xy) / determinant
        fit[axis, 2] = (total - fit[axis, 0] * x0 - fit[axis, 1] * y0) / count
    return _area_ratio(fit) > 0


@subroutine
def _distinct_score(rows: Doubles, agrees: Flags) -> float:
    """One spot that matches at several sizes counts fully only once."""
    distinct, total = 0, 0.0
    for i in range(len(rows)):
        if agrees[i]:
            is_best = True
            for j in range(len(rows)):
                if agrees[j] and (rows[j, 6], j) > (rows[i, 6], i):
                    is_best &= (rows[i, 0] - rows[j, 0]) ** 2 + (rows[i, 1] - rows[j, 1]) ** 2 > _SAME_POINT**2
            distinct += is_best
            total += rows[i, 6] * (1.0 if is_best else 0.25)
    return total if distinct >= FEWEST_MATCHES else 0.0


@subroutine
def _drop_explained(rows: Doubles, fit: Doubles) -> int:
    """Keeps the matches that lie far from this place, and returns their number."""
    kept = 0
    for n in range(len(rows)):
        if _miss(rows, n, fit) > 0.3**2 * _area_ratio(fit):
            for column in range(rows.shape[1]):
                rows[kept, column] = rows[n, column]
            kept += 1
    return kept
