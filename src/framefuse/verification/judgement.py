"""Decides where along its line a track is a copy, if anywhere.

Likeness alone cannot tell a copy from another moment of the same scene, or from other footage
under the same logo. What *changes* in the reference has to change in the query too.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from framefuse.arrays import Doubles, Flags, Floats, Integers, kernel
from framefuse.results import Region
from framefuse.verification.fitting import Fit
from framefuse.verification.laying import Step
from framefuse.verification.liveliness import liveliness

_LAG = 0.25  # Seconds over which a change is measured.
_STIRRING = 0.09  # Mean square of a change that is more than coding noise.
_STILL = 0.01  # The `stir` of a scene in which nothing happens.
_BLANK_GAIN = 0.01
_FEWEST_PIXELS = 10
_SAMPLES = np.array([(x, y, 1) for x in np.linspace(0.05, 0.95, 10) for y in np.linspace(0.05, 0.95, 10)]).T


@dataclass(frozen=True)
class Finding:
    """How well a stretch agrees with the reference."""

    likeness: float
    closeness: float
    """The same, without what an overlay covers."""
    motion: float
    """Correlation of what changes in the two."""
    stir: float
    """Share of the thumbnail in which the reference changes, and no still overlay hides that."""
    texture: float
    """Share of the thumbnail in which both show the same detail."""
    middle: float
    """The same for the middle of the picture, where channels put no logo and no banner."""
    region: Region
    """The part of the reference's picture that shows."""
    explained: Flags
    """The pixels of the thumbnail at which the query shows nothing but the reference."""
    steps: Sequence[Step]
    fit: Fit

    @property
    def is_certain(self) -> bool:
        return not self.fit.moves and self.stir >= _STILL and self.closeness > 0.75 and self.motion > 0.8

    @property
    def is_timed(self) -> bool:
        """What moves in it has fixed its time."""
        return self.stir >= _STILL and self.motion > 0.6

    @property
    def is_consistent(self) -> bool:
        """Enough to carry on a copy that has been proved."""
        return self._is_calm or self.motion > 0.4

    @cached_property
    def is_copy(self) -> bool:
        """Each freedom that the fit took, a placement that moves or another speed, asks for more proof."""
        if self.likeness < (0.25 if self.motion > 0.65 else 0.3):
            return False
        if self.stir >= _STILL and self._is_sparse:
            return self._holds_though_sparse()
        if self.fit.moves:
            return self._holds_though_moving()
        if abs(self.fit.line.speed - 1) > 0.08:
            is_close = self._is_long and min(self.closeness, self.motion) > 0.85
            return self.motion > 0.66 and (is_close or self._is_lively(0.25))
        least_motion = 0.45 if self.fit.is_unedited else 0.5 if self._is_long or self.likeness > 0.5 else 0.65
        if self.stir >= _STILL and self.motion > least_motion:
            is_ample = self.texture > 0.3 or (self.middle > 0.2 and self.closeness > 0.75)
            return is_ample or _lasting_motion(self.steps) > 0.15
        # Scraps of a still picture agree by chance, and would add up to a copy.
        is_lasting = self.steps[-1].time - self.steps[0].time > 0.6
        return is_lasting and self._is_calm and self.closeness > 0.75 and self.middle > 0.2 and self.texture > 0.1

    def _holds_though_sparse(self) -> bool:
        """Such as a bird in the sky: the empty rest must be seen to agree too, and the little must keep moving."""
        if self.fit.line.speed != 1 or self.fit.moves or self.steps[0].laid.share < 0.25 or self.closeness < 0.7:
            return False
        least_motion = 0.66 if self.fit.is_unedited and self.middle > 0.05 else 0.83
        return self.motion > least_motion and _lasting_motion(self.steps) > 0.3

    def _holds_though_moving(self) -> bool:
        is_plain = self.fit.line.speed == 1 and self._is_long and self.likeness > 0.7 and self._is_nested
        if self.stir < _STILL:
            return is_plain and self.likeness > 0.8 and self.middle > 0.15
        if abs(self.fit.line.speed - 1) > 0.08 and min(self.closeness, self.motion) < 0.75:
            return False  # With both freedoms, one pan over a horizon fits another.
        is_enough = self.likeness > 0.7 or (self._is_long and self.texture > 0.25)
        return is_enough and self.motion > 0.66 and ((is_plain and self.motion > 0.8) or self._is_lively(0.35))

    @property
    def _is_long(self) -> bool:
        return self.steps[-1].time - self.steps[0].time > 2

    @property
    def _is_sparse(self) -> bool:
        """A banner or a lone edge could agree this much."""
        return self.middle < 0.05 or self.texture < 0.15

    @property
    def _is_calm(self) -> bool:
        """Nothing moves, or so little that coding noise blurs the comparison."""
        if self.closeness > 0.96:
            return self.stir < 2 * _STILL or self.motion > 0.18
        return self.stir < _STILL or (self.closeness > 0.9 and self.motion > 0.25)

    @property
    def _is_nested(self) -> bool:
        """One picture lies within the other, as after an edit. Two moments of a pan only overlap."""
        placements = [step.placement for step in self.steps]
        inside = (np.mean([_share_within(turn(each)) for each in placements]) for turn in (np.array, np.linalg.pinv))
        return bool(max(inside) > 0.93)

    def _is_lively(self, least: float) -> bool:
        happening, answer = liveliness(self.steps, self.fit.line)
        return answer > least * self.likeness * max(happening, 0.05)


def best_stretch(steps: Sequence[Step], fit: Fit, rival: Callable[[float], float]) -> slice | None:
    """The run of steps that speaks most for a copy. Blank frames lengthen it, and never make one."""
    times = np.array([step.time for step in steps])
    alike = np.array([step.likeness for step in steps])
    floor = np.maximum([step.chance for step in steps], 0.35 * fit.likeness)
    gains = ((alike - floor) / floor).clip(-1, 1)
    gains[_moves_otherwise(steps, times, gains > 0) & (alike < 0.95 * fit.likeness)] = -1
    rivals = np.array([rival(time) for time in times])
    gains = np.where(rivals > 0, np.minimum(gains, 10 * (alike - rivals - 0.05 * fit.moves)), gains)
    seconds = steps[0].laid.layer.thumbnails.seconds
    for n in np.flatnonzero(gains < 0).tolist():
        if steps[n].is_blank and 0 <= fit.line.at(times[n]) < seconds:
            gains[n] = _BLANK_GAIN
    first, stop = _best_run(gains * np.minimum(_spacing(times), 1))
    return slice(first, stop) if (gains[first:stop] > _BLANK_GAIN).any() else None


def judge(stretch: Sequence[Step], fit: Fit) -> Finding:
    steps = [step for step in stretch if step.likeness > step.chance or not step.is_blank]
    thumbnails = steps[0].laid.layer.thumbnails
    times = np.array([step.time for step in steps])
    weights = np.minimum(_spacing(times), 0.8).astype(np.float32)
    weights /= weights.sum()
    likeness = float(weights @ [step.likeness for step in steps])
    queried, known, masks = _details(steps)
    sums = _pixel_sums(queried, known, masks, weights).reshape(6, thumbnails.height, thumbnails.width)
    common, query_energy, reference_energy = (cv2.blur(each, (5, 5)) for each in sums[:3])
    uncovered = common > 0.5 * likeness * np.sqrt((query_energy + 0.03) * (reference_energy + 0.03))
    query_change, reference_change = (cv2.blur(each, (3, 3)) for each in sums[4:])
    stirs = (reference_change > _STIRRING) & (uncovered | (query_change > 0.2 * reference_change))
    telling = stirs & uncovered if (stirs & uncovered).sum() >= max(_FEWEST_PIXELS, 0.2 * stirs.sum()) else stirs
    together, in_query, in_reference = sums[3:, telling].sum(axis=1).tolist()
    shared = uncovered & (reference_energy > 0.15)
    middle = np.s_[
        thumbnails.height // 5 : -thumbnails.height * 3 // 10, thumbnails.width // 7 : -thumbnails.width // 7
    ]
    seen = (masks.max(axis=0).reshape(shared.shape)[middle]).sum()
    return Finding(
        likeness,
        float(common[uncovered].sum() / (query_energy[uncovered].sum() * reference_energy[uncovered].sum() + 1) ** 0.5),
        together / ((in_query * in_reference) ** 0.5 + 1e-3),
        float(stirs.mean()),
        float(shared.mean()),
        float(shared[middle].sum() / seen) if seen > 0.25 * shared[middle].size else float(shared.mean()) * 0.8,
        _shown_region(sums[0], sums[2], likeness),
        uncovered | ((query_energy < 0.1) & (sums[1] > 0)) | (thumbnails.mask.reshape(uncovered.shape) == 0),
        stretch,
        fit,
    )


def _spacing(times: Doubles) -> Doubles:
    """For each step, the seconds from the one before to the one after. Steps lie unevenly."""
    gaps = np.diff(times, prepend=times[0] - 0.04, append=times[-1] + 0.04)
    spacing: Doubles = gaps[:-1] + gaps[1:]
    return spacing


def _share_within(placement: Doubles) -> float:
    """Of the one picture, that the map puts within the other."""
    x, y, w = placement @ _SAMPLES
    return float(((np.minimum(x, y) >= 0) & (np.maximum(x, y) <= w)).mean())


def _details(steps: Sequence[Step]) -> tuple[Floats, Floats, Floats]:
    """The query's, the reference's, and the masks."""
    return (
        np.array([step.laid.detail for step in steps]),
        np.array([step.target for step in steps]),
        np.array([step.laid.mask for step in steps]),
    )


def _lasting_motion(steps: Sequence[Step]) -> float:
    """Correlation of what changes, apart from the largest change. At a cut, even a logo's surroundings change alike."""
    times = np.array([step.time for step in steps])
    changes = _changes(*_details(steps), _earlier(times))
    is_apart = abs(times - times[changes[:, 2].argmax()]) > _LAG
    together, query_change, reference_change = changes[is_apart].sum(axis=0).tolist()
    return float(together / (query_change * reference_change + 1e-6) ** 0.5)


def _earlier(times: Doubles) -> Integers:
    """For each step, the one from which its change is measured."""
    return np.maximum(times.searchsorted(times - _LAG, "right") - 1, 0)


def _moves_otherwise(steps: Sequence[Step], times: Doubles, is_alike: Flags) -> Flags:
    """The steps at which the reference moves and the query does not follow, as it does elsewhere."""
    earlier = _earlier(times)
    together, query_change, reference_change = _changes(*_details(steps), earlier).T
    is_telling = (reference_change > _STIRRING / 2) & is_alike & is_alike[earlier]
    motion = together / np.sqrt(query_change * reference_change + 1e-6)
    usual = np.sort(motion[is_telling])[is_telling.sum() * 3 // 4] if is_telling.any() else 0.0
    if usual < 0.5:
        return np.zeros(len(steps), bool)
    # A change lies between two frames. Each frame answers for the one behind it and the one ahead.
    votes = np.where(is_telling, motion - 0.3 * usual, 0)
    otherwise: Flags = votes + np.bincount(earlier, votes, len(votes)) < 0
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
        bounds.append((first / len(seen), stop / len(seen)) if stop > first else (0, 1))
    (left, right), (top, bottom) = bounds
    return Region(left, top, right, bottom)


@kernel
def _changes(queried: Floats, known: Floats, masks: Floats, earlier: Integers) -> Doubles:
    """For each step, the mean product and the two mean squares of what changed since `earlier`."""
    changes = np.empty((len(queried), 3))
    for n in range(len(queried)):
        before = earlier[n]
        together = query_change = reference_change = count = np.float32(0)
        for k in range(queried.shape[1]):
            seen = masks[n, k] * masks[before, k]
            a, b = seen * (queried[n, k] - queried[before, k]), seen * (known[n, k] - known[before, k])
            together, query_change, reference_change = together + a * b, query_change + a * a, reference_change + b * b
            count += seen
        count += np.float32(1)
        changes[n, 0], changes[n, 1], changes[n, 2] = together / count, query_change / count, reference_change / count
    return changes


def _pixel_sums(queried: Floats, known: Floats, masks: Floats, weights: Floats) -> Floats:
    """For each pixel over time: the mean product and the two mean squares, then the same about the means."""
    counts = masks * weights[:, None]
    pairs = ((queried, known), (queried, queried), (known, known))
    raw = np.array([np.einsum("ij,ij,ij->j", counts, a, b) for a, b in pairs])
    query_sum, reference_sum = np.einsum("ij,ij->j", counts, queried), np.einsum("ij,ij->j", counts, known)
    still = np.array([query_sum * reference_sum, query_sum**2, reference_sum**2]) / (counts.sum(axis=0) + 1e-6)
    return np.concatenate([raw, raw[:1] - still[:1], np.maximum(raw[1:] - still[1:], 0)])
