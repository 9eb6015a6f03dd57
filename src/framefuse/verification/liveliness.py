"""Tests whether the query shows what *happens* in the reference, apart from the camera's motion.

A placement that may move can lay any moment of a scene over any other. What it cannot imitate is
what no homography explains: people and things that move, and parallax. So take two moments, and
cross them over. In a copy, each then fits worse by about as much as the reference's two frames differ.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from framefuse.arrays import Doubles
from framefuse.verification.alignment import align
from framefuse.verification.laying import Layer, Step
from framefuse.verification.timing import Line

_PAIRS = 6
_LONGEST_LAG = 0.9  # Seconds.
_STRIDE = 0.08
_LOST = 0.45  # Likeness of the reference to itself, below which its motion can no longer be followed.


class Liveliness(NamedTuple):
    happening: float
    """Likeness that the reference loses against itself a moment later, however it is placed."""
    answer: float
    """Likeness that the query loses against that other moment."""


def liveliness(steps: Sequence[Step], line: Line) -> Liveliness:
    times = np.array([step.time for step in steps])
    starts = np.unique(times.searchsorted(np.linspace(times[0], max(times[-1] - 0.4, times[0]), _PAIRS)))
    found = []
    for start in starts:
        later = [step for step in steps[start + 1 :] if step.time < times[start] + _LONGEST_LAG]
        if crossed := _cross(line.due(steps[start].laid), later or steps[start + 1 : start + 2], line):
            found.append(crossed)
    return Liveliness(*np.mean(found, axis=0).tolist()) if found else Liveliness(1, 0)


def _cross(first: Step, later: Sequence[Step], line: Line) -> Liveliness | None:
    thumbnails = first.laid.layer.thumbnails
    frames = [thumbnails.frame_at(line.at(step.time)) for step in later]
    followed = dict(_follow_camera(first, frames))
    reached = [(step, followed[frame]) for step, frame in zip(later, frames, strict=True) if frame in followed]
    if not reached:
        return None
    second, own = line.due(reached[-1][0].laid), reached[-1][1]
    first, second = align(first, 1), align(second, 1)

    def crossed(step: Step, camera: Doubles, frame: int) -> float:
        return step.likeness - align(step.laid.layer.lay(step.placement @ camera).against(frame), 2).likeness

    forwards = crossed(first, own.placement, second.frame)
    backwards = crossed(second, np.linalg.pinv(own.placement), first.frame)
    return Liveliness(1 - own.likeness, (forwards + backwards) / 2)


def _follow_camera(first: Step, frames: Sequence[int]) -> Iterator[tuple[int, Step]]:
    """Lays the reference's own first frame over each of the later ones, by way of those between."""
    thumbnails = first.laid.layer.thumbnails
    step = Layer(thumbnails.picture(first.frame), thumbnails).lay(np.eye(3)).against(first.frame)
    for goal in frames:
        while step.frame < goal:
            frame = min(goal, max(step.frame + 1, thumbnails.frame_at(thumbnails.times[step.frame] + _STRIDE)))
            step = align(step.laid.against(frame), 2, reach=4)
            if step.likeness < _LOST or step.laid.share < 0.6 * thumbnails.mask.mean():
                return
        yield goal, step
