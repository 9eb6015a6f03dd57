"""The extractor of the `default` preset."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import cycle

from framefuse.arrays import Floats
from framefuse.extraction import keyframes
from framefuse.extraction.views import View
from framefuse.stages import Description, Evidence, FeatureExtractor, Footage, Keyframe, Vocabulary
from framefuse.video.picture import Picture, is_blank

_QUARTER_OCTAVE = 2**-0.5  # In area. It puts a view's scales halfway between those of the others.
_NO_VIEW = View(1, 0)
_SKEWS = ((1.0, 18.0), (1.6, 0.0), (1.0, -18.0), (1 / 1.6, 0.0), (2.8, 0.0), (1.0, 36.0), (1 / 2.8, 0.0), (1.0, -36.0))


@dataclass(frozen=True)
class KeyframeExtractor:
    reference_area: int = 192 * 108
    """Pixels of a reference's picture. Coarse points are the ones that outlive edits."""
    reference_points: int = 110
    """For each keyframe."""
    reference_rarity: float = 0.5
    """Merit of a point for each bit of its word's rarity. Common words make long lists, which a large catalog skips."""
    postings_per_second: float = 92.0
    """The most that a reference may put into the index, on average."""
    longest_keyframe_gap: float = 2.5
    look_seconds: float = 0.3
    """Between two looks at a query."""
    close_look_seconds: float = 0.7
    """Between two looks that are close enough for a small inset."""
    close_area: int = 576 * 324
    close_points: int = 800
    wide_area: int = 256 * 144
    wide_points: int = 550
    words_each: int = 2
    """The nearest words under which a query's point is looked up."""

    def describe(self, pictures: Iterable[Picture], features: FeatureExtractor, vocabulary: Vocabulary) -> Description:
        samples = keyframes.samples(pictures, features, self.reference_area, 2 * self.reference_points)

        def worth(descriptors: Floats) -> Floats:
            return self.reference_rarity * vocabulary.rarity(vocabulary.quantise(descriptors, 1))

        budget = (self.reference_points, self.postings_per_second, self.longest_keyframe_gap)
        chosen = keyframes.choose(samples, *budget, worth)
        aspect, frames = 1.0, []
        for sample in chosen:
            aspect = sample.aspect
            words = vocabulary.quantise(sample.features.descriptors, 1)
            frames.append(Keyframe(sample.time, sample.shot, sample.features.points, words))
        return Description(aspect, frames)

    def examine(self, query: Footage, features: FeatureExtractor, vocabulary: Vocabulary) -> Iterator[list[Evidence]]:
        close_views = cycle(View(self.close_area * share, self.close_points) for share in (1, _QUARTER_OCTAVE))
        wide_views = cycle(View(self.wide_area * share, self.wide_points) for share in (1, _QUARTER_OCTAVE))
        skewed_views = cycle(View(self.wide_area, self.wide_points, *skew) for skew in _SKEWS)
        last_close, last_look = -math.inf, math.inf
        for picture in query.looks(self.look_seconds):
            if is_blank(picture.pixels):
                views = [_NO_VIEW]
            elif picture.time >= last_close + self.close_look_seconds:
                last_close = picture.time
                views = [next(close_views), next(skewed_views)]
                if picture.time > last_look + 2 * self.look_seconds:  # It may be the only look at a short copy.
                    views.append(next(wide_views))
            else:
                views = [next(wide_views)]
            last_look = picture.time
            yield [self._evidence(picture, view, features, vocabulary) for view in views]

    def _evidence(self, picture: Picture, view: View, features: FeatureExtractor, vocabulary: Vocabulary) -> Evidence:
        pixels, to_picture = view.of(picture)
        found = features.extract(pixels, view.count)
        unit = pixels.size**0.5
        to_picture[:, :2] *= unit
        words = vocabulary.quantise(found.descriptors, self.words_each)
        return Evidence(picture.time, found.points / unit, words, to_picture)
