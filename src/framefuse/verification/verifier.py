"""The verifier of the `default` preset."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from framefuse.arrays import Doubles
from framefuse.results import Copy
from framefuse.stages import Candidate, Footage, Path, References
from framefuse.verification import judgement, timing, tracking
from framefuse.verification.pieces import Piece, Pieces
from framefuse.verification.thumbnails import ThumbnailRecorder, Thumbnails

_LOOK_BACK = 20.0  # Seconds.
_FAILURES_A_MOMENT = 2
_WAYPOINT_STEPS = 10
DEBUG = None


@dataclass(frozen=True)
class PictureVerifier:
    thumbnail_area: int = 64 * 36
    quality: float = 21.0
    """x264's constant rate factor."""
    kilobits: int = 21
    """The most that a second of thumbnails may take, on average."""
    shortest_copy: float = 0.8
    longest_insertion: float = 5.0
    """Seconds after which a copy that resumes is a new one."""
    window: float = 8.0
    """Seconds that are followed and judged at a time."""
    reach: float = 40.0
    """Seconds of a still scene, to either side of a path, in which the copied moment is sought."""

    def record(self) -> ThumbnailRecorder:
        return ThumbnailRecorder(self.thumbnail_area, self.quality, self.kilobits)

    def start(self, query: Footage, references: References) -> "PictureVerification":
        return PictureVerification(self, query, references)


@dataclass
class _Attempts:
    """What has been tried of one path. Each failure makes it earn more before the next try."""

    tried: set[float] = field(default_factory=set)
    failures: int = 0
    next_score: float = 0.0


class PictureVerification:
    def __init__(self, settings: PictureVerifier, query: Footage, references: References) -> None:
        self._settings, self._query, self._references = settings, query, references
        self._thumbnails = lru_cache(4)(self._load)
        self._pieces = Pieces(settings.longest_insertion, _LOOK_BACK)
        self._attempts: dict[int, _Attempts] = {}
        self._refuted: list[Piece] = []
        self._time = -math.inf
        self._aspect = 1.0

    def push(self, time: float, paths: Sequence[Path]) -> list[Copy]:
        if time > self._time:
            self._time = time
            self._refuted = [piece for piece in self._refuted if piece.query_end > time - _LOOK_BACK]
            for piece in list(self._pieces.open):
                self._resume(piece, time)
        self._verify(paths)
        return self._copies(time)

    def finish(self, paths: Sequence[Path]) -> list[Copy]:
        self._verify(paths)
        for piece in list(self._pieces.open):  # The last frames may come after the last look.
            for picture in self._query.pictures(piece.query_end, piece.query_end + 0.1)[:1]:
                self._resume(piece, picture.time)
        return self._copies(math.inf)

    def _load(self, reference: int) -> Thumbnails | None:
        record = self._references.record_of(reference)
        return Thumbnails(record) if record else None

    def _verify(self, paths: Sequence[Path]) -> None:
        failures = 0
        for path in sorted(paths, key=lambda path: -path.nodes[-1].score):
            attempts = self._attempts.setdefault(path.number, _Attempts())
            if failures < _FAILURES_A_MOMENT and path.score >= attempts.next_score:
                failures += not self._try_path(path, attempts)
            if path.has_ended:
                del self._attempts[path.number]

    def _try_path(self, path: Path, attempts: _Attempts) -> bool:
        """Tries the nodes that no piece explains yet, best first, until one fails."""
        attempts.tried &= {node.query_time for node in path.nodes}
        for node in sorted(path.nodes, key=lambda node: -node.score):
            if node.query_time in attempts.tried:
                continue
            attempts.tried.add(node.query_time)
            if not self._is_open(node):
                continue
            until = min(node.reference_until, node.reference_time + 3)
            if not self._confirm(node.reference, node.query_time, node.placement, node.reference_time, until):
                attempts.failures += 1
                attempts.next_score = path.score + min(1.5 * 2**attempts.failures, 60)
                return False
        return True

    def _is_open(self, node: Candidate) -> bool:
        if self._pieces.free_span(node.reference, node.query_time, node.placement) is None:
            return False
        reach = self._settings.reach
        refutations = sum(
            piece.reference == node.reference
            and piece.query_start <= node.query_time < piece.query_end
            and piece.reference_start - reach < node.reference_time < piece.reference_end + reach
            for piece in self._refuted
        )
        return refutations < 2

    def _resume(self, piece: Piece, time: float) -> None:
        """Tries whether a piece goes on at a look after its end: played on, or after inserted frames."""
        gap = time - piece.query_end
        if not 0 <= gap < 2:
            return
        placement, played_on = piece.placement_at(time), piece.reference_end + gap * piece.speed
        if self._pieces.free_span(piece.reference, time, placement):
            start = played_on if gap < 0.5 else piece.reference_end + 0.15
            self._confirm(piece.reference, time, placement, start, played_on, resumes=piece)

    def _confirm(
        self, reference: int, time: float, placement: Doubles, start: float, until: float, resumes: Piece | None = None
    ) -> bool:
        """Verifies the stretch around a look that may show the reference between `start` and `until`."""
        thumbnails, look = self._thumbnails(reference), self._query.look_at(time)
        if thumbnails is None or look is None:
            return False
        seed = tracking.lock(look, thumbnails, placement, start, until)
        if DEBUG:
            DEBUG("lock", reference, time, start, seed and (seed.likeness, seed.frame), resumes is not None)
        if seed is None:
            return False
        if (free := self._pieces.free_span(reference, time, seed.laid.placement)) is None:
            return True
        self._aspect = look.aspect
        first, last = max(free[0] - 1e-6, time - _LOOK_BACK), min(free[1], time + self._settings.window)
        track = tracking.follow(self._query, thumbnails, seed, first, last)
        agreeing = [step for step in track if step.likeness > max(tracking.chance(step.laid), 0.35 * seed.likeness)]
        line = timing.place(agreeing, thumbnails, 0 if resumes else self._settings.reach)
        if (finding := judgement.judge(track, line, thumbnails)) is None:
            return False
        piece = self._piece(reference, finding, line, thumbnails)
        if DEBUG:
            DEBUG("piece", piece, finding, track, resumes is not None)
        if not finding.is_copy:
            self._refuted.append(piece)
            return False
        self._pieces.add(piece)
        return True

    def _piece(self, reference: int, finding: judgement.Finding, line: timing.Line, thumbnails: Thumbnails) -> Piece:
        steps = finding.steps
        start, end = steps[0].laid.time, self._query.end_of(steps[-1].laid.time)
        waypoints = [(step.laid.time, step.laid.placement) for step in (*steps[:-1:_WAYPOINT_STEPS], steps[-1])]
        return Piece(
            reference,
            thumbnails.aspect,
            start,
            end,
            max(0.0, line.at(start)),
            min(thumbnails.seconds, line.at(end)),
            end - start,
            finding.likeness,
            line.speed,
            finding.region,
            waypoints,
        )

    def _copies(self, time: float) -> list[Copy]:
        return [
            piece.as_copy(reference_id, self._aspect)
            for piece in self._pieces.complete(time)
            if piece.seconds >= self._settings.shortest_copy
            and (reference_id := self._references.id_of(piece.reference)) is not None
        ]
