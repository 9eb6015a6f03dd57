"""The extractor of the `default` preset."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import cycle

from framefuse.clues import Description, Evidence, Keyframe
from framefuse.extraction import keyframes
from framefuse.extraction.views import Still, View
from framefuse.stages import Examiner, FeatureExtractor, Vocabulary
from framefuse.video.picture import Picture, is_blank

_QUARTER_OCTAVE = 2**-0.5  # In area. It puts a view's scales halfway between those of the others.
_FEWER_CLOSE_LOOKS = 4
_NO_VIEW = View(1, 0)
_SKEWS = ((1.0, 18.0), (1.6, 0.0), (1.0, -18.0), (1 / 1.6, 0.0), (2.8, 0.0), (1.0, 36.0), (1 / 2.8, 0.0), (1.0, -36.0))


@dataclass(frozen=True)
class KeyframeExtractor:
    reference_area: int = 192 * 108
    """Pixels of a reference's picture. Coarse points are the ones that outlive edits."""
    reference_points: int = 110
    """For each keyframe."""
    postings_per_second: float = 92.0
    """The most that a reference may put into the index, on average."""
    longest_keyframe_gap: float = 2.5
    look_seconds: float = 0.3
    """Between two looks at a query."""
    takes_turns: bool = True
    """If not, every look is a wide one: none is close, and none is skewed."""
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
        chosen = keyframes.choose(samples, self.reference_points, self.postings_per_second, self.longest_keyframe_gap)
        aspect, frames = 1.0, []
        for sample in chosen:
            aspect = sample.aspect
            words = vocabulary.quantise(sample.features.descriptors, 1)
            frames.append(Keyframe(sample.time, sample.shot, sample.features.points, words))
        return Description(aspect, frames)

    def examiner(self, features: FeatureExtractor, vocabulary: Vocabulary) -> Examiner:
        close_views = cycle(View(self.close_area * share, self.close_points) for share in (1, _QUARTER_OCTAVE))
        wide_views = cycle(View(self.wide_area * share, self.wide_points) for share in (1, _QUARTER_OCTAVE))
        skewed_views = cycle(View(self.wide_area, self.wide_points, *skew) for skew in _SKEWS)
        last_close, last_seen, last_look = -math.inf, -math.inf, math.inf
        still = Still(lambda view, picture: view.evidence(picture, features, vocabulary, self.words_each))

        def examine(picture: Picture, is_explained: bool) -> list[Evidence]:
            nonlocal last_close, last_seen, last_look
            # No inset was added to what is explained, though that reference may have one of its own.
            pause = self.close_look_seconds * (_FEWER_CLOSE_LOOKS if is_explained else 1)
            if is_explained and picture.time < last_seen + 2 * self.look_seconds:
                views = []
            elif is_blank(picture.pixels):
                views = [_NO_VIEW]
            elif self.takes_turns and picture.time >= last_close + pause:
                last_close = picture.time
                views = [next(close_views), next(skewed_views)]
                if picture.time > last_look + 2 * self.look_seconds:  # It may be the only look at a short copy.
                    views.append(next(wide_views))
            else:
                views = [next(wide_views)]
            last_look, last_seen = picture.time, picture.time if views else last_seen
            return still.evidence(picture, views)

        return examine
