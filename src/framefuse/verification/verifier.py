"""The verifier of the `default` preset."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from framefuse.arrays import Arrays, Doubles
from framefuse.clues import Candidate, Path
from framefuse.results import Copy
from framefuse.stages import Footage, References, Verification
from framefuse.verification.attempts import Attempts
from framefuse.verification.covers import uncovered
from framefuse.verification.examination import examine
from framefuse.verification.laying import Layer, Step
from framefuse.verification.locking import lock
from framefuse.verification.piece import Piece, footprint
from framefuse.verification.pieces import Pieces
from framefuse.verification.runs import GeometryVerifier
from framefuse.verification.thumbnails import Chunks, ThumbnailRecorder, Thumbnails
from framefuse.verification.timing import Line
from framefuse.verification.tracking import Scope
from framefuse.video.picture import Picture

_LOOK_BACK = 20.0  # Seconds.
_OVERLAP = 2.0
_DISPUTED = 0.6  # Seconds at the edge of a piece that its neighbour may claim.
_KEPT_REFERENCES = 16
_FAINT_SCORE, _FAINT_LIKENESS = 3.0, 0.6  # Of a path, and of its seed.
_NEARLY_AS_GOOD = 0.5  # Share of a node's score.
_LOGO_SCORE = 4.0  # What a logo reaches with the few of its points that the index has kept.
# Seconds of a live stream. A copy must be announced soon, so little is waited for, and the rest is followed later.
_LIVE_PROOF, _LIVE_STEP = 1.0, 3.0


@dataclass(frozen=True)
class PictureVerifier:
    thumbnail_area: int = 64 * 36
    quality: float = 19.0
    """x264's constant rate factor."""
    kilobits: int = 18
    """The most that a second of thumbnails may take, on average."""
    shortest_copy: float = 0.8
    longest_insertion: float = 5.0
    """Seconds after which a copy that resumes is a new one."""
    window: float = 12.0
    """Seconds that are followed and judged at a time."""
    reach: float = 40.0
    """Seconds of a still scene, to either side of a path, in which the copied moment is sought."""

    def pictures(self, record: Arrays, times: Sequence[float]) -> list[Picture]:
        """What a record shows at these times, for people to look at."""
        thumbnails = Thumbnails(record, Chunks())
        return [thumbnails.picture(thumbnails.frame_at(time)) for time in times]

    def record(self) -> ThumbnailRecorder:
        return ThumbnailRecorder(self.thumbnail_area, self.quality, self.kilobits)

    def start(self, query: Footage, references: References) -> Verification:
        by_geometry = GeometryVerifier(shortest_copy=self.shortest_copy, longest_insertion=self.longest_insertion)
        blind = by_geometry.start(query, references)
        return _Either(PictureVerification(self, query, references), blind) if query.has_pictures else blind


@dataclass(frozen=True)
class _Either:
    """A reference that came as a fingerprint may have no pictures."""

    seeing: PictureVerification
    blind: Verification

    def push(self, time: float, paths: Sequence[Path]) -> list[Copy]:
        return [*self.seeing.push(time, paths), *self.blind.push(time, self._unseen(paths))]

    def explained(self) -> Sequence[float]:
        return self.seeing.explained

    def ongoing(self) -> list[Copy]:
        return [*self.seeing.ongoing(), *self.blind.ongoing()]

    def finish(self, paths: Sequence[Path]) -> list[Copy]:
        return [*self.seeing.finish(paths), *self.blind.finish(self._unseen(paths))]

    def _unseen(self, paths: Sequence[Path]) -> list[Path]:
        return [path for path in paths if path.nodes[-1].reference in self.seeing.without_pictures]


@dataclass(frozen=True)
class _Lead:
    """A step to follow."""

    reference: int
    seed: Step
    start: float
    end: float
    expected: Line | None = None
    """The line of a proved copy that the step continues."""
    cuts_left: int = 4
    due: float = -math.inf
    """When it is followed. Only a live stream sets this."""
    is_faint: bool = False
    alternatives: Sequence[Line] = ()


def _alternatives(node: Candidate, paths: Sequence[Path]) -> list[Line]:
    """Where else in the reference the index saw this look, as when a dialogue keeps returning to one shot."""
    return [
        Line(each.query_time, each.reference_time, 1.0)
        for path in paths
        for each in path.nodes
        if (each.reference, each.query_time) == (node.reference, node.query_time)
        and each.score > _NEARLY_AS_GOOD * node.score
        and each.reference_time != node.reference_time
    ]


def _load(references: References, chunks: Chunks, without_pictures: set[int], reference: int) -> Thumbnails | None:
    if not (record := references.record_of(reference)):
        without_pictures.add(reference)
        return None
    return Thumbnails(record, chunks)


class PictureVerification:
    def __init__(self, settings: PictureVerifier, query: Footage, references: References) -> None:
        self._settings, self._query, self._references = settings, query, references
        self.without_pictures: set[int] = set()
        """The references that have turned out to have none."""
        self._thumbnails = lru_cache(_KEPT_REFERENCES)(partial(_load, references, Chunks(), self.without_pictures))
        self._pieces = Pieces(settings.shortest_copy, settings.longest_insertion, _LOOK_BACK)
        self._attempts = Attempts()
        self._unfinished: list[_Lead] = []
        self._refuted: list[Piece] = []
        self._aspect = 1.0
        self.explained: list[float] = []

    def push(self, time: float, paths: Sequence[Path]) -> list[Copy]:
        self._refuted = [piece for piece in self._refuted if piece.query_end > time - _LOOK_BACK]
        self._continue(time)
        for piece in list(self._pieces.open):
            self._resume(piece, time)
        self._attempts.make(paths, partial(self._fails, paths))
        self.explained = [each for each in self.explained if each > time]
        return self._as_copies(self._pieces.complete(time))

    def ongoing(self) -> list[Copy]:
        return self._as_copies(self._pieces.standing(self._pieces.open))

    def finish(self, paths: Sequence[Path]) -> list[Copy]:
        self._attempts.make(paths, partial(self._fails, paths))
        while self._unfinished:
            self._continue(math.inf)
        return self._as_copies(self._pieces.complete(math.inf))

    def _fails(self, paths: Sequence[Path], path: Path, node: Candidate) -> bool:
        until = min(node.reference_until, node.reference_time + 3)
        if not self._is_open(node, until):
            return False
        if (seed := self._seed(node.reference, node.query_time, node.placement, node.reference_time, until)) is None:
            return True
        is_faint = path.score < _FAINT_SCORE and seed.likeness < _FAINT_LIKENESS
        alternatives = () if is_faint else _alternatives(node, paths)
        return not self._prove(node.reference, seed, alternatives, is_faint=is_faint)

    def _is_open(self, node: Candidate, until: float) -> bool:
        time, reach = node.query_time, self._settings.reach
        if self._is_awaited(node.reference, time, node.placement) or self._is_only_logo(node):
            return False
        for piece in self._pieces.open:
            if piece.reference == node.reference and piece.spans(time):
                is_on_line = node.reference_time - 0.5 < piece.reference_at(time) < until + 0.5
                if (is_on_line or piece.is_certain) and piece.sits_at(time, node.placement):
                    return False
                if piece.is_certain and piece.explains(time, footprint(node.placement)):
                    return False
        refutations = sum(
            piece.reference == node.reference
            and piece.query_start <= time < piece.query_end
            and piece.reference_start - reach < node.reference_time < piece.reference_end + reach
            for piece in self._refuted
        )
        return refutations < 3

    def _is_only_logo(self, node: Candidate) -> bool:
        if node.middle or node.score > _LOGO_SCORE or node.query_start < node.query_end:  # A lens tells no middle.
            return False
        thumbnails = self._thumbnails(node.reference)
        return thumbnails is not None and not thumbnails.mask.all()

    def _is_awaited(self, reference: int, time: float, placement: Doubles) -> bool:
        """Whether a proved copy in this place will be followed past this time anyway."""
        return any(
            lead.reference == reference and lead.start <= time < lead.due and piece.sits_at(time, placement)
            for lead in self._unfinished
            for piece in self._pieces.at(lead.reference, lead.start, lead.seed.placement)
        )

    def _resume(self, piece: Piece, time: float) -> None:
        """Tries whether a piece goes on at a look after its end: played on, or after inserted frames."""
        gap = time - piece.query_end
        placement = piece.placement_at(time)
        place = (piece.reference, time, placement)
        if 0 <= gap < 2 and not self._pieces.at(*place) and not self._is_awaited(*place):
            played_on = piece.reference_end + gap * piece.speed
            if seed := self._seed(*place, played_on if gap < 0.5 else piece.reference_end + 0.15, played_on):
                self._prove(piece.reference, seed)

    def _seed(self, reference: int, time: float, placement: Doubles, start: float, until: float) -> Step | None:
        """The look at `time` beside the frame between `start` and `until` that it shows, unless that is no news."""
        thumbnails, looks = self._thumbnails(reference), self._query.glances(time, time + 1e-6)
        if thumbnails is None or not looks:
            return None
        seed = lock(Layer(looks[0], thumbnails), placement, start, until)
        if seed is None:
            return None
        for other in (*self._pieces.at(reference, time, seed.placement), *self._refuted):
            if other.covers(reference, time, seed.placement):
                is_on_line = abs(other.reference_at(time) - thumbnails.times[seed.frame]) < 0.3
                if seed.likeness < other.likeness_at(time) + (0.06 if is_on_line else 0.01):
                    return None
        self._aspect = looks[0].aspect
        return seed

    def _prove(self, reference: int, seed: Step, alternatives: Sequence[Line] = (), *, is_faint: bool = False) -> bool:
        """Verifies the stretch around a seed: in the whole picture, or else in what nothing covers."""
        lead = _Lead(reference, seed, seed.time - _LOOK_BACK, math.inf, is_faint=is_faint, alternatives=alternatives)
        if self._follow(lead):
            return True
        rest = None if self._pieces.at(reference, seed.time, seed.placement) else uncovered(seed)
        return rest is not None and self._follow(replace(lead, seed=rest, cuts_left=0, is_faint=True))

    def _continue(self, time: float) -> None:
        due = [lead for lead in self._unfinished if max(lead.start, lead.due) <= time]
        self._unfinished = [lead for lead in self._unfinished if max(lead.start, lead.due) > time]
        for lead in due:
            if self._pieces.at(lead.reference, lead.start, lead.seed.placement):
                self._follow(lead)

    def _follow(self, lead: _Lead) -> bool:
        end = min(lead.end, lead.seed.time + self._settings.window)
        if self._query.is_live:
            end = min(end, max(lead.seed.time + _LIVE_PROOF, lead.due, self._query.seconds - _DISPUTED))
        rival = self._pieces.rival(lead.reference, lead.seed.placement, lead.seed.time, lead.expected)
        scope = Scope(self._query, lead.start, end, rival, lead.is_faint, lead.alternatives)
        examined = examine(scope, lead.seed, 0 if lead.expected else self._settings.reach, lead.expected)
        if examined is None:
            return False
        steps, fit = examined.steps, examined.finding.fit
        piece = Piece.of(lead.reference, examined.finding, steps, self._query.end_of(steps[-1].time))
        if not examined.holds:
            self._refuted.append(piece)
            return False
        self._pieces.add(piece)
        if piece.is_certain and fit.fills_the_picture:
            self.explained += [step.time for step in steps if step.is_all_alike]
        if examined.is_unfinished and end < lead.end:
            # The next window overlaps this one, so that it has enough to judge by however soon the copy ends.
            seed = next(step for step in steps if step.time >= steps[-1].time - _OVERLAP)
            due = end + _LIVE_STEP if self._query.is_live else -math.inf
            if seed.time > lead.seed.time or end < due < seed.time + self._settings.window:
                self._unfinished.append(_Lead(lead.reference, seed, seed.time, math.inf, fit.line, due=due))
        # What looked alike and is off the line may be another cut from the same scene.
        sides = (
            (examined.before, lead.start, min(piece.query_start + _DISPUTED, end)),
            (examined.after, max(piece.query_end - _DISPUTED, piece.query_start), end),
        )
        for other, first, last in sides:
            if other and lead.cuts_left:
                self._follow(_Lead(lead.reference, other, first, last, cuts_left=lead.cuts_left - 1))
        return True

    def _as_copies(self, pieces: Sequence[Piece]) -> list[Copy]:
        return [
            piece.as_copy(reference_id, self._aspect)
            for piece in pieces
            if (reference_id := self._references.id_of(piece.reference)) is not None
        ]
