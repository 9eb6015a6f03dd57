"""Wei et al.'s pruning and localisation."""

from types import SimpleNamespace

import numpy as np

from framefuse.clues import CANDIDATE
from framefuse.pipeline import LocalJudge
from framefuse.presets import FRAME_FUSION

BOUNDS = np.array([0, 10, 20, 30, 40], np.float32)


def spans(*tracks):
    """A track is its first moment and the reference's time at each, or None. Moments are half a second apart."""
    query = SimpleNamespace(is_live=False, has_pictures=True, end_of=lambda time: time + 0.5)
    judge = LocalJudge(FRAME_FUSION, query, SimpleNamespace(id_of=str, record_of=lambda _: {"bounds": BOUNDS}))
    for moment in range(40):
        times = [time for first, track in tracks for n, time in enumerate(track, first) if n == moment and time]
        rows = [(*[moment / 2] * 3, 0, time, time + 0.3, time // 10, 0, 1, 1, 1, np.eye(3)) for time in times]
        assert not judge.push([(moment / 2, np.array(rows, CANDIDATE))]).complete
    return [(c.query_start, c.query_end, c.reference_start, c.reference_end) for c in judge.finish().complete]


def test_a_path_of_six_nodes_is_a_copy_of_whole_shots():
    assert spans((2, [17, 18, 19, 21, 22, 23])) == [(1, 4, 10, 30)]
    assert spans((2, [17, 18, 19, 21, 22])) == []


def test_a_path_that_runs_backwards_or_stands_still_is_pruned():
    assert spans((2, [17, 16, 15, 14, 13, 12])) == spans((2, [15] * 6)) == []


def test_a_gap_of_three_bridges_two_empty_moments():
    assert spans((0, [11, 12, 13, None, None, 14, 15, 16])) == [(0, 4, 10, 20)]
    assert spans((0, [11, 12, 13, None, None, None, 14, 15, 16])) == []
