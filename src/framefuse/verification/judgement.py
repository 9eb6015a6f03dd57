"""Decides where along its line a track is a copy, if anywhere.

Likeness alone cannot tell a copy from another moment of the same scene, or from other footage
under the same logo. What *changes* in the reference has to change in the query too.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from framefuse.arrays import Doubles, Floats, Integers, kernel
from framefuse.results import Region
from framefuse.verification.thumbnails import Thumbnails
from framefuse.verification.timing import Line
from framefuse.verification.tracking import Step, chance, is_blank

_HELD, _EARLY = 0.2, 0.12  # Seconds by which a frame may lag behind its line, or lead it.
_LAG = 0.3  # Seconds over which a change is measured.
_STIRRING = 0.012  # Mean square of a change that is more than coding noise.


@dataclass(frozen=True)
class Finding:
    """The best stretch of a track, and how well it agrees with the reference."""

    steps: Sequence[Step]
    likeness: float
    motion: float
    """Correlation of what changes in the two."""
    echo: float
    """How much of the reference's change shows in the query, whatever else does."""
    reference_change: float
    query_change: float
    texture: float
    """Share of the thumbnail in which both show the same detail."""
    region: Region
    """The part of the reference's picture that shows."""

    @property
    def is_copy(self) -> bool:
        if self.motion > max(0.3, 0.55 * self.likeness):
            return self.likeness > 0.3
        return self.reference_change < _STIRRING and self.likeness > 0.55 and self.texture > 0.15


def judge(track: Sequence[Step], line: Line, thumbnails: Thumbnails) -> Finding | None:
    steps = [_on_line(step, line, thumbnails) for step in track]
    times = np.array([step.laid.time for step in steps])
    alike = np.array([step.likeness for step in steps])
    queried = np.array([step.laid.detail * step.laid.mask for step in steps])
    known = np.array([thumbnails.detail(step.frame) * step.laid.mask for step in steps])
    share = max(float(np.median([step.laid.share for step in steps])), 0.01)
    earlier = np.maximum(times.searchsorted(times - _LAG, "right") - 1, 0)

    floor = np.maximum([chance(step.laid) for step in steps], 0.35 * np.percentile(alike, 75))
    gains = ((alike - floor) / floor).clip(-1, 1)
    gains[_moves_otherwise(_changes(queried, known, earlier) / share, earlier, gains > 0)] = -1
    for n in np.flatnonzero(gains < 0):
        if is_blank(steps[n], thumbnails) and 0 <= line.at(times[n]) < thumbnails.seconds:
            gains[n] = 0.01
    first, stop = _best_run(gains)
    shown = first + np.flatnonzero(gains[first:stop] != 0.01)
    if not len(shown):
        return None

    shape = (thumbnails.height, thumbnails.width)
    sums = _pixel_sums(queried[shown], known[shown]).reshape(6, *shape)
    common, query_energy, reference_energy = (cv2.blur(each, (5, 5)) for each in sums[:3])
    agreement = common / np.sqrt((query_energy + 0.03) * (reference_energy + 0.03))
    likeness = float(alike[shown].mean())
    uncovered = agreement > 0.5 * likeness
    together, query_change, reference_change = (
        float(each[uncovered].sum()) / (uncovered.sum() + 1) for each in sums[3:]
    )
    return Finding(
        steps[first:stop],
        likeness,
        together / ((query_change * reference_change) ** 0.5 + 1e-4),
        together / (reference_change + 1e-4),
        reference_change,
        query_change,
        float((uncovered & (reference_energy > 0.15)).mean()),
        _shown_region(sums[0], sums[2], likeness),
    )


def _on_line(step: Step, line: Line, thumbnails: Thumbnails) -> Step:
    laid, time = step.laid, line.at(step.laid.time)
    if not -_EARLY < time < thumbnails.seconds + _EARLY:
        return Step(laid, thumbnails.frame_at(time), 0.0)
    first, last = thumbnails.frame_at(time - _HELD * line.speed), thumbnails.frame_at(time + _EARLY * line.speed)
    alike = thumbnails.likeness(laid.detail, laid.mask, first, last)
    best, due = int(alike.argmax()), thumbnails.frame_at(time) - first
    if alike[best] < alike[due] + 0.02:
        best = due
    return Step(laid, first + best, float(alike[best]))


def _moves_otherwise(changes: Doubles, earlier: Integers, is_alike: np.ndarray) -> np.ndarray:
    """The frames at which the reference moves and the query does not follow, as it does elsewhere."""
    together, query_change, reference_change = changes.T
    is_telling = (reference_change > 2 * _STIRRING) & is_alike & is_alike[earlier]
    motion = together / np.sqrt(query_change * reference_change + 1e-6)
    usual = np.percentile(motion[is_telling], 75) if is_telling.any() else 0.0
    if usual < 0.5:
        return np.zeros(len(changes), bool)
    # A change lies between two frames. Each frame answers for the one behind it and the one ahead.
    votes = np.where(is_telling, motion - 0.35 * usual, 0)
    otherwise: np.ndarray = votes + np.bincount(earlier, votes, len(votes)) < 0
    return otherwise


def _best_run(gains: Doubles) -> tuple[int, int]:
    totals = np.concatenate([[0], gains.cumsum()])
    stop = int((totals - np.minimum.accumulate(totals)).argmax())
    return int(totals[: stop + 1].argmin()), stop


def _shown_region(common: Floats, reference_energy: Floats, likeness: float) -> Region:
    """Trims the rows and columns that lie outside the query, or where it lacks the reference's detail."""
    bounds = []
    for axis in (0, 1):
        seen, expected = common.sum(axis), reference_energy.sum(axis)
        gains = seen - 0.3 * likeness * expected + np.where(expected > 0, 0.01, -0.01)
        first, stop = _best_run(np.where(gains < 0, gains / 4, gains))
        bounds.append((first / len(seen), stop / len(seen)))
    (left, right), (top, bottom) = bounds
    return Region(left, top, right, bottom)


@kernel
def _changes(queried: Floats, known: Floats, earlier: Integers) -> Doubles:
    """For each frame, the mean product and the two mean squares of what changed since `earlier`."""
    changes = np.empty((len(queried), 3))
    for n in range(len(queried)):
        query, query_before, reference, reference_before = queried[n], queried[earlier[n]], known[n], known[earlier[n]]
        together = query_change = reference_change = np.float32(0)
        for k in range(len(query)):
            a, b = query[k] - query_before[k], reference[k] - reference_before[k]
            together, query_change, reference_change = together + a * b, query_change + a * a, reference_change + b * b
        changes[n, 0], changes[n, 1], changes[n, 2] = together, query_change, reference_change
    return changes / queried.shape[1]


def _pixel_sums(queried: Floats, known: Floats) -> Floats:
    """For each pixel over time: the mean product and the two mean squares, then the same about the means."""
    pairs = ((queried, known), (queried, queried), (known, known))
    raw = np.array([np.einsum("ij,ij->j", a, b) for a, b in pairs]) / len(queried)
    query_mean, reference_mean = queried.mean(axis=0), known.mean(axis=0)
    still = np.array([query_mean * reference_mean, query_mean**2, reference_mean**2])
    return np.concatenate([raw, raw[:1] - still[:1], np.maximum(raw[1:] - still[1:], 0)])
