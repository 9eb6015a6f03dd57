"""Joins the verified pieces of a query into copies."""

from collections.abc import Callable

from framefuse.arrays import Doubles
from framefuse.verification.piece import Piece
from framefuse.verification.timing import Line

_UNBEATABLE = 2.0


class Pieces:
    """The pieces that may still grow, and those that were lately completed."""

    def __init__(self, shortest: float, longest_gap: float, memory: float) -> None:
        self._shortest, self._longest_gap, self._memory = shortest, longest_gap, memory
        self.open: list[Piece] = []
        self._completed: list[Piece] = []

    def add(self, piece: Piece) -> None:
        """It takes the place of what it overlaps, and joins what it continues."""
        gap = self._longest_gap
        for each in self.open:
            rest = each.without(piece)
            if rest != [each] and (piece.seconds < self._shortest or (each.is_timed and len(rest) == 2)):
                return  # By chance, a few frames can fit a little better somewhere else.
        self.open = [part for each in self.open for part in each.without(piece)]
        if before := [each for each in self.open if each.leads_to(piece, gap)]:
            nearest = max(before, key=lambda each: each.query_end)
            self.open.remove(nearest)
            piece = nearest.joined(piece)
        if after := [each for each in self.open if piece.leads_to(each, gap)]:
            nearest = min(after, key=lambda each: each.query_start)
            self.open.remove(nearest)
            piece = piece.joined(nearest)
        self.open.append(piece)

    def at(self, reference: int, time: float, placement: Doubles) -> list[Piece]:
        return [piece for piece in (*self._completed, *self.open) if piece.covers(reference, time, placement)]

    def rival(self, reference: int, placement: Doubles, time: float, own: Line | None) -> Callable[[float], float]:
        """The likeness to beat at each time, for a track that has this placement at `time`.

        A piece on the track's `own` line is no rival. One that has been reported cannot be beaten.
        """
        rivals = [
            piece
            for piece in (*self._completed, *self.open)
            if piece.reference == reference
            and piece.seconds >= self._shortest  # A scrap may be a like moment, and is no copy unless it grows.
            and piece.sits_at(time, placement)
            and not (own and piece.spans(time) and abs(piece.reference_at(time) - own.at(time)) < 0.2)
        ]

        def likeness_at(time: float) -> float:
            here = (piece for piece in rivals if piece.spans(time))
            return max((_UNBEATABLE if each in self._completed else each.likeness_at(time) for each in here), default=0)

        return likeness_at

    def complete(self, time: float) -> list[Piece]:
        """The pieces that nothing after `time` could resume."""
        done = [piece for piece in self.open if piece.query_end + self._longest_gap < time]
        kept = self.standing(done)
        self.open = [piece for piece in self.open if piece.query_end + self._longest_gap >= time]
        self._completed = [piece for piece in (*self._completed, *done) if piece.query_end + self._memory > time]
        return kept

    def standing(self, pieces: list[Piece]) -> list[Piece]:
        """Those that are copies of their own."""
        known = [*self._completed, *self.open]
        kept = (
            piece
            for piece in pieces
            if piece.seconds >= self._shortest and not any(piece.echoes(other) for other in known)
        )
        return sorted(kept, key=lambda piece: (piece.query_start, piece.reference))
