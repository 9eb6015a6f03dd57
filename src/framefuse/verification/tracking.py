"""Finds the very frame that a look shows, and follows the copy from there while the pictures agree."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from framefuse.arrays import Doubles
from framefuse.stages import Footage
from framefuse.verification.alignment import Laid, Layer
from framefuse.verification.detail import energy
from framefuse.verification.thumbnails import Thumbnails
from framefuse.video.picture import Picture

SLOWEST, FASTEST = 0.4, 3.3
BLANK = 0.06
"""The energy below which a detail shows nothing."""

_BAND = 0.25  # Seconds of the reference, on each side of where a frame should be.
_PATIENCE = 0.3  # Seconds of disagreement that end a track.
_WORTH_MOVING = 0.015  # Gain in likeness. A still copy must not jitter, or that would look like motion.


@dataclass(frozen=True, slots=True)
class Step:
    """A frame of the query, and the frame of the reference that is most like it."""

    laid: Laid
    frame: int
    likeness: float


def chance(laid: Laid) -> float:
    """The likeness that unrelated pictures seldom pass. It rises as less of them is compared."""
    return 0.19 / max(laid.share, 0.02) ** 0.35


def lock(look: Picture, thumbnails: Thumbnails, placement: Doubles, time: float, until: float) -> Step | None:
    """Searches the reference around `time`, and as far as `until`, for the frame that a look shows.

    `placement` fits the frame at `time`. If the camera moves, it fits no other, so the search
    carries it along from frame to frame.
    """
    layer, start = Layer(look, thumbnails), thumbnails.frame_at(time)
    laid, alike = layer.align(layer.lay(placement), start, 3, reach=2)
    if alike < 0.6 * chance(laid):
        return None
    best = first = Step(laid, start, alike)
    for direction, limit in ((1, max(until, time + 1.0)), (-1, time - 1.5)):
        step, at = first, time
        while (limit - at) * direction > 0 and step.likeness > 0.75 * best.likeness - 0.02:
            at += direction * (0.4 if step.likeness > 0.9 * best.likeness > 0.6 else 0.12)
            if (frame := thumbnails.frame_at(at)) != step.frame:
                laid, alike = layer.align(step.laid, frame, 1, reach=2)
                step = Step(laid, frame, alike)
                best = step if step.likeness > best.likeness else best
    if best.likeness < chance(best.laid):
        return None
    for direction in (0, 1, -1):
        while 0 <= (frame := best.frame + direction) < len(thumbnails.times):
            laid, alike = layer.align(best.laid, frame, 3)
            if alike <= best.likeness + 1e-3:
                break
            best = Step(laid, frame, alike)
    return best if best.likeness > 1.5 * chance(best.laid) else None


def follow(query: Footage, thumbnails: Thumbnails, seed: Step, start: float, end: float) -> list[Step]:
    """The frames around a seed, out to the first few that disagree, within `start` and `end`."""
    time = seed.laid.time
    before = list(_Tracker(thumbnails, seed).run(_backwards(query, time, start)))
    return [*reversed(before), seed, *_Tracker(thumbnails, seed).run(_forwards(query, time, end))]


def _backwards(query: Footage, time: float, start: float) -> Iterator[Picture]:
    span = 1.0
    while time > start:
        yield from reversed(query.pictures(max(start, time - span), time))
        time, span = time - span, 2 * span


def _forwards(query: Footage, time: float, end: float) -> Iterator[Picture]:
    time += 1e-6
    while time < end:
        yield from query.pictures(time, min(end, time + 0.5))
        time += 0.5


class _Tracker:
    def __init__(self, thumbnails: Thumbnails, seed: Step) -> None:
        self._thumbnails = thumbnails
        self._origin = (seed.laid.time, float(thumbnails.times[seed.frame]))
        self._time, self._position = self._origin  # Of the last frame that agreed.
        self._placement = seed.laid.placement
        self._velocity: Doubles | None = None  # The change of placement in a frame, while it moves.
        self._level = seed.likeness
        self._frames = self._steady_frames = 0

    def run(self, pictures: Iterator[Picture]) -> Iterator[Step]:
        misses = 0
        for picture in pictures:
            step, expected = self._match(picture)
            yield step
            if step.likeness > max(chance(step.laid), 0.35 * self._level):
                self._accept(step, expected)
                misses = 0
            elif is_blank(step, self._thumbnails) and 0 <= expected < self._thumbnails.seconds:
                self._time, self._position = picture.time, expected
            elif (misses := misses + 1) > 1 and abs(picture.time - self._time) > _PATIENCE:
                return

    def _match(self, picture: Picture) -> tuple[Step, float]:
        thumbnails, elapsed = self._thumbnails, picture.time - self._time
        speed = (abs(self._position - self._origin[1]) + 0.2) / (abs(self._time - self._origin[0]) + 0.2)
        expected = self._position + elapsed * min(max(speed, SLOWEST), FASTEST)
        near, far = sorted((self._position + elapsed * SLOWEST, self._position + elapsed * FASTEST))
        first, last = thumbnails.frame_at(near - _BAND), thumbnails.frame_at(far + _BAND)
        doubt = 0.02 * abs(thumbnails.times[first : last + 1] - expected)

        def best_frame(laid: Laid) -> Step:
            alike = thumbnails.likeness(laid.detail, laid.mask, first, last)
            best = int((alike - doubt).argmax())
            return Step(laid, first + best, float(alike[best]))

        layer = Layer(picture, thumbnails)
        step = best_frame(layer.lay(self._placement if self._velocity is None else self._placement @ self._velocity))
        self._frames += 1
        has_fallen = step.likeness < 0.9 * self._level
        if has_fallen or self._frames % (8 if self._velocity is None else 2) == 0:
            # A moving copy of a moving scene can fit a wrong frame, so the clock chooses then.
            is_lost = step.likeness < 0.7 * self._level
            frame = thumbnails.frame_at(expected) if is_lost or self._velocity is not None else step.frame
            laid, _ = layer.align(step.laid, frame, 2 if has_fallen else 1, reach=3 if is_lost else 0)
            if laid is not step.laid and (moved := best_frame(laid)).likeness > step.likeness + _WORTH_MOVING:
                step = moved
        return step, expected

    def _accept(self, step: Step, expected: float) -> None:
        placement = step.laid.placement
        if placement is not self._placement:
            self._velocity = _velocity(self._placement, placement, self._velocity)
        self._placement, self._time = placement, step.laid.time
        start, *end = self._thumbnails.times[step.frame : step.frame + 2].tolist()
        shown = min(max(expected, start), max(start, (end or [self._thumbnails.seconds])[0] - 0.04))
        self._position = (expected + shown) / 2
        self._level += 0.3 * (step.likeness - self._level)


def _velocity(before: Doubles, after: Doubles, earlier: Doubles | None) -> Doubles | None:
    """The shift of the picture's middle, smoothed. None once it has come to rest."""
    x, y, w = np.linalg.solve(before, after @ (0.5, 0.5, 1.0)).tolist()
    shift = np.array([x / w - 0.5, y / w - 0.5])
    shift = 0.6 * shift + (0.35 * earlier[:2, 2] if earlier is not None else 0)
    if abs(shift).max() < 0.002:
        return None
    velocity = np.eye(3)
    velocity[:2, 2] = shift
    return velocity


def is_blank(step: Step, thumbnails: Thumbnails) -> bool:
    """Neither picture shows anything, so the frame speaks neither for a copy nor against one."""
    laid = step.laid
    return energy(thumbnails.detail(step.frame), laid.mask) < BLANK and energy(laid.detail, laid.mask) < 3 * BLANK
