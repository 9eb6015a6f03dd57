"""The one way through the stages, for references and for queries.

`detect` is given its three parts: in this process by the library, and as remote calls by the gateway.
"""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from framefuse.arrays import Arrays
from framefuse.clues import Candidates, Lens, Moment, Trajectories
from framefuse.indexes import FRAMES, LENSES, Indexes
from framefuse.packing import grouped, part_of
from framefuse.presets import Preset
from framefuse.results import Copy, Verdict
from framefuse.stages import (
    Extractor,
    FeatureExtractor,
    Footage,
    Fuser,
    References,
    Tracker,
    Verifier,
)
from framefuse.video.picture import Picture
from framefuse.video.reader import Video

_FEWEST_POINTS = 8  # In a picture that shows something.


@dataclass(frozen=True)
class Digested:
    """All that a catalog keeps of a reference's video."""

    segment: Arrays
    record: Arrays
    can_match: bool


@dataclass(frozen=True)
class Ruling:
    """What a moment adds to the findings."""

    complete: Sequence[Copy]
    ongoing: Sequence[Copy] = ()
    """Only for a live query."""


class Judge(Protocol):
    def push(self, time: float, candidates: Candidates) -> Ruling: ...

    def finish(self) -> Ruling: ...


def detect(
    moments: Generator[Moment, None, bool], search: Callable[[Moment], Candidates], judge: Judge, query: "Whole"
) -> Generator[Ruling, None, Verdict]:
    """`moments` returns whether the query had enough picture. Damage is raised last, after the copies in the rest."""
    has_copy, has_picture = False, None
    while has_picture is None:
        try:
            moment = next(moments)
        except StopIteration as end:
            has_picture, ruling = end.value, judge.finish()
        else:
            ruling = judge.push(moment.time, search(moment))
        has_copy = has_copy or bool(ruling.complete)
        yield ruling
    query.check_whole()
    return Verdict.MATCH if has_copy else Verdict.NO_MATCH if has_picture else Verdict.TOO_LITTLE_PICTURE


class Whole(Protocol):
    def check_whole(self) -> None:
        """Raises if any part of the query could not be read."""


class Extraction:
    """Turns video into what the indexes store, and into what they are asked."""

    def __init__(self, preset: Preset, trained: Arrays) -> None:
        self._indexes = Indexes(preset).by_kind
        self._features: FeatureExtractor = preset.create("features")
        self._extractor: Extractor | None = preset.create("extractor")
        self._tracker: Tracker | None = preset.create("tracker")
        self._verifier: Verifier = preset.create("verifier")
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
        can_match = has_picture and video.seconds >= self._verifier.shortest_copy
        return Digested(grouped(segment), recorder.finish(video.seconds), can_match)

    def moments(self, video: Video) -> Generator[Moment, None, bool]:
        """Returns whether the video showed enough to be recognised."""
        texture = _Texture()
        for moment in self._moments(video):
            if moment.views:
                texture.push(moment.time, max(len(view.points) for view in moment.views))
            elif not self._extractor:
                for lens in moment.lenses:
                    texture.push(lens.trajectories.start, len(lens.trajectories.places))
            yield moment
        texture.push(video.seconds, 0)
        return texture.seconds >= self._verifier.shortest_copy

    def _moments(self, video: Video) -> Iterator[Moment]:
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


class LocalJudge:
    """Fuses one query's candidates into paths, and verifies those."""

    def __init__(self, preset: Preset, query: Footage, references: References) -> None:
        fuser: Fuser = preset.create("fuser")
        verifier: Verifier = preset.create("verifier")
        self._fusion, self._verification, self._query = fuser.start(), verifier.start(query, references), query

    def push(self, time: float, candidates: Candidates) -> Ruling:
        complete = self._verification.push(time, self._fusion.push(time, candidates))
        return Ruling(complete, self._verification.ongoing() if self._query.is_live else ())

    def finish(self) -> Ruling:
        return Ruling(self._verification.finish(self._fusion.finish()))


class _Texture:
    """Counts the seconds in which a query shows anything that could be recognised."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._since: float | None = None

    def push(self, time: float, points: int) -> None:
        if self._since is not None:
            self.seconds += time - self._since
        self._since = time if points >= _FEWEST_POINTS else None
