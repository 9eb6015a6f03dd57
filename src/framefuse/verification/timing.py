"""Places a track in the reference's time: the straight line along which the pictures agree best."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from framefuse.arrays import Doubles, Floats, Integers, kernel
from framefuse.verification.thumbnails import Thumbnails
from framefuse.verification.tracking import FASTEST, SLOWEST, Step

_MOST_ROWS = 40
_GRAIN = 0.01  # Seconds.
_SPEEDS = np.exp(np.arange(np.log(SLOWEST), np.log(FASTEST), 0.05))
_MARGIN, _WIDENING = 1.0, 4.0  # Seconds of the reference.
_ONE = np.ones(1)


@dataclass(frozen=True)
class Line:
    query_time: float
    reference_time: float
    speed: float

    def at(self, time: float) -> float:
        return self.reference_time + (time - self.query_time) * self.speed


def place(steps: Sequence[Step], thumbnails: Thumbnails, reach: float) -> Line:
    """In a scene that hardly changes, it looks up to `reach` seconds to either side of the track."""
    rows = [steps[n] for n in np.unique(np.linspace(0, len(steps) - 1, _MOST_ROWS).round().astype(int))]
    middle = rows[len(rows) // 2]
    offsets = np.array([row.laid.time - middle.laid.time for row in rows])
    tracked = thumbnails.times[[row.frame for row in rows]]
    anchor = float(thumbnails.times[middle.frame])
    start = _widened(rows[0], thumbnails, tracked.min() - _MARGIN, -reach)
    end = _widened(rows[-1], thumbnails, tracked.max() + _MARGIN, reach)
    first, last = thumbnails.frame_at(start), thumbnails.frame_at(end)
    alike = np.array([thumbnails.likeness(row.laid.detail, row.laid.mask, first, last) for row in rows])
    # A frame that is like all of the query, such as a cleanly coded one, says little about the time.
    alike -= 0.5 * alike.mean(axis=0)
    start, end = float(thumbnails.times[first]), min(end, thumbnails.seconds)
    columns = thumbnails.frames_at(np.arange(start, max(end, start + _GRAIN), _GRAIN)).clip(first, last) - first

    def best_of(times: Doubles, speeds: Doubles) -> tuple[float, Line]:
        totals = _totals(alike, columns, offsets / _GRAIN, (times - start) / _GRAIN, speeds)
        totals -= 1e-5 * abs(times - anchor)  # Among equals, stay with the track.
        speed, time = np.unravel_index(totals.argmax(), totals.shape)
        return float(totals[speed, time]), Line(middle.laid.time, float(times[time]), float(speeds[speed]))

    def refined(line: Line) -> tuple[float, Line]:
        spread = max(0.03 * line.speed, 0.1 / max(np.ptp(offsets), 0.2))
        speeds = (line.speed + np.linspace(-spread, spread, 21)).clip(SLOWEST, FASTEST)
        return best_of(line.reference_time + np.arange(-6, 7) * 0.02, speeds)

    times = np.union1d(thumbnails.times[first : last + 1], np.arange(start, end, 0.04).round(3))
    plain_total, plain = best_of(times, _ONE)
    if len(rows) < 3:
        return plain
    slope, intercept = np.polyfit(offsets, tracked, 1)
    guesses = (best_of(times[::2], _SPEEDS)[1], Line(middle.laid.time, intercept, slope))
    free_total, free = max(map(refined, guesses), key=lambda each: each[0])
    # Two free numbers always fit a little better than one, so another speed has to earn its place.
    signal = free_total - float(alike.mean())
    return free if free_total - plain_total > 0.04 * signal + 5e-4 else plain


def _widened(step: Step, thumbnails: Thumbnails, time: float, reach: float) -> float:
    """Moves `time` on, by `reach` at most, while the reference there is still the step's scene."""
    limit = min(max(time + reach, 0), thumbnails.seconds)
    while (limit - time) * reach > 0:
        frame = thumbnails.frame_at(time)
        if thumbnails.likeness(step.laid.detail, step.laid.mask, frame, frame)[0] < 0.7 * step.likeness:
            break
        time += np.sign(reach) * _WIDENING
    return time


@kernel
def _totals(alike: Floats, columns: Integers, offsets: Doubles, times: Doubles, speeds: Doubles) -> Doubles:
    """The mean likeness along each line. Times are in grains; outside the reference there is none."""
    totals = np.zeros((len(speeds), len(times)))
    for s in range(len(speeds)):
        for row in range(len(offsets)):
            shift = offsets[row] * speeds[s] + 2.5
            for t in range(len(times)):
                grain = int(times[t] + shift)
                if 0 < grain < len(columns) + 2:
                    totals[s, t] += alike[row, columns[max(grain - 2, 0)]] / len(offsets)
    return totals
