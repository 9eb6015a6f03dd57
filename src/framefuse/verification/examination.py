"""Takes one seed through tracking, fitting and judgement."""

from collections.abc import Sequence
from dataclasses import dataclass

from framefuse.verification.alignment import mean_likeness
from framefuse.verification.fitting import Fit, fits
from framefuse.verification.judgement import Finding, best_stretch, judge
from framefuse.verification.laying import Step
from framefuse.verification.timing import Line
from framefuse.verification.tracking import Scope, fill, follow

_SHORT = 2.0  # Seconds. A shorter track has too few looks to go by.
_SHORTEST = 0.15
_WEAKEST = 0.29  # Mean likeness.
_LEFT_OVER = 0.5  # Seconds.


@dataclass(frozen=True)
class Examined:
    finding: Finding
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
    if alike and alike[-1].time - alike[0].time < _SHORT:
        alike = agreeing(fill(scope, track, alike[0].time, alike[-1].time))
    if not alike or alike[-1].time - alike[0].time < _SHORTEST or mean_likeness(alike) < _WEAKEST:
        return None
    # Where another piece already holds, the track may have passed onto that one's line.
    unclaimed = [step for step in alike if not scope.rival(step.time)]
    is_apart = not scope.rival(seed.time) and len(unclaimed) > 2 and unclaimed[-1].time - unclaimed[0].time > 0.7
    examined = None
    for fit in fits(unclaimed if is_apart else alike, reach, expected):
        examined = _along(scope, fit, alike) or examined
        if examined and (examined.finding.is_copy or (expected and examined.finding.is_consistent)):
            break
    return examined


def _along(scope: Scope, fit: Fit, alike: Sequence[Step]) -> Examined | None:
    if not fit.has_likely_speed:
        return None
    steps = follow(scope, max(fit.rows, key=lambda row: row.likeness), fit)
    if (rough := best_stretch(steps, fit, scope.rival)) is None:
        return None
    for start, end in _doubtful(steps, rough):
        steps = fill(scope, steps, start, end, fit)
    if (stretch := best_stretch(steps, fit, scope.rival)) is None:
        return None
    kept = steps[stretch]
    is_unfinished = stretch.stop == len(steps) and scope.query.seconds >= scope.end
    before = [step for step in alike if step.time < kept[0].time and not scope.rival(step.time)]
    after = [step for step in alike if step.time > kept[-1].time and not scope.rival(step.time)]
    return Examined(judge(kept, fit), is_unfinished, _best_of(before), _best_of(after))


def _doubtful(steps: Sequence[Step], stretch: slice) -> list[tuple[float, float]]:
    """The spans in which every frame is needed: the two edges, or all of a short stretch."""
    outer_start, outer_end = steps[max(stretch.start - 1, 0)].time, steps[min(stretch.stop, len(steps) - 1)].time
    start, end = steps[stretch.start].time, steps[stretch.stop - 1].time
    return [(outer_start, outer_end)] if end - start < _SHORT else [(outer_start, start), (end, outer_end)]


def _best_of(steps: Sequence[Step]) -> Step | None:
    is_enough = steps and steps[-1].time - steps[0].time >= _LEFT_OVER
    return max(steps, key=lambda step: step.likeness) if is_enough else None
