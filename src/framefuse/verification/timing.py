"""Places steps in the reference's time: the straight line along which the pictures agree best."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from framefuse.arrays import Doubles, Floats, Integers, kernel
from framefuse.verification.laying import Laid, Step

SLOWEST, FASTEST = 0.4, 3.4
"""The speeds that are searched. A best fit at either bound is no fit."""

_GRAIN = 0.01  # Seconds.
_SPEEDS = np.exp(np.arange(np.log(SLOWEST), np.log(FASTEST), 0.05))
_MARGIN, _WIDENING = 1.0, 4.0  # Seconds of the reference.
_HELD, _EARLY = 0.24, 0.16  # Seconds by which a frame may lag behind its line, or lead it.
_STRAYING = 0.3  # Likeness that a frame must gain for each second by which it is off its line.
_ONE = np.ones(1)


@dataclass(frozen=True)
class Line:
    query_time: float
    reference_time: float
    speed: float

    def at(self, time: float) -> float:
        return self.reference_time + (time - self.query_time) * self.speed

    def shifted(self, seconds: float) -> Line:
        return replace(self, reference_time=self.reference_time + seconds)

    def due(self, laid: Laid) -> Step:
        """Beside the frame on the line. Outside the reference there is no likeness."""
        thumbnails, time = laid.layer.thumbnails, self.at(laid.layer.time)
        step = laid.against(thumbnails.frame_at(time))
        return step if _is_within(time, thumbnails.seconds) else Step(laid, step.frame, 0.0)

    def near(self, laid: Laid) -> Step:
        """As `due`, but a copy at a lower frame rate holds its frames."""
        thumbnails, time = laid.layer.thumbnails, self.at(laid.layer.time)
        if not _is_within(time, thumbnails.seconds):
            return Step(laid, thumbnails.frame_at(time), 0.0)
        first, last = thumbnails.frame_at(time - _HELD * self.speed), thumbnails.frame_at(time + _EARLY * self.speed)
        astray = abs(thumbnails.times[first : last + 1] - thumbnails.times[thumbnails.frame_at(time)])
        return laid.best(first, last, _STRAYING / self.speed * astray)


def _is_within(time: float, seconds: float) -> bool:
    """A line may be a frame out."""
    return -0.05 < time < seconds + 0.01


class Grid:
    """The likeness of some steps to every frame around them.

    In a scene that hardly changes, it takes in up to `reach` seconds to either side.
    """

    def __init__(self, rows: Sequence[Step], reach: float, margin: float = _MARGIN) -> None:
        thumbnails = rows[0].laid.layer.thumbnails
        middle = rows[len(rows) // 2]
        self._time, self._anchor = middle.time, float(thumbnails.times[middle.frame])
        self._offsets = np.array([row.time - middle.time for row in rows])
        self._tracked = thumbnails.times[[row.frame for row in rows]]
        start = _widened(rows[0], float(self._tracked.min()) - margin, -reach)
        end = _widened(rows[-1], float(self._tracked.max()) + margin, reach)
        first, last = thumbnails.frame_at(start), thumbnails.frame_at(end)
        alike = np.array([row.laid.likeness(first, last) for row in rows])
        self.ceiling = float(alike.max(axis=1).mean())
        """The mean likeness if each step may take any frame."""
        # A frame that is like all of the query, such as a cleanly coded one, says little about the time.
        self._alike = alike - 0.5 * alike.mean(axis=0)
        self._start = start = float(thumbnails.times[first])
        end = max(min(end, thumbnails.seconds), start + _GRAIN)
        self._columns = thumbnails.frames_at(np.arange(start, end, _GRAIN)).clip(first, last) - first
        self._times = np.union1d(thumbnails.times[first : last + 1], np.arange(start, end, 0.04).round(3))

    def takes_in(self, line: Line) -> bool:
        first, last = (line.at(self._time + offset) for offset in self._offsets[[0, -1]])
        return bool(self._times[0] <= first and last <= self._times[-1])

    def best_lines(self) -> list[Line]:
        """The best at the plain speed and, if there is a better at another, that one."""
        plain_total, plain = self._best_of(self._times, _ONE)
        if len(self._offsets) < 3:
            return [plain]
        spread = self._offsets - self._offsets.mean()
        slope = float(spread @ self._tracked / (spread @ spread))
        tracked = Line(self._time + float(self._offsets.mean()), float(self._tracked.mean()), slope)
        guesses = (self._best_of(self._times[::2], _SPEEDS)[1], tracked, plain)
        free_total, free = max(map(self._refined, guesses), key=lambda each: each[0])
        # Two free numbers always fit a little better than one, so another speed has to earn its place.
        signal = free_total - float(self._alike.mean())
        noise = 0.003 + 0.01 / max(self._offsets[-1] - self._offsets[0], 0.5)
        return [plain, free] if free_total - plain_total > 0.02 * signal + noise else [plain]

    def _refined(self, line: Line) -> tuple[float, Line]:
        spread = max(0.03 * abs(line.speed), 0.1 / max(self._offsets[-1] - self._offsets[0], 0.2))
        speeds = (line.speed + np.arange(-10, 11) * spread / 10).clip(SLOWEST, FASTEST)
        return self._best_of(line.at(self._time) + np.arange(-6, 7) * 0.02, speeds)

    def _best_of(self, times: Doubles, speeds: Doubles) -> tuple[float, Line]:
        totals = _totals(self._alike, self._columns, self._offsets / _GRAIN, (times - self._start) / _GRAIN, speeds)
        totals -= 1e-5 * abs(times - self._anchor)  # Among equals, stay with the track.
        speed, time = divmod(int(totals.argmax()), len(times))
        return float(totals[speed, time]), Line(self._time, float(times[time]), float(speeds[speed]))


def _widened(step: Step, time: float, reach: float) -> float:
    """Moves `time` on, by `reach` at most, while the reference there is still the step's scene."""
    thumbnails = step.laid.layer.thumbnails
    limit = min(max(time + reach, 0), thumbnails.seconds) if reach else time
    while (limit - time) * reach > 0 and step.laid.against(thumbnails.frame_at(time)).likeness > 0.7 * step.likeness:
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
                    totals[s, t] += alike[row, columns[max(grain - 2, 0)]]
    return totals / len(offsets)
