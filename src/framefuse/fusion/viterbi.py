"""Wei et al.'s online Viterbi-like fusion (equations 13 to 21)."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from framefuse.arrays import Doubles, Integers, kernel, subroutine
from framefuse.clues import Candidate, Candidates, Path, no_candidates

_KEPT_NODES = 8  # Of a path, so that memory does not grow with a copy's length.
_MOST_SHOTS = 1 << 16  # More only cost time.

# A state is the partial best path that ends in one candidate. Kernels are slow to take records, so it is a row.
_NUMBER, _SCORE, _BEFORE, _LENGTH, _QUERY_START, _REFERENCE_START, _REFERENCE_END = range(7)
_MEAN_X, _MEAN_Y, _XX, _XY, _YY, _COLUMNS = range(7, 13)


@dataclass(frozen=True)
class ViterbiFuser:
    same_shot: float = 1.0
    next_shot: float = 0.8
    gap: int = 5
    """A path ends when this many moments in a row fail to extend it. With 0, each candidate stands alone."""
    fastest: float = 3.5
    """The paper allows any step within a shot, which says little of a lecture that is one shot."""
    slack: float = 3.0
    """Seconds by which a step may miss, since keyframes of one scene are alike."""
    wander: float = 0.25
    """Shares of the picture by which a copy may move in one step."""
    least_score: float = 1.6
    least_nodes: int = 1
    """A path is passed on once it has both."""
    passes_growing: bool = True
    """If not, only when it has ended."""

    def start(self) -> ViterbiFusion:
        return ViterbiFusion(self)


class ViterbiFusion:
    def __init__(self, settings: ViterbiFuser) -> None:
        self._settings = settings
        self._rules = np.array([getattr(settings, name) for name in _RULES], float)
        # The candidates and states of recent moments, end to end, and where each moment starts among them.
        self._nodes, self._states = no_candidates(), np.empty((0, _COLUMNS))
        self._bounds = deque([0] * (settings.gap + 2), maxlen=_KEPT_NODES * settings.gap + 2)
        self._next_number = 0

    def push(self, time: float, candidates: Candidates) -> list[Path]:
        gap, bounds = self._settings.gap, self._bounds
        self._append(candidates)
        if len(candidates):
            oldest, start, stop = bounds[-2 - gap], bounds[-2], bounds[-1]
            earlier = _neighbours(self._nodes[oldest:stop], start - oldest)
            _extend(self._nodes, self._states, oldest, *earlier, start, self._next_number, self._rules)
            self._next_number += len(candidates)
        grown = self._paths(0, has_ended=False) if self._settings.passes_growing else []
        return grown + self._paths(gap, has_ended=True)  # The gap constraint: equations 15 and 16.

    def finish(self) -> list[Path]:
        return [path for age in reversed(range(self._settings.gap)) for path in self._paths(age, has_ended=True)]

    def _append(self, candidates: Candidates) -> None:
        oldest, end = self._bounds[0], self._bounds[-1]
        if end + len(candidates) > len(self._nodes):
            size, end = 2 * (end - oldest + len(candidates)), end - oldest
            nodes, states = no_candidates(size), np.empty((size, _COLUMNS))
            nodes[:end], states[:end] = self._nodes[oldest : oldest + end], self._states[oldest : oldest + end]
            states[:end, _BEFORE] -= oldest
            self._nodes, self._states = nodes, states
            for _ in range(len(self._bounds)):
                self._bounds.append(self._bounds.popleft() - oldest)
        if len(candidates):
            self._nodes[end : end + len(candidates)] = candidates
        self._bounds.append(end + len(candidates))

    def _paths(self, age: int, *, has_ended: bool) -> list[Path]:
        """Those whose newest node came `age` moments ago."""
        start, stop, settings = self._bounds[-2 - age], self._bounds[-1 - age], self._settings
        if start == stop:
            return []
        heads = _heads(self._states, start, stop, self._bounds[-1], float(settings.least_score), settings.least_nodes)
        return [self._path(head, has_ended) for head in heads.tolist()]

    def _path(self, head: int, has_ended: bool) -> Path:
        state, trail = self._states[head].tolist(), [head]
        while len(trail) < _KEPT_NODES and (before := int(self._states[trail[-1], _BEFORE])) >= self._bounds[0]:
            trail.append(before)
        spread = math.sqrt(state[_XX] * state[_YY])
        return Path(
            int(state[_NUMBER]),
            state[_SCORE],
            [Candidate(*row) for row in self._nodes.take(trail[::-1]).tolist()],
            has_ended,
            int(state[_LENGTH]),
            state[_QUERY_START],
            state[_REFERENCE_START],
            state[_REFERENCE_END],
            state[_XY] / spread if spread > 0 else 0.0,
        )


_RULES = ("same_shot", "next_shot", "fastest", "slack", "wander")


@subroutine
def transition(nodes: Candidates, first: int, second: int, rules: Doubles) -> float:
    """The transition constraint for two nodes of one reference: equation 13, within the bounds of time and place."""
    same_shot, next_shot, fastest, slack, wander = rules[0], rules[1], rules[2], rules[3], rules[4]
    if nodes[second]["query_time"] < nodes[first]["query_time"]:  # A lens comes late.
        first, second = second, first
    before, after = nodes[first], nodes[second]
    if before["pose"] != after["pose"] or not 0 <= after["shot"] - before["shot"] <= 1:
        return 0.0
    reach = fastest * (after["query_time"] - before["query_time"])
    if not -slack <= after["reference_time"] - before["reference_time"] <= slack + reach:
        return 0.0
    for axis in range(2):
        if abs(_centre(after["placement"], axis) - _centre(before["placement"], axis)) > wander:
            return 0.0
    return float(same_shot if after["shot"] == before["shot"] else next_shot)


@subroutine
def _centre(placement: Doubles, axis: int) -> float:
    """Where the middle of the reference's picture is in the query's."""
    along = (placement[axis, 0] + placement[axis, 1]) / 2 + placement[axis, 2]
    return float(along / ((placement[2, 0] + placement[2, 1]) / 2 + placement[2, 2]))


def _neighbours(nodes: Candidates, count: int) -> tuple[Integers, Integers, Integers]:
    """Only a node of the same reference, and of a shot next to its own, can come before a node.

    Gives the first `count` nodes in the order of their shots, and for each of the rest where those start and stop.
    """
    keys = nodes["reference"] * _MOST_SHOTS + nodes["shot"]
    order = keys[:count].argsort(kind="stable")
    ordered, later = keys[order], keys[count:]
    return order, ordered.searchsorted(later - 1), ordered.searchsorted(later + 2)


@kernel
def _extend(
    nodes: Candidates,
    states: Doubles,
    oldest: int,
    order: Integers,
    firsts: Integers,
    stops: Integers,
    start: int,
    number: int,
    rules: Doubles,
) -> None:
    """Equations 17 to 20, for the nodes from `start` on. Only they have an emission now (equation 14)."""
    for new in range(start, start + len(firsts)):
        node, best, carried = nodes[new], -1, 0.0
        for near in range(firsts[new - start], stops[new - start]):
            old = oldest + order[near]
            if states[old, _SCORE] > carried and nodes[old]["reference"] == node["reference"]:
                score = states[old, _SCORE] * transition(nodes, old, new, rules)
                if score > carried:
                    best, carried = old, score
        state = states[new]
        for column in range(_COLUMNS):
            state[column] = states[best, column] if best >= 0 else 0.0
        if best < 0:
            state[_NUMBER], state[_QUERY_START] = number + new - start, node["query_start"]
            state[_REFERENCE_START] = node["reference_time"]
        state[_SCORE], state[_BEFORE] = carried + node["score"], best
        state[_QUERY_START] = min(state[_QUERY_START], node["query_start"])
        state[_REFERENCE_START] = min(state[_REFERENCE_START], node["reference_time"])
        state[_REFERENCE_END] = max(state[_REFERENCE_END], node["reference_until"])
        _correlate(state, node["query_time"], node["reference_time"])


@subroutine
def _correlate(state: Doubles, x: float, y: float) -> None:
    """Adds a node to the sums of equation 21. They are kept about their means, or a day's times would swamp them."""
    state[_LENGTH] += 1
    off_x, off_y = x - state[_MEAN_X], y - state[_MEAN_Y]
    state[_MEAN_X] += off_x / state[_LENGTH]
    state[_MEAN_Y] += off_y / state[_LENGTH]
    state[_XX] += off_x * (x - state[_MEAN_X])
    state[_XY] += off_x * (y - state[_MEAN_Y])
    state[_YY] += off_y * (y - state[_MEAN_Y])


@kernel
def _heads(states: Doubles, start: int, stop: int, end: int, least_score: float, least_nodes: int) -> Integers:
    """Of one moment's states, the best of each path that has no state after `stop`."""
    numbers = np.empty(end - start, np.int64)
    for n in range(start, end):
        numbers[n - start] = states[n, _NUMBER]
    heads, count = np.empty(stop - start, np.int64), 0
    for n in range(start, stop):
        if states[n, _SCORE] < least_score or states[n, _LENGTH] < least_nodes:
            continue
        is_head = True
        for other in range(end - 1, start - 1, -1):
            if numbers[other - start] == numbers[n - start]:
                is_head = other < stop and (states[other, _SCORE], n) <= (states[n, _SCORE], other)
                if not is_head:
                    break
        heads[count] = n
        count += is_head
    return heads[:count]
