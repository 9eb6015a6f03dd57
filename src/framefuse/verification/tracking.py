"""Follows a copy out from a seed while the pictures agree.

It goes from look to look, since those are decoded anyway, and takes more frames only where a look
disagrees: there the copy ends, or has moved.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from framefuse.arrays import Doubles
from framefuse.spans import Pair
from framefuse.stages import Footage
from framefuse.verification.alignment import align
from framefuse.verification.fitting import Fit
from framefuse.verification.laying import Laid, Layer, Step
from framefuse.verification.placements import shift_by
from framefuse.verification.timing import FASTEST, SLOWEST, Line
from framefuse.video.picture import Picture

_BAND = 0.25  # Seconds of the reference, on each side of where a frame should be.
_PATIENCE = 0.3  # Seconds of disagreement that end a track.
_WORTH_MOVING = 0.02  # Gain in likeness. A still copy must not jitter.
_INSTANT = 1e-6

EVERY_FRAME, MOST_FRAMES, FRAMES_AT_HAND = 0.0, 0.1, math.inf
"""The holes that are put up with. To fill one, its whole group of frames is decoded again."""


@dataclass(frozen=True)
class Scope:
    """Where a track may go."""

    query: Footage
    start: float
    end: float
    rival: Callable[[float], float]
    """The likeness that another explanation has reached at a time, or 0."""
    is_faint: bool = False
    """Its seed is most likely chance. So it must last to count, and is not worth going back for frames."""
    alternatives: Sequence[Line] = ()
    """Other moments of the reference that its seed may show."""

    def agrees(self, step: Step, level: float) -> bool:
        return step.likeness > max(step.chance, 0.35 * level, self.rival(step.time) - 0.1)


def follow(scope: Scope, seed: Step, guide: Fit | None = None) -> list[Step]:
    """The steps around a seed, out to the first few that disagree. With no guide, time and place are both free."""
    before = list(_Tracker(scope, seed, guide, -1).run())
    return [*reversed(before), seed, *_Tracker(scope, seed, guide, 1).run()]


def fill(scope: Scope, steps: list[Step], span: Pair, longest_hole: float, guide: Fit | None = None) -> list[Step]:
    """The same steps, and one for each other frame of the span."""
    filled, known = list(steps), {step.time for step in steps}
    tracker = None
    for picture in scope.query.pictures(*span, longest_hole):
        if picture.time in known:
            tracker = None
        else:
            tracker = tracker or _Tracker(scope, min(steps, key=lambda step: _remoteness(step, picture)), guide, 1)
            filled.append(tracker.take(picture))
    return sorted(filled, key=lambda step: step.time)


def _remoteness(step: Step, picture: Picture) -> float:
    return abs(step.time - picture.time) + (step.likeness < step.chance)


class _Tracker:
    def __init__(self, scope: Scope, seed: Step, guide: Fit | None, direction: int) -> None:
        self._scope, self._guide, self._direction = scope, guide, direction
        self._thumbnails = seed.laid.layer.thumbnails
        self._origin = (seed.time, float(self._thumbnails.times[seed.frame]))
        self._time, self._position = self._origin  # Of the last frame that agreed.
        self._home = self._placement = seed.placement
        self._velocity = np.zeros(2)  # Shares of the reference's picture in a second.
        self._level = seed.likeness
        self._steps_at_home = self._misses = 0

    def run(self) -> Iterator[Step]:
        reached = self._time
        for look in self._looks():
            step = self._match(look)
            may_move = self._guide.moves if self._guide else self._steps_at_home < 3
            if not self._is_fine(step) or (may_move and step.likeness < 0.7 * self._level and not step.is_blank):
                yield from self._frames(reached, look.time, may_move)
                if self._is_lost(look.time):
                    return
                step = self._match(look)
            self._note(step)
            yield step
            reached = look.time
        scope = self._scope
        if self._direction < 0 or scope.query.seconds < scope.end:  # The last frames come after the last look.
            yield from self._frames(
                reached, scope.start - _INSTANT if self._direction < 0 else scope.end, may_move=False
            )

    def take(self, picture: Picture) -> Step:
        step = self._match(picture)
        self._note(step)
        return step

    def _looks(self) -> Iterator[Picture]:
        scope, time = self._scope, self._time
        if self._direction < 0:
            while time > scope.start:  # A little at a time, since the copy may have begun just now.
                yield from reversed(scope.query.glances(max(scope.start, time - 2), time))
                time -= 2
            return
        time += _INSTANT
        while time < scope.end:  # A little at a time, since this reads ahead.
            yield from scope.query.glances(time, min(scope.end, time + 0.5))
            time += 0.5

    def _frames(self, origin: float, goal: float, may_move: bool) -> Iterator[Step]:
        """Those strictly between two times."""
        if self._is_lost(origin):
            return
        longest_hole = MOST_FRAMES if may_move and not self._scope.is_faint else FRAMES_AT_HAND
        pictures = self._scope.query.pictures(min(origin, goal) + _INSTANT, max(origin, goal), longest_hole)
        for picture in pictures[:: self._direction]:
            yield self.take(picture)
            if self._is_lost(picture.time):
                return

    def _is_lost(self, time: float) -> bool:
        return self._misses > 1 and abs(time - self._time) > _PATIENCE

    def _is_fine(self, step: Step) -> bool:
        is_inside = 0 <= self._expected(step.time) < self._thumbnails.seconds
        return self._scope.agrees(step, self._level) or (is_inside and step.is_blank)

    def _expected(self, time: float) -> float:
        if self._guide:
            return self._guide.line.at(time)
        speed = (abs(self._position - self._origin[1]) + 0.2) / (abs(self._time - self._origin[0]) + 0.2)
        return self._position + (time - self._time) * min(max(speed, SLOWEST), FASTEST)

    def _best_frame(self, laid: Laid) -> Step:
        if self._guide:
            return self._guide.line.near(laid)
        thumbnails, time = self._thumbnails, laid.layer.time
        near, far = sorted(self._position + (time - self._time) * speed for speed in (SLOWEST, FASTEST))
        first, last = thumbnails.frame_at(near - _BAND), thumbnails.frame_at(far + _BAND)
        return laid.best(first, last, 0.02 * abs(thumbnails.times[first : last + 1] - self._expected(time)))

    def _match(self, picture: Picture) -> Step:
        layer = Layer(picture, self._thumbnails)
        at_home = self._best_frame(layer.lay(self._home))
        if self._guide and not self._guide.moves:
            return at_home
        if self._placement is self._home and at_home.likeness > 0.95 * self._level and self._steps_at_home % 3:
            return at_home
        predicted = self._placement @ shift_by(*self._velocity * (picture.time - self._time))
        step = at_home if self._placement is self._home else self._best_frame(layer.lay(predicted))
        is_lost = step.likeness < 0.7 * self._level
        # A moving copy of a moving scene can fit a wrong frame, so the clock chooses then.
        if is_lost or self._placement is not self._home:
            step = step.laid.against(self._thumbnails.frame_at(self._expected(picture.time)))
        moved = self._best_frame(align(step, 2, reach=3 if is_lost else 0).laid)
        return moved if moved.likeness > at_home.likeness + _WORTH_MOVING else at_home

    def _note(self, step: Step) -> None:
        expected = self._expected(step.time)
        if not self._is_fine(step):
            self._misses += 1
            return
        if self._scope.agrees(step, self._level):
            self._move_to(step.placement, step.time - self._time)
            start, *end = self._thumbnails.times[step.frame : step.frame + 2].tolist()
            shown = min(max(expected, start), max(start, (end or [self._thumbnails.seconds])[0] - 0.04))
            expected += (shown - expected) * (0.5 if abs(step.time - self._time) < 0.1 else 0.9)
            self._level += 0.3 * (step.likeness - self._level)
        self._time, self._position, self._misses = step.time, expected, 0

    def _move_to(self, placement: Doubles, elapsed: float) -> None:
        if placement is self._home:
            self._steps_at_home += 1
            self._velocity = np.zeros(2)
        else:
            x, y, w = np.linalg.lstsq(self._placement, placement @ (0.5, 0.5, 1.0))[0].tolist()
            measured = np.array([x / w - 0.5, y / w - 0.5]) / (elapsed or 1)
            self._velocity += (measured - self._velocity) * min(0.9, 0.2 + abs(elapsed) * 5)
        self._placement = placement
