"""Finds the stretch of a track that may be a copy, and measures how well it agrees."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from framefuse.arrays import Doubles, Floats
from framefuse.results import Region
from framefuse.verification.changes import STIRRING, details, moves_otherwise
from framefuse.verification.finding import Finding, is_nested
from framefuse.verification.fitting import Fit
from framefuse.verification.laying import Step

_BLANK_GAIN = 0.01
_FEWEST_PIXELS = 10


def best_stretch(steps: Sequence[Step], fit: Fit, rival: Callable[[float], float]) -> slice | None:
    """The run of steps that speaks most for a copy. Blank frames lengthen it, and never make one."""
    times = np.array([step.time for step in steps])
    alike = np.array([step.likeness for step in steps])
    floor = np.maximum([step.chance for step in steps], 0.35 * fit.likeness)
    gains = ((alike - floor) / floor).clip(-1, 1)
    gains[moves_otherwise(steps, times, gains > 0) & (alike < 0.95 * fit.likeness)] = -1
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
    queried, known, masks = details(steps)
    sums = _pixel_sums(queried, known, masks, weights).reshape(6, thumbnails.height, thumbnails.width)
    common, query_energy, reference_energy = (cv2.blur(each, (5, 5)) for each in sums[:3])
    uncovered = common > 0.5 * likeness * np.sqrt((query_energy + 0.03) * (reference_energy + 0.03))
    query_change, reference_change = (cv2.blur(each, (3, 3)) for each in sums[4:])
    stirs = (reference_change > STIRRING) & (uncovered | (query_change > 0.2 * reference_change))
    telling = stirs & uncovered if (stirs & uncovered).sum() >= max(_FEWEST_PIXELS, 0.2 * stirs.sum()) else stirs
    together, in_query, in_reference = sums[3:, telling].sum(axis=1).tolist()
    shared = uncovered & (reference_energy > 0.15)
    middle = thumbnails.middle
    seen = (masks.max(axis=0).reshape(shared.shape)[middle]).sum()
    if seen > 0.25 * shared[middle].size:
        in_middle = float(shared[middle].sum() / seen)
    else:  # An enlarged corner has a middle of its own. An edge that merely meets the query's has none.
        in_middle = float(shared.mean()) * 0.8 if is_nested(steps) else 0.0
    return Finding(
        likeness,
        float(common[uncovered].sum() / (query_energy[uncovered].sum() * reference_energy[uncovered].sum() + 1) ** 0.5),
        together / ((in_query * in_reference) ** 0.5 + 1e-3),
        float(stirs.mean()),
        float(shared.mean()),
        in_middle,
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


def _pixel_sums(queried: Floats, known: Floats, masks: Floats, weights: Floats) -> Floats:
    """For each pixel over time: the mean product and the two mean squares, then the same about the means."""
    counts = masks * weights[:, None]
    pairs = ((queried, known), (queried, queried), (known, known))
    raw = np.array([np.einsum("ij,ij,ij->j", counts, a, b) for a, b in pairs])
    query_sum, reference_sum = np.einsum("ij,ij->j", counts, queried), np.einsum("ij,ij->j", counts, known)
    still = np.array([query_sum * reference_sum, query_sum**2, reference_sum**2]) / (counts.sum(axis=0) + 1e-6)
    return np.concatenate([raw, raw[:1] - still[:1], np.maximum(raw[1:] - still[1:], 0)])
