"""Spends a reference's budget of postings where the picture changes, on the points that last."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from framefuse.arrays import Flags, Floats, kernel
from framefuse.clues import Features
from framefuse.stages import FeatureExtractor
from framefuse.video.picture import Picture, is_blank, resize, size_for
from framefuse.video.shots import Shots

_SAMPLE_SECONDS = 0.24
_ALIKE = 0.92  # Cosine of two descriptors of one point.
_NEARBY, _IN_PLACE = 0.25, 0.012  # Shares of the picture.
_OVERLAY_SHARE = 0.45  # If more stays put across a cut, that is the scene itself.
_SAVED_SECONDS = 20.0  # Of unspent budget.
_FEWEST_POINTS = 4
_HELD_SAMPLES = 40


@dataclass(frozen=True)
class Sample:
    """A frame's features, with positions and sizes as a `Keyframe` has them."""

    time: float
    shot: int
    aspect: float
    features: Features

    def only(self, chosen: np.ndarray) -> Sample:
        old = self.features
        new = Features(old.points[chosen], old.strengths[chosen], old.descriptors[chosen])
        return Sample(self.time, self.shot, self.aspect, new)

    def found_in(self, other: Sample, radius: float) -> Flags:
        return self.likeness_in(other, radius) > _ALIKE

    def likeness_in(self, other: Sample, radius: float) -> Floats:
        mine, theirs = self.features, other.features
        return _best_likeness(mine.points, mine.descriptors, theirs.points, theirs.descriptors, radius)


def samples(pictures: Iterable[Picture], features: FeatureExtractor, area: int, count: int) -> Iterator[Sample]:
    """Several a second and one at each cut, without the points of overlays."""
    shots = Shots()
    last: Sample | None = None
    overlay: Sample | None = None
    held: list[Sample] = []  # An overlay shows itself only at the next cut.
    for picture in pictures:
        shot = shots.push(picture)
        if last and shot == last.shot and picture.time < last.time + _SAMPLE_SECONDS - 1e-3:
            continue
        width, height = size_for(1 if is_blank(picture.pixels) else area, picture.aspect)
        found = features.extract(resize(picture.pixels, width, height), count)
        found.points[:] /= (width, height, area**0.5)
        sample = Sample(picture.time, shot, picture.aspect, found)
        if last and shot != last.shot and len(found.points):
            stays = sample.found_in(last, _IN_PLACE)
            if stays.mean() < _OVERLAY_SHARE:
                overlay = sample.only(stays)
                held = [_without(each, overlay) for each in held]
        last = sample
        held.append(_without(sample, overlay))
        if len(held) > _HELD_SAMPLES:
            yield held.pop(0)
    yield from held


def _without(sample: Sample, overlay: Sample | None) -> Sample:
    return sample.only(~sample.found_in(overlay, _IN_PLACE)) if overlay else sample


def choose(all_samples: Iterable[Sample], count: int, per_second: float, longest_gap: float) -> Iterator[Sample]:
    """The keyframes among the samples, each with at most `count` points."""
    last: Sample | None = None
    budget, clock = 3.0 * count, 0.0
    for before, sample, after in _with_neighbours(all_samples):
        budget = min(budget + (sample.time - clock) * per_second, _SAVED_SECONDS * per_second)
        clock = sample.time
        if len(sample.features.points) < _FEWEST_POINTS:
            continue
        if last and sample.shot == last.shot:
            # The less of the last keyframe remains, and the more is saved up, the sooner the next.
            remains = last.found_in(sample, _NEARBY).mean()
            thrift = 1.5 - budget / (_SAVED_SECONDS * per_second)
            if sample.time - last.time < min(longest_gap, thrift * 0.45 / max(1 - remains, 0.05) ** 1.5):
                continue
        if budget < count / 2:
            continue
        neighbours = [each for each in (before, after) if each and each.shot == sample.shot]
        last = _lasting(sample, neighbours, min(count, int(budget)))
        budget -= len(last.features.points)
        yield last


def _with_neighbours(items: Iterable[Sample]) -> Iterator[tuple[Sample | None, Sample, Sample | None]]:
    before = current = None
    for after in chain(items, [None]):
        if current:
            yield before, current, after
        before, current = current, after


def _lasting(sample: Sample, neighbours: list[Sample], count: int) -> Sample:
    """The strong points that the frames around show too: a query seldom has this very frame."""
    merit = np.log(sample.features.strengths)
    for neighbour in neighbours:
        merit += 12 * sample.likeness_in(neighbour, _NEARBY).clip(0.85, 0.97)
    return sample.only(np.argsort(-merit)[:count])


@kernel
def _best_likeness(
    points: Floats, descriptors: Floats, others: Floats, other_descriptors: Floats, radius: float
) -> Floats:
    best = np.zeros(len(points), np.float32)
    for i in range(len(points)):
        for j in range(len(others)):
            apart = max(abs(points[i, 0] - others[j, 0]), abs(points[i, 1] - others[j, 1]))
            if apart < radius and 0.6 < points[i, 2] / others[j, 2] < 1.6:
                cosine = np.float32(0)
                for k in range(descriptors.shape[1]):
                    cosine += descriptors[i, k] * other_descriptors[j, k]
                best[i] = max(best[i], cosine)
    return best
