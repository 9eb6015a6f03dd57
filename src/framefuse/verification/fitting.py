"""Explains a track by one line in time and, if that will do, one placement.

When a camera moves, a frame a little earlier, placed a little aside, fits nearly as well as the true
one. A single frame can mistake them. Many frames that must share one placement and one line do not.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from framefuse.arrays import Doubles
from framefuse.verification.alignment import align, align_together, mean_likeness
from framefuse.verification.laying import Step
from framefuse.verification.placements import IDENTITY, distance, whole_picture
from framefuse.verification.timing import FASTEST, SLOWEST, Grid, Line

_FEW_ROWS, _MANY_ROWS = 10, 32
_WORTH_MOVING = 0.04  # Likeness that a placement for each frame must gain over one for all.
_HOPELESS = 0.24
_WEAKEST_MOVING = 0.38  # Below this, a placement that moves has only chased chance.
_WORTH_CHANGING = 0.01  # Likeness that another line must gain over the expected one.
_ROUGHNESS = 3.0  # Seconds by which an alternative may be out.
_SCAN_SECONDS = 2.5
_LONGEST_SLIDE = 16  # Strides.


@dataclass(frozen=True)
class Fit:
    line: Line
    rows: Sequence[Step]
    moves: bool
    """Each row has a placement of its own."""

    @property
    def likeness(self) -> float:
        return mean_likeness(self.rows)

    @property
    def is_unedited(self) -> bool:
        """The whole picture, in its place and at its speed."""
        return self.line.speed == 1 and not self.moves and distance(self.rows[0].placement, IDENTITY) < 0.02

    @property
    def fills_the_picture(self) -> bool:
        return not self.moves and whole_picture(self.rows[0].placement, 0.02) is not None

    @property
    def has_likely_speed(self) -> bool:
        """Footage that merely resembles one frame fits best by standing as still as it may."""
        return 1.1 * SLOWEST < self.line.speed < FASTEST / 1.05


def fits(track: Sequence[Step], reach: float, alternatives: Sequence[Line], expected: Line | None) -> list[Fit]:
    """The best first: one that moves, if that is much better, then those with a single placement.

    `reach` is as for a `Grid`. `alternatives` are other moments that the track may show, and `expected` is the line of
    a copy that it may continue.
    """
    rows, many = _spread(track, _FEW_ROWS), _spread(track, _MANY_ROWS)
    guesses = (_timed([row.placed(each) for row in rows], reach, moves=False) for each in _placements(track))
    steady = max(guesses, key=_merit)
    if max(steady.likeness, _WEAKEST_MOVING) < 0.85 * mean_likeness(rows):
        placement = _scanned(rows)
        steady = max(steady, _timed([row.placed(placement) for row in rows], reach, moves=False), key=_merit)
    steady = _plainer(_slid(steady))
    if steady.likeness < _HOPELESS and mean_likeness(rows) < _WEAKEST_MOVING:
        return []
    found = []
    loosened = _aligned(_on(steady.line, steady.rows, moves=True), 1)
    has_moved = mean_likeness(rows) > max(Grid(steady.rows, 0).ceiling + _WORTH_MOVING / 2, _WEAKEST_MOVING)
    if has_moved or loosened.likeness > max(steady.likeness + _WORTH_MOVING, _WEAKEST_MOVING):
        moving = _plainer(_slid(max(loosened, _timed(rows, reach, moves=True), key=_merit)))
        # Its line may be right though nothing moves, where the search for a single placement went astray.
        for placement in _placements(moving.rows):
            settled = _aligned(_on(moving.line, [row.placed(placement) for row in rows], moves=False), 0)
            steady = max(steady, settled, key=_merit)
        if moving.likeness > steady.likeness + _WORTH_MOVING:
            found.append(moving)
    laid = [steady.line.due(row.laid.layer.lay(steady.rows[0].placement)) for row in many]
    lines = _at_best_moment(laid, reach, alternatives)
    if steady.is_unedited and steady.likeness < 0.7:
        lines.sort(key=lambda each: each.line.speed != 1)
    found += [each for each in lines if each is lines[0] or each.likeness > 0.9 * lines[0].likeness]
    return [_continuing(each, expected) for each in found] if expected else found


def _at_best_moment(rows: Sequence[Step], reach: float, alternatives: Sequence[Line]) -> list[Fit]:
    grids = [Grid(rows, reach)]
    for line in alternatives:
        if not any(grid.takes_in(line) for grid in grids):
            grids.append(Grid([line.due(row.laid) for row in rows], 0, _ROUGHNESS))
    moments = (_best_first([_on(line, rows, moves=False) for line in grid.best_lines()]) for grid in grids)
    return max(moments, key=lambda lines: _merit(lines[0]))


def _best_first(lines: Sequence[Fit]) -> list[Fit]:
    """Where a scene goes on past the ends of its reference, a slower line would win just by reaching more rows."""
    rows, seconds = lines[0].rows, lines[0].rows[0].laid.layer.thumbnails.seconds
    common = [n for n, row in enumerate(rows) if all(0 <= each.line.at(row.time) < seconds for each in lines)]
    judged = common if len(common) > len(rows) / 4 else range(len(rows))
    return sorted(lines, key=lambda each: -_merit(Fit(each.line, [each.rows[n] for n in judged], each.moves)))


def _plainer(guess: Fit) -> Fit:
    """At the plain speed, if that is near and does as well once the placement has followed."""
    if guess.line.speed == 1 or not 0.8 < guess.line.speed < 1.25:
        return guess
    time = guess.rows[len(guess.rows) // 2].time
    plain = _slid(_on(Line(time, guess.line.at(time), 1.0), guess.rows, moves=guess.moves))
    # Where neither fits well, as in a fade, a small lead is no proof of an edit.
    return plain if guess.likeness < 0.7 and plain.likeness > 0.88 * guess.likeness else max(plain, guess, key=_merit)


def _continuing(found: Fit, expected: Line) -> Fit:
    """In a scene that says little about the time, a copy stays on the line that it had."""
    continued = _on(expected, found.rows, moves=found.moves)
    drift = max(abs(expected.at(row.time) - found.line.at(row.time)) for row in found.rows)
    return continued if drift > 0.1 and continued.likeness > found.likeness - _WORTH_CHANGING else found


def _merit(guess: Fit) -> float:
    """A wrong placement can push what disagrees out of sight, and a wrong speed can hide a wrong time."""
    share = sum(row.laid.share for row in guess.rows) / len(guess.rows)
    return guess.likeness * (0.95 + 0.05 * share) - (0.02 if guess.moves else 0.008) * (guess.line.speed != 1)


def _spread(steps: Sequence[Step], count: int) -> list[Step]:
    """Evenly in time, however unevenly the steps lie."""
    if len(steps) <= count:
        return list(steps)
    times = np.array([step.time for step in steps])
    return [steps[n] for n in np.unique(times.searchsorted(np.linspace(times[0], times[-1], count)))]


def _placements(track: Sequence[Step]) -> Iterator[Doubles]:
    """The best of each third of the track, and the whole picture if that is near, as it is in most copies."""
    third = -(-len(track) // 3)
    bests = [max(track[n : n + third], key=lambda step: step.likeness) for n in range(0, len(track), third)]
    found = [step.placement for step in sorted(bests, key=lambda step: -step.likeness)]
    if (whole := whole_picture(found[0], 0.35)) is not None:
        found.insert(0, whole)
    found.append(IDENTITY)  # A symmetric picture suggests any pose.
    for n, placement in enumerate(found):
        if all(distance(placement, earlier) > 0.01 for earlier in found[:n]):
            yield placement


def _scanned(rows: Sequence[Step]) -> Doubles:
    """Carries the best row through the reference's time, and picks the placement that suits the other rows too."""
    best = max(rows, key=lambda row: row.likeness)
    thumbnails = best.laid.layer.thumbnails
    others = _spread([row for row in rows if row is not best] or rows, 3)

    def suits(step: Step) -> float:
        origin, total = float(thumbnails.times[step.frame]), step.likeness
        for row in others:
            first, last = sorted(thumbnails.frame_at(origin + (row.time - step.time) * v) for v in (SLOWEST, FASTEST))
            total += float(row.laid.layer.lay(step.placement).likeness(first, last).max())
        return total

    steps = [best]
    for direction in (1, -1):
        step = best
        for time in thumbnails.times[best.frame] + direction * np.arange(0.08, _SCAN_SECONDS, 0.08):
            if (frame := thumbnails.frame_at(time)) != step.frame:
                step = align(step.laid.against(frame), 1, reach=2)
                if step.likeness < 0.8 * best.likeness:
                    break
                steps.append(step)
    return max(steps, key=suits).placement


def _timed(rows: Sequence[Step], reach: float, *, moves: bool) -> Fit:
    return max((_on(line, rows, moves=moves) for line in Grid(rows, reach).best_lines()), key=_merit)


def _on(line: Line, rows: Sequence[Step], *, moves: bool) -> Fit:
    return Fit(line, [line.due(row.laid) for row in rows], moves)


def _aligned(guess: Fit, reach: int) -> Fit:
    rows = [align(row, 2, reach) for row in guess.rows] if guess.moves else align_together(guess.rows, 2, reach)
    return _on(guess.line, rows, moves=guess.moves)


def _slid(guess: Fit) -> Fit:
    """Slides the line through time, and lets the placement follow, for as long as that fits."""
    best = first = _aligned(guess, 2 * guess.moves)
    if (stride := _stride(best)) is None:
        return best
    for direction in (stride, -stride):
        current = first
        for _ in range(_LONGEST_SLIDE):
            current = _aligned(_on(current.line.shifted(direction), current.rows, moves=best.moves), 1)
            if _merit(current) < _merit(best) - 0.02:
                break
            if _merit(current) > _merit(best):
                retimed = _timed(current.rows, 0, moves=best.moves)
                best = current = max(current, retimed, key=_merit)
    if best is not first and stride > 0.04:
        for direction in (stride / 2, -stride / 2):
            trial = _aligned(_on(best.line.shifted(direction), best.rows, moves=best.moves), 0)
            best = max(best, trial, key=_merit)
    return best


def _stride(guess: Fit) -> float | None:
    """The shift in time that the pictures clearly notice. A still scene has none."""
    for stride in (0.04, 0.08, 0.16, 0.32, 0.64):
        shifted = (_on(guess.line.shifted(each), guess.rows, moves=False).likeness for each in (stride, -stride))
        if sum(shifted) / 2 < 0.95 * guess.likeness:
            return stride
    return None
