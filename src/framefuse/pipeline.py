"""The one way through the stages, for references and for queries."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass

from framefuse.presets import Preset
from framefuse.results import Copy, Verdict
from framefuse.stages import (
    Arrays,
    Extractor,
    FeatureExtractor,
    Fuser,
    Index,
    References,
    Searcher,
    Verifier,
    Vocabulary,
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


class Pipeline:
    def __init__(self, preset: Preset, vocabulary: bytes) -> None:
        self._features: FeatureExtractor = preset.create("features")
        self._vocabulary: Vocabulary = preset.create("vocabulary").load(vocabulary)
        self._extractor: Extractor = preset.create("extractor")
        self.index: Index = preset.create("index")
        self._fuser: Fuser = preset.create("fuser")
        self._verifier: Verifier = preset.create("verifier")

    def digest(self, video: Video) -> Digested:
        recorder = self._verifier.record()

        def recorded() -> Iterator[Picture]:
            for picture in video.every_frame():
                recorder.push(picture)
                yield picture

        description = self._extractor.describe(recorded(), self._features, self._vocabulary)
        video.check_whole()
        segment = self.index.build(description, self._vocabulary)
        can_match = bool(description.keyframes) and video.seconds >= self._verifier.shortest_copy
        return Digested(segment, recorder.finish(video.seconds), can_match)

    def detect(self, video: Video, searcher: Searcher, references: References) -> Generator[Copy, None, Verdict]:
        """Yields each copy once it is complete. Damage is raised last, after the copies in the rest."""
        has_copy = False
        texture = _Texture()
        for copy in self._copies(video, searcher, references, texture):
            has_copy = True
            yield copy
        video.check_whole()
        if has_copy:
            return Verdict.MATCH
        texture.push(video.seconds, 0)
        return Verdict.NO_MATCH if texture.seconds >= self._verifier.shortest_copy else Verdict.TOO_LITTLE_PICTURE

    def _copies(self, video: Video, searcher: Searcher, references: References, texture: "_Texture") -> Iterator[Copy]:
        fusion, verification = self._fuser.start(), self._verifier.start(video, references)
        for views in self._extractor.examine(video, self._features, self._vocabulary):
            time = views[0].time
            texture.push(time, max(len(evidence.points) for evidence in views))
            candidates = [candidate for evidence in views for candidate in searcher.search(evidence)]
            yield from verification.push(time, fusion.push(time, candidates))
        yield from verification.finish(fusion.finish())


class _Texture:
    """Counts the seconds in which a query shows anything that could be recognised."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._since: float | None = None

    def push(self, time: float, points: int) -> None:
        if self._since is not None:
            self.seconds += time - self._since
        self._since = time if points >= _FEWEST_POINTS else None
