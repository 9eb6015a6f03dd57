"""Reads a fingerprint once, from start to end: as a query, or as a reference."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from framefuse import checks
from framefuse.arrays import Arrays
from framefuse.clues import Description, Evidence, Keyframe, Lens, Moment
from framefuse.errors import InputError, LimitError
from framefuse.extracting import Account, Digested, Extraction
from framefuse.fingerprints import contents, records
from framefuse.fingerprints.reel import Piece
from framefuse.limits import Limits
from framefuse.querying import STRETCH
from framefuse.video import history, watchdog
from framefuse.video.picture import Picture

# More than any video gives. Memory is bounded by them whatever a file claims.
_MOST_VIEWS, _MOST_WAITING, _MOST_PIECES = 64, 2048, 256


class Fingerprint:
    """A `Query`, and its own `Footage`."""

    is_live = False

    def __init__(self, read: Callable[[int], bytes], extraction: Extraction, dialect: str, limits: Limits) -> None:
        self._records, self._extraction, self._limits = records.read(read), extraction, limits
        self.footage, self.seconds, self.digest = self, 0.0, ""
        self._moments: deque[Moment] = deque()
        self._views: list[Evidence] = []
        self._lenses: list[Lens] = []
        self._pieces: deque[Piece] = deque(maxlen=_MOST_PIECES)
        self._pictured_until = -1.0
        self._kept: tuple[list[Keyframe], list[Lens]] | None = None  # Only for a reference.
        self._end: tuple[float, float, list[tuple[float, float]]] | None = None
        kind, head = next(self._records)
        with contents.checking():
            if kind != "head":
                raise records.damaged("it has no head")
            self.has_pictures, self._can_query = map(bool, contents.numbers(head, 2))
            if records.text_of(head["dialect"]) != dialect:
                raise InputError(
                    "it is a fingerprint under another preset or vocabulary than the catalog's; make it anew"
                )

    def read(self, explained: Sequence[float]) -> list[Moment]:
        if not self._can_query:
            raise InputError("this fingerprint was made to serve only as a reference")
        moments: list[Moment] = []
        while not moments or (moments[-1].time < moments[0].time + STRETCH and len(moments) < _MOST_VIEWS):
            while not self._moments and self._step():
                pass
            if not self._moments:
                break
            moments.append(self._moments.popleft())
        return moments

    def take_damage(self) -> Sequence[tuple[float, float]]:
        return ()

    def conclude(self) -> bool:
        self.skim()
        assert self._end
        return self._end[1] >= self._extraction.shortest_copy

    def skim(self) -> None:
        while self._step():
            self._moments.clear()

    def as_reference(self) -> Digested:
        self._kept = ([], [])
        recorder = self._extraction.recorder() if self.has_pictures else None
        while self._step():
            self._moments.clear()
            while recorder and self._pieces:
                for picture in self._pieces.popleft().pictures():
                    recorder.push(picture)
        assert self._end
        if recorder and self._pictured_until < 0:
            raise records.damaged("its pictures are missing")
        account = Account(Description(self._end[0], self._kept[0]), self._kept[1], self._end[2])
        return self._extraction.digested(account, recorder.finish(self.seconds) if recorder else {}, self.seconds)

    def glances(self, start: float, end: float) -> list[Picture]:
        return list(self._pictures(start, end, only_looks=True))

    def pictures(self, start: float, end: float, longest_hole: float) -> list[Picture]:
        return list(self._pictures(start, end, only_looks=False))

    def end_of(self, time: float) -> float:
        self._read_to(time + 1e-6)
        later = (each for piece in self._pieces for each in piece.times if each > time + 1e-6)
        return next(later, self.seconds if self.has_pictures else min(time + 0.04, self.seconds))

    def _pictures(self, start: float, end: float, *, only_looks: bool) -> Iterator[Picture]:
        self._read_to(end)
        for piece in list(self._pieces):
            for number, (time, is_look) in enumerate(zip(piece.times, piece.are_looks, strict=True)):
                if start <= time < end and (is_look or not only_looks):
                    yield piece.pictures()[number]

    def _read_to(self, time: float) -> None:
        while self.has_pictures and self._pictured_until < time and self._step():
            pass

    def _step(self) -> bool:
        """Takes one record. False once there is none."""
        if self._end:
            return False
        kind, arrays = next(self._records)
        watchdog.beat()
        with contents.checking():
            self._take(kind, arrays)
        if len(self._views) + len(self._lenses) > _MOST_VIEWS or len(self._moments) > _MOST_WAITING:
            raise records.damaged("it holds more for one stretch of time than any video gives")
        return True

    def _take(self, kind: str, arrays: Arrays) -> None:
        stems, lens_shape = self._extraction.stems, self._extraction.lens_shape
        if kind == "view":
            self._views.append(contents.view_of(arrays, stems))
        elif kind == "lens":
            self._lenses.append(contents.lens_of(arrays, *lens_shape))
        elif kind == "moment":
            self._moments.append(Moment(time := contents.numbers(arrays, 1)[0], self._views, self._lenses))
            self._views, self._lenses = [], []
            self._advance_to(time)
        elif kind == "pictures":
            self._take_pictures(Piece(arrays))
        elif kind == "keyframe" and self._kept:
            self._kept[0].append(contents.keyframe_of(arrays, stems))
        elif kind == "reference lens" and self._kept:
            self._kept[1].append(contents.lens_of(arrays, *lens_shape))
        elif kind == "end":
            self._take_end(arrays)
        elif kind not in ("keyframe", "reference lens"):
            raise records.damaged("it has a record of no known kind")

    def _take_pictures(self, piece: Piece) -> None:
        if piece.times[0] <= self._pictured_until:
            raise records.damaged("its pictures are out of order")
        self._pictured_until = piece.times[-1]
        self._advance_to(piece.times[-1])
        self._pieces.append(piece)
        while self._pieces[0].times[-1] < piece.times[0] - history.SECONDS:
            self._pieces.popleft()

    def _take_end(self, arrays: Arrays) -> None:
        (seconds, aspect, textured), self.digest = contents.numbers(arrays, 3), records.text_of(arrays["digest"])
        if not re.fullmatch("[0-9a-f]{64}", self.digest) or not 1e-3 < aspect < 1e3:
            raise records.damaged("its end is malformed")
        self._advance_to(seconds)
        self._end = aspect, textured, [(a, b) for a, b in checks.shaped(arrays["blank"], np.float64, None, 2).tolist()]

    def _advance_to(self, time: float) -> None:
        self.seconds = max(self.seconds, time)
        if self.seconds > self._limits.max_duration:
            raise LimitError(f"it is longer than the limit of {self._limits.max_duration:g} s (max_duration)")
