"""A video as a query: its moments, a stretch at a time, and whether it showed enough to be judged."""

from collections.abc import Iterator, Sequence

from framefuse.clues import Moment
from framefuse.extracting import Extraction
from framefuse.video.reader import Video

STRETCH, _LIVE_STRETCH = 2.0, 0.55
"""Seconds of video that pass through the stages at a time. A remote stage costs mostly by the call."""

_FEWEST_POINTS = 8  # In a picture that shows something.


class LocalQuery:
    def __init__(self, extraction: Extraction, video: Video) -> None:
        self.footage = video
        self._explained: frozenset[float] = frozenset()
        self._moments = self._look(extraction)
        self._shortest: float = extraction.shortest_copy
        self._texture, self._until = Texture(), 0.0

    @property
    def seconds(self) -> float:
        return self.footage.seconds

    @property
    def digest(self) -> str:
        return self.footage.digest

    def read(self, explained: Sequence[float]) -> list[Moment]:
        self._explained, moments = frozenset(explained), []
        for moment in self._moments:
            moments.append(moment)
            self._texture.push(moment)
            if moment.time >= self._until:
                self._until = moment.time + (_LIVE_STRETCH if self.footage.is_live else STRETCH)
                break
        return moments

    def take_damage(self) -> Sequence[tuple[float, float]]:
        return self.footage.take_damage() if self.footage.is_live else ()

    def conclude(self) -> bool:
        self.footage.check_whole()
        return self._texture.seconds(self.seconds) >= self._shortest

    def _look(self, extraction: Extraction) -> Iterator[Moment]:
        looker = extraction.looker(sees_every_frame=extraction.tracker is not None)
        for picture in self.footage.looks(0 if extraction.tracker else looker.interval):
            if moment := looker.push(picture, picture.time in self._explained):
                yield moment
        if moment := looker.finish(self.seconds):
            yield moment


class Texture:
    """Counts the seconds in which a query shows anything that could be recognised."""

    def __init__(self) -> None:
        self._in_frames = self._in_lenses = 0.0
        self._since: float | None = None

    def push(self, moment: Moment) -> None:
        if moment.views:
            self._in_frames += 0 if self._since is None else moment.time - self._since
            self._since = moment.time if max(len(view.points) for view in moment.views) >= _FEWEST_POINTS else None
        spans = (lens.trajectories for lens in moment.lenses)
        self._in_lenses += sum(each.end - each.start for each in spans if len(each.places) >= _FEWEST_POINTS)

    def seconds(self, end: float) -> float:
        return max(self._in_frames + (0 if self._since is None else end - self._since), self._in_lenses)
