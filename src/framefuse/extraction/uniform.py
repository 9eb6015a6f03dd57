"""Wei et al.'s keyframes (section III-A): three a second in each shot of a reference, and no shots in a query."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from framefuse.clues import Description, Keyframe
from framefuse.extraction.views import View
from framefuse.stages import Examiner, FeatureExtractor, Vocabulary
from framefuse.video.picture import Picture
from framefuse.video.shots import Shots


@dataclass(frozen=True)
class UniformExtractor:
    keyframe_seconds: float = 1 / 3
    look_seconds: float = 0.3
    """A look waits for a frame that others depend on, so this gives about three a second."""
    area: int = 320 * 180
    points: int = 2000
    """At most."""

    def describe(self, pictures: Iterable[Picture], features: FeatureExtractor, vocabulary: Vocabulary) -> Description:
        shots, examine = Shots(), self.examiner(features, vocabulary)
        keyframes, aspect, last_shot, due = [], 1.0, -1, 0.0
        for picture in pictures:
            shot, aspect = shots.push(picture), picture.aspect
            if shot != last_shot or picture.time > due + self.keyframe_seconds:
                last_shot, due = shot, picture.time
            if picture.time >= due - 1e-3:
                due += self.keyframe_seconds
                (seen,) = examine(picture, False)
                if len(seen.points):
                    points = seen.points * np.array([*seen.to_picture.diagonal()[:2], 1], np.float32)
                    keyframes.append(Keyframe(picture.time, shot, points, seen.words))
        return Description(aspect, keyframes)

    def examiner(self, features: FeatureExtractor, vocabulary: Vocabulary) -> Examiner:
        return lambda picture, _: [View(self.area, self.points).evidence(picture, features, vocabulary, 1)]
