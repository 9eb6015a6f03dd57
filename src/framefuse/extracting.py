"""Turns video into what a preset's indexes store, and into what they are asked."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from framefuse.arrays import Arrays
from framefuse.clues import Lens, Moment, Trajectories
from framefuse.indexes import FRAMES, LENSES, Indexes
from framefuse.packing import grouped, part_of
from framefuse.presets import Preset
from framefuse.stages import Extractor, FeatureExtractor, Tracker, Verifier
from framefuse.video.picture import Picture
from framefuse.video.reader import Video

_FEWEST_POINTS = 8  # In a picture that shows something.
# Seconds of video that pass through the stages at a time. A remote stage costs mostly by the call.
_STRETCH, _LIVE_STRETCH = 2.0, 0.55


@dataclass(frozen=True)
class Digested:
    """All that a catalog keeps of a reference's video."""

    segment: Arrays
    record: Arrays
    can_match: bool


class Extraction:
    def __init__(self, preset: Preset, trained: Arrays) -> None:
        self._indexes = Indexes(preset).by_kind
        self._features: FeatureExtractor = preset.create("features")
        self._extractor: Extractor | None = preset.create("extractor")
        self._tracker: Tracker | None = preset.create("tracker")
        self._verifier: Verifier = preset.create("verifier")
        self.shortest_copy: float = self._verifier.shortest_copy
        if self._extractor:
            self._vocabulary = preset.create("vocabulary").load(part_of(trained, "vocabulary"))
        if self._tracker:
            self._motion_words = preset.create("motion_words").load(part_of(trained, "motion_words"))

    def digest(self, video: Video) -> Digested:
        recorder, followed = self._verifier.record(), list[Trajectories]()
        tracking = self._tracker.start(self._features, is_query=False) if self._tracker else None

        def frames() -> Iterator[Picture]:
            for picture in video.every_frame():
                recorder.push(picture)
                followed.extend(tracking.push(picture) if tracking else ())
                yield picture

        segment, has_picture = {}, False
        if self._extractor:
            description = self._extractor.describe(frames(), self._features, self._vocabulary)
            segment[FRAMES] = self._indexes[FRAMES].build(description, self._vocabulary)
            has_picture = bool(description.keyframes)
        else:
            deque(frames(), maxlen=0)
        video.check_whole()
        if tracking:
            lenses = [self._lens(each, 1) for each in (*followed, *tracking.finish(video.seconds)) if len(each.places)]
            segment[LENSES] = self._indexes[LENSES].build(lenses, self._motion_words)
            has_picture = has_picture or bool(lenses)
        can_match = has_picture and video.seconds >= self.shortest_copy
        return Digested(grouped(segment), recorder.finish(video.seconds), can_match)

    def moments(self, video: Video) -> Iterator[Moment]:
        examine = self._extractor.examiner(self._features, self._vocabulary) if self._extractor else None
        interval = self._extractor.look_seconds if self._extractor else math.inf
        tracking = self._tracker.start(self._features, is_query=True) if self._tracker else None
        poses, next_look = len(self._features.permutations), -math.inf
        for picture in video.looks(0 if tracking else interval):
            lenses = [self._lens(each, poses) for each in tracking.push(picture)] if tracking else []
            if examine and (not tracking or picture.time >= next_look):
                next_look = picture.time + interval
                yield Moment(picture.time, examine(picture), lenses)
            elif lenses:
                yield Moment(picture.time, (), lenses)
        if tracking and (last := tracking.finish(video.seconds)):
            yield Moment(last[-1].middle, (), [self._lens(each, poses) for each in last])

    def _lens(self, trajectories: Trajectories, poses: int) -> Lens:
        labels, frequencies = self._motion_words.weigh(trajectories.histograms, poses)
        return Lens(trajectories, labels, frequencies, self._features.permutations[: len(labels)])


class LocalQuery:
    def __init__(self, extraction: Extraction, video: Video) -> None:
        self.footage = video
        self._moments, self._shortest = extraction.moments(video), extraction.shortest_copy
        self._frames: _Texture = _Texture()
        self._lenses: _Texture = _Texture()
        self._until = 0.0

    @property
    def seconds(self) -> float:
        return self.footage.seconds

    def read(self) -> list[Moment]:
        moments = []
        for moment in self._moments:
            moments.append(moment)
            if moment.views:
                self._frames.push(moment.time, max(len(view.points) for view in moment.views))
            for lens in moment.lenses:
                self._lenses.push(lens.trajectories.start, len(lens.trajectories.places))
            if moment.time >= self._until:
                self._until = moment.time + (_LIVE_STRETCH if self.footage.is_live else _STRETCH)
                break
        return moments

    def take_damage(self) -> Sequence[tuple[float, float]]:
        return self.footage.take_damage() if self.footage.is_live else ()

    def conclude(self) -> bool:
        self.footage.check_whole()
        for texture in (self._frames, self._lenses):
            texture.push(self.footage.seconds, 0)
        return max(self._frames.seconds, self._lenses.seconds) >= self._shortest


class _Texture:
    """Counts the seconds in which a query shows anything that could be recognised."""

    def __init__(self) -> None:
        self.seconds: float = 0.0
        self._since: float | None = None

    def push(self, time: float, points: int) -> None:
        if self._since is not None:
            self.seconds += time - self._since
        self._since = time if points >= _FEWEST_POINTS else None
