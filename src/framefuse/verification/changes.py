"""Compares what changes from one step to a later one, in the query and in the reference."""

from collections.abc import Sequence

import numpy as np

from framefuse.arrays import Doubles, Flags, Floats, Integers, kernel
from framefuse.verification.laying import Step

_LAG = 0.25  # Seconds over which a change is measured.
STIRRING = 0.09
"""Mean square of a change that is more than coding noise."""


def details(steps: Sequence[Step]) -> tuple[Floats, Floats, Floats]:
    """The query's, the reference's, and the masks."""
    return (
        np.array([step.laid.detail for step in steps]),
        np.array([step.target for step in steps]),
        np.array([step.laid.mask for step in steps]),
    )


def lasting_motion(steps: Sequence[Step]) -> float:
    """Correlation of what changes, apart from the largest change. At a cut, even a logo's surroundings change alike."""
    times = np.array([step.time for step in steps])
    changes = _changes(*details(steps), _earlier(times))
    is_apart = abs(times - times[changes[:, 2].argmax()]) > _LAG
    together, query_change, reference_change = changes[is_apart].sum(axis=0).tolist()
    return float(together / (query_change * reference_change + 1e-6) ** 0.5)


def _earlier(times: Doubles) -> Integers:
    """For each step, the one from which its change is measured."""
    return np.maximum(times.searchsorted(times - _LAG, "right") - 1, 0)


def moves_otherwise(steps: Sequence[Step], times: Doubles, is_alike: Flags) -> Flags:
    """The steps at which the reference moves and the query does not follow, as it does elsewhere."""
    earlier = _earlier(times)
    together, query_change, reference_change = _changes(*details(steps), earlier).T
    is_telling = (reference_change > STIRRING / 2) & is_alike & is_alike[earlier]
    motion = together / np.sqrt(query_change * reference_change + 1e-6)
    usual = np.sort(motion[is_telling])[is_telling.sum() * 3 // 4] if is_telling.any() else 0.0
    if usual < 0.5:
        return np.zeros(len(steps), bool)
    # A change lies between two frames. Each frame answers for the one behind it and the one ahead.
    votes = np.where(is_telling, motion - 0.3 * usual, 0)
    otherwise: Flags = votes + np.bincount(earlier, votes, len(votes)) < 0
    return otherwise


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
