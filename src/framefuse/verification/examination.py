"""Takes one seed through tracking, fitting and judgement."""

from collections.abc import Sequence
from dataclasses import dataclass

from framefuse.spans import Pair
from framefuse.verification.alignment import mean_likeness
from framefuse.verification.changes import lasting_motion
from framefuse.verification.finding import Finding
from framefuse.verification.fitting import Fit, fits
from framefuse.verification.judgement import best_stretch, judge
from framefuse.verification.laying import Step
from framefuse.verification.timing import Line
from framefuse.verification.tracking import EVERY_FRAME, FRAMES_AT_HAND, MOST_FRAMES, Scope, fill, follow

_SHORT = 2.0  # Seconds. A shorter track has too few looks to go by.
_SHORTEST = 0.15
_WEAKEST = 0.29  # Mean likeness.
_LEFT_OVER = 0.5  # Seconds.


@dataclass(frozen=True)
class Examined:
    finding: Finding
    holds: bool
    """It is a copy, or carries on the one that was expected."""
    steps: Sequence[Step]
    """Out to the very first and last frame, if it holds."""
    is_unfinished: bool
    """It runs up to the end of its scope."""
    before: Step | None
    after: Step | None
    """The best of what looked like the reference, and lies outside the steps."""


def examine(scope: Scope, seed: Step, reach: float, expected: Line | None) -> Examined | None:
    def agreeing(steps: Sequence[Step]) -> list[Step]:
        return [step for step in steps if scope.agrees(step, seed.likeness)]

    track = follow(scope, seed)
    alike = agreeing(track)
    if not alike or (scope.is_faint and not _is_promising(alike)):
        return None
    if alike[-1].time - alike[0].time < _SHORT:
        alike = agreeing(fill(scope, track, (alike[0].time, alike[-1].time), MOST_FRAMES))
    if not alike or alike[-1].time - alike[0].time < _SHORTEST or mean_likeness(alike) < _WEAKEST:
        return None
    # Where another piece already holds, the track may have passed onto that one's line.
    unclaimed = [step for step in alike if not scope.rival(step.time)]
    is_apart = not scope.rival(seed.time) and len(unclaimed) > 2 and unclaimed[-1].time - unclaimed[0].time > 0.7
    examined = None
    for fit in fits(unclaimed if is_apart else alike, reach, scope.alternatives, expected):
        examined = _along(scope, fit, alike, expected) or examined
        if examined and examined.holds:
            break
    return examined


def _is_promising(alike: Sequence[Step]) -> bool:
    """A faint track must last. Where a cover is left out, only motion could prove it."""
    if alike[-1].time - alike[0].time < _SHORT:
        return False
    return not alike[0].laid.layer.thumbnails.is_partial or lasting_motion(alike) >= _WEAKEST


def _along(scope: Scope, fit: Fit, alike: Sequence[Step], expected: Line | None) -> Examined | None:
    if not fit.has_likely_speed:
        return None
    steps = follow(scope, max(fit.rows, key=lambda row: row.likeness), fit)
    if (rough := best_stretch(steps, fit, scope.rival)) is None:
        return None
    (before, start), (end, after) = edges = _edges(scope, steps, rough)
    spans, longest_hole = ([(before, after)], MOST_FRAMES) if end - start < _SHORT else (edges, FRAMES_AT_HAND)
    steps, stretch = _closer(scope, fit, steps, rough, spans, longest_hole)
    if stretch is None:
        return None
    finding = judge(steps[stretch], fit)
    carries_on = expected is not None and abs(expected.at(scope.start) - fit.line.at(scope.start)) < 0.2
    if holds := finding.is_copy or (carries_on and finding.is_consistent):  # Only now is it worth decoding again.
        steps, stretch = _closer(scope, fit, steps, stretch, _edges(scope, steps, stretch), EVERY_FRAME)
        if stretch is None:
            return None
    kept = steps[stretch]
    is_unfinished = stretch.stop == len(steps) and scope.query.seconds >= scope.end
    earlier = [step for step in alike if step.time < kept[0].time and not scope.rival(step.time)]
    later = [step for step in alike if step.time > kept[-1].time and not scope.rival(step.time)]
    return Examined(finding, holds, kept, is_unfinished, _best_of(earlier), _best_of(later))


def _edges(scope: Scope, steps: Sequence[Step], stretch: slice) -> list[Pair]:
    """The two spans between the stretch and the steps beside it."""
    before = steps[stretch.start - 1].time if stretch.start else max(scope.start, steps[0].time - 1)
    after = steps[min(stretch.stop, len(steps) - 1)].time
    return [(before, steps[stretch.start].time), (steps[stretch.stop - 1].time, after)]


def _closer(
    scope: Scope, fit: Fit, steps: list[Step], stretch: slice, spans: Sequence[Pair], longest_hole: float
) -> tuple[list[Step], slice | None]:
    """With more frames in these spans, and the stretch that is then the best."""
    filled = steps
    for span in spans:
        filled = fill(scope, filled, span, longest_hole, fit)
    return filled, stretch if len(filled) == len(steps) else best_stretch(filled, fit, scope.rival)


def _best_of(steps: Sequence[Step]) -> Step | None:
    is_enough = steps and steps[-1].time - steps[0].time >= _LEFT_OVER
    return max(steps, key=lambda step: step.likeness) if is_enough else None
