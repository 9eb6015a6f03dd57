"""Turns video into what a preset's indexes store, and into what they are asked."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from framefuse.arrays import Arrays
from framefuse.clues import Description, Lens, Moment, Trajectories
from framefuse.indexes import FRAMES, LENSES, Indexes
from framefuse.packing import grouped, part_of
from framefuse.presets import Preset
from framefuse.stages import Extractor, FeatureExtractor, Recorder, Tracker, Verifier
from framefuse.video.picture import Picture, is_blank
from framefuse.video.piping import piped
from framefuse.video.reader import Video

_BLANK_STEP, _SHORTEST_BLANK = 0.2, 1.0  # Seconds.


@dataclass(frozen=True)
class Account:
    """What the extractor and the tracker saw in a reference."""

    description: Description
    lenses: Sequence[Lens]
    blank: Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Digested:
    """All that a catalog keeps of a reference's video, and the spans in which that shows nothing."""

    segment: Arrays
    record: Arrays
    can_match: bool
    blank: Sequence[tuple[float, float]]


class Extraction:
    def __init__(self, preset: Preset, trained: Arrays) -> None:
        self._indexes = Indexes(preset).by_kind
        self.features: FeatureExtractor = preset.create("features")
        self.extractor: Extractor | None = preset.create("extractor")
        self.tracker: Tracker | None = preset.create("tracker")
        self._verifier: Verifier = preset.create("verifier")
        self.shortest_copy: float = self._verifier.shortest_copy
        self.stems, self.lens_shape = 0, (0, 0)
        if self.extractor:
            self.vocabulary = preset.create("vocabulary").load(part_of(trained, "vocabulary"))
            self.stems = self.vocabulary.stems
        if self.tracker:
            self._motion_words = preset.create("motion_words").load(part_of(trained, "motion_words"))
            self.lens_shape = (self._motion_words.words, self.features.permutations.shape[1])

    def recorder(self) -> Recorder:
        return self._verifier.record()

    def looker(self, *, sees_every_frame: bool) -> Looker:
        return Looker(self, sees_every_frame)

    def digest(self, video: Video, cores: int = 1) -> Digested:
        recorder = self.recorder()

        def recorded(picture: Picture) -> Picture:
            recorder.push(picture)
            return picture

        def account_of(pictures: Iterable[Picture]) -> Account:
            return self.account(map(recorded, pictures), lambda: video.seconds)

        frames = video.every_frame()
        account = piped(frames, account_of) if cores > 1 and not video.is_large else account_of(frames)
        video.check_whole()
        return self.digested(account, recorder.finish(video.seconds), video.seconds)

    def account(self, pictures: Iterable[Picture], seconds: Callable[[], float]) -> Account:
        """Takes every frame. `seconds` is asked at the end."""
        tracking = self.tracker.start(self.features, is_query=False) if self.tracker else None
        followed, blanks = list[Trajectories](), _Blanks()

        def frames() -> Iterator[Picture]:
            for picture in pictures:
                blanks.push(picture)
                followed.extend(tracking.push(picture) if tracking else ())
                yield picture

        description = Description(1.0, [])
        if self.extractor:
            description = self.extractor.describe(frames(), self.features, self.vocabulary)
        else:
            deque(frames(), maxlen=0)
        followed.extend(tracking.finish(seconds()) if tracking else ())
        return Account(
            description, [self.lens(each, 1) for each in followed if len(each.places)], blanks.finish(seconds())
        )

    def digested(self, account: Account, record: Arrays, seconds: float) -> Digested:
        segment = {}
        if self.extractor:
            segment[FRAMES] = self._indexes[FRAMES].build(account.description, self.vocabulary)
        if self.tracker:
            segment[LENSES] = self._indexes[LENSES].build(account.lenses, self._motion_words)
        can_match = bool(account.description.keyframes or account.lenses) and seconds >= self.shortest_copy
        return Digested(grouped(segment), record, can_match, account.blank)

    def lens(self, trajectories: Trajectories, poses: int) -> Lens:
        labels, frequencies = self._motion_words.weigh(trajectories.histograms, poses)
        return Lens(trajectories, labels, frequencies, self.features.permutations[: len(labels)])


class Looker:
    """Turns a query's pictures into moments. If it is given every frame, it chooses its looks itself."""

    def __init__(self, extraction: Extraction, sees_every_frame: bool) -> None:
        extractor, tracker, features = extraction.extractor, extraction.tracker, extraction.features
        self.interval = extractor.look_seconds if extractor else math.inf
        self._examine = extractor.examiner(features, extraction.vocabulary) if extractor else None
        self._tracking = tracker.start(features, is_query=True) if tracker else None
        self._extraction, self._poses = extraction, len(features.permutations)
        self._pause, self._next_look = self.interval if sees_every_frame else -math.inf, -math.inf

    def push(self, picture: Picture, is_explained: bool = False) -> Moment | None:
        lenses = self._lenses(self._tracking.push(picture) if self._tracking else ())
        if self._examine and picture.time >= self._next_look:
            self._next_look = picture.time + self._pause
            return Moment(picture.time, self._examine(picture, is_explained), lenses)
        return Moment(picture.time, (), lenses) if lenses else None

    def finish(self, seconds: float) -> Moment | None:
        last = self._tracking.finish(seconds) if self._tracking else ()
        return Moment(last[-1].middle, (), self._lenses(last)) if last else None

    def _lenses(self, ended: Sequence[Trajectories]) -> list[Lens]:
        return [self._extraction.lens(each, self._poses) for each in ended]


class _Blanks:
    def __init__(self) -> None:
        self._spans: list[tuple[float, float]] = []
        self._since: float | None = None
        self._next = 0.0

    def push(self, picture: Picture) -> None:
        if picture.time >= self._next - 1e-3:
            self._next = picture.time + _BLANK_STEP
            if not is_blank(picture.pixels):
                self.finish(picture.time)
            elif self._since is None:
                self._since = picture.time

    def finish(self, time: float) -> list[tuple[float, float]]:
        if self._since is not None and time - self._since >= _SHORTEST_BLANK - 1e-3:
            self._spans.append((round(self._since, 3), round(time, 3)))
        self._since = None
        return self._spans
