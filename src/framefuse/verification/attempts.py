"""Chooses which nodes of the fuser's paths are tried, so that a path that is only chance costs little."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from framefuse.clues import Candidate, Path

_FAILURES_A_MOMENT = 2

Trial = Callable[[Path, Candidate], bool]
"""Verifies a node, and says whether that failed. One that needs no verifying has not."""


@dataclass
class _Record:
    """What has been tried of one path. Each failure makes it earn more before the next try."""

    tried: set[float] = field(default_factory=set)
    failures: int = 0
    next_score: float = 0.0


class Attempts:
    def __init__(self) -> None:
        self._records: dict[int, _Record] = {}

    def make(self, paths: Sequence[Path], fails: Trial) -> None:
        failures = 0
        for path in sorted(paths, key=lambda path: -path.nodes[-1].score):
            record = self._records.setdefault(path.number, _Record())
            has_turn = failures < _FAILURES_A_MOMENT or (path.has_ended and not record.failures)
            if has_turn and path.score >= record.next_score:
                failures += _any_fails(path, record, fails)
            if path.has_ended:
                del self._records[path.number]


def _any_fails(path: Path, record: _Record, fails: Trial) -> bool:
    """Tries the new nodes, best first."""
    record.tried &= {node.query_time for node in path.nodes}
    for node in sorted(path.nodes, key=lambda node: -node.score):
        if node.query_time not in record.tried:
            record.tried.add(node.query_time)
            if fails(path, node):
                record.failures += 1
                record.next_score = path.score + min(1.5 * 2**record.failures, 60)
                return True
    return False
