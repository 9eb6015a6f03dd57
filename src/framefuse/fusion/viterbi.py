"""Wei et al.'s online Viterbi-like fusion (equations 13 to 20)."""

import itertools
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass

from framefuse.stages import Candidate, Path

_KEPT_NODES = 8  # Of a path, so that memory does not grow with a copy's length.


@dataclass(frozen=True)
class ViterbiFuser:
    same_shot: float = 1.0
    next_shot: float = 0.8
    gap: int = 5
    """A path ends when this many moments in a row fail to extend it."""
    fastest: float = 3.5
    """The paper allows any step within a shot, which says little of a lecture that is one shot."""
    slack: float = 3.0
    """Seconds by which a step may miss, since keyframes of one scene are alike."""
    wander: float = 0.25
    """Shares of the picture by which a copy may move in one step."""
    least_score: float = 1.6
    """A path is passed on from this score."""

    def start(self) -> "ViterbiFusion":
        return ViterbiFusion(self)

    def transition(self, before: Candidate, after: Candidate) -> float:
        """The transition constraint: equation 13, within the bounds of time and place."""
        if (before.reference, before.pose) != (after.reference, after.pose) or not 0 <= after.shot - before.shot <= 1:
            return 0.0
        reach = self.fastest * (after.query_time - before.query_time)
        if not -self.slack <= after.reference_time - before.reference_time <= self.slack + reach:
            return 0.0
        (x0, y0), (x1, y1) = before.centre, after.centre
        if max(abs(x1 - x0), abs(y1 - y0)) > self.wander:
            return 0.0
        return self.same_shot if after.shot == before.shot else self.next_shot


@dataclass(slots=True)
class _State:
    """The partial best path that ends in one candidate."""

    number: int
    score: float
    nodes: tuple[Candidate, ...]
    moment: int

    def as_path(self, *, has_ended: bool) -> Path:
        return Path(self.number, self.score, self.nodes, has_ended)


class ViterbiFusion:
    def __init__(self, settings: ViterbiFuser) -> None:
        self._settings = settings
        self._window: deque[dict[tuple[int, int], list[_State]]] = deque(maxlen=settings.gap)
        self._heads: dict[int, _State] = {}
        self._numbers = itertools.count()
        self._moment = 0

    def push(self, time: float, candidates: Sequence[Candidate]) -> list[Path]:
        self._moment += 1
        states = defaultdict(list)
        for candidate in candidates:  # The emission constraint: only these have a score now.
            state = self._extend(candidate)
            states[candidate.reference, candidate.pose].append(state)
            head = self._heads.get(state.number)
            if head is None or (state.moment, state.score) > (head.moment, head.score):
                self._heads[state.number] = state
        self._window.append(states)
        grown = [head for head in self._heads.values() if head.moment == self._moment]
        return self._passed(grown, has_ended=False) + self._end(self._moment - self._settings.gap)

    def finish(self) -> list[Path]:
        return self._end(self._moment)

    def _extend(self, candidate: Candidate) -> _State:
        """Equations 18 to 20."""
        best, carried = None, 0.0
        for states in self._window:
            for state in states.get((candidate.reference, candidate.pose), ()):
                if state.score > carried:  # No transition is above 1.
                    score = state.score * self._settings.transition(state.nodes[-1], candidate)
                    if score > carried:
                        best, carried = state, score
        if best is None:
            return _State(next(self._numbers), candidate.score, (candidate,), self._moment)
        nodes = (*best.nodes[1 - _KEPT_NODES :], candidate)
        return _State(best.number, carried + candidate.score, nodes, self._moment)

    def _end(self, moment: int) -> list[Path]:
        """The gap constraint: the paths that have not grown since `moment` are complete."""
        numbers = [number for number, head in self._heads.items() if head.moment <= moment]
        return self._passed([self._heads.pop(number) for number in numbers], has_ended=True)

    def _passed(self, states: list[_State], *, has_ended: bool) -> list[Path]:
        return [state.as_path(has_ended=has_ended) for state in states if state.score >= self._settings.least_score]
