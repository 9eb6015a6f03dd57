"""The rules that say whether a stretch is a copy.

Likeness alone cannot tell a copy from another moment of the same scene, or from other footage
under the same logo. What *changes* in the reference has to change in the query too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from framefuse.arrays import Doubles, Flags
from framefuse.results import Region
from framefuse.verification.changes import lasting_motion
from framefuse.verification.fitting import Fit
from framefuse.verification.laying import Step
from framefuse.verification.liveliness import liveliness

_STILL = 0.01  # The `stir` of a scene in which nothing happens.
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
        is_close = self.stir >= _STILL and self.closeness > 0.75 and self.motion > 0.8
        return is_close and not self.fit.moves and not self._is_covered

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
        if self._is_covered:
            return self._holds_though_covered()
        if self.stir >= _STILL and self._is_sparse:
            return self._holds_though_sparse()
        if self.fit.moves:
            return self._holds_though_moving()
        if abs(self.fit.line.speed - 1) > 0.08:
            is_close = self._is_long and min(self.closeness, self.motion) > 0.85
            return self.motion > 0.66 and (is_close or self._is_lively(0.25))
        least_motion = 0.45 if self.fit.is_unedited else 0.5 if self._is_long or self.likeness > 0.5 else 0.65
        if self.stir >= _STILL and self.motion > least_motion:
            is_ample = (self.texture > 0.3 and self.middle > 0.15) or (self.middle > 0.2 and self.closeness > 0.75)
            return is_ample or lasting_motion(self.steps) > 0.15
        # Scraps of a still picture agree by chance, and would add up to a copy.
        is_lasting = self.steps[-1].time - self.steps[0].time > 0.6
        return is_lasting and self._is_calm and self.closeness > 0.75 and self.middle > 0.2 and self.texture > 0.1

    def _holds_though_covered(self) -> bool:
        if self.fit.line.speed != 1 or self.fit.moves or not self._is_long or self.stir < 3 * _STILL:
            return False
        return self.motion > 0.66 and lasting_motion(self.steps) > 0.5 and self._is_lively(0.25)

    def _holds_though_sparse(self) -> bool:
        """Such as a bird in the sky: the empty rest must be seen to agree too, and the little must keep moving."""
        if self.fit.line.speed != 1 or self.fit.moves or self.steps[0].laid.share < 0.25 or self.closeness < 0.7:
            return False
        least_motion = 0.66 if self.fit.is_unedited and self.middle > 0.05 else 0.83
        return self.motion > least_motion and lasting_motion(self.steps) > 0.3

    def _holds_though_moving(self) -> bool:
        is_plain = self.fit.line.speed == 1 and self._is_long and self.likeness > 0.7 and is_nested(self.steps)
        if self.stir < _STILL:
            return is_plain and self.likeness > 0.8 and self.middle > 0.15
        if abs(self.fit.line.speed - 1) > 0.08 and min(self.closeness, self.motion) < 0.75:
            return False  # With both freedoms, one pan over a horizon fits another.
        is_enough = self.likeness > 0.7 or (self._is_long and self.texture > 0.25)
        return is_enough and self.motion > 0.66 and ((is_plain and self.motion > 0.8) or self._is_lively(0.35))

    @property
    def _is_covered(self) -> bool:
        return self.steps[0].laid.layer.thumbnails.is_partial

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

    def _is_lively(self, least: float) -> bool:
        happening, answer = liveliness(self.steps, self.fit.line)
        return answer > least * self.likeness * max(happening, 0.05)


def is_nested(steps: Sequence[Step]) -> bool:
    """One picture lies within the other, as after an edit. Two moments of a pan only overlap, as two banners do."""
    placements = [step.placement for step in steps]
    inside = (np.mean([_share_within(turn(each)) for each in placements]) for turn in (np.array, np.linalg.pinv))
    return bool(max(inside) > 0.93)


def _share_within(placement: Doubles) -> float:
    """Of the one picture, that the map puts within the other."""
    x, y, w = placement @ _SAMPLES
    return float(((np.minimum(x, y) >= 0) & (np.maximum(x, y) <= w)).mean())
