import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from framefuse.clues import CANDIDATE, Candidate
from framefuse.fusion.viterbi import ViterbiFuser

STEP = 0.5


def candidate(moment, reference=0, time=None, shot=0, score=1.0, x=0.0):
    time = moment * STEP if time is None else time
    placement = np.array([[1, 0, x], [0, 1, 0], [0, 0, 1.0]])
    return Candidate(*[moment * STEP] * 3, reference, time, time + 1, shot, 0, score, score, score, placement)


def fuse(fuser, moments):
    fusion = fuser.start()
    arrays = (np.array([tuple(each) for each in listed], CANDIDATE) for listed in moments)
    paths = [path for moment, each in enumerate(arrays) for path in fusion.push(moment * STEP, each)]
    return paths + fusion.finish()


def brute_force(fuser, moments):
    """The best score of any choice of at most one candidate a moment, by the paper's recurrence."""
    best = 0.0
    for choice in itertools.product(*([None, *each] for each in moments)):
        chain = [(moment, each) for moment, each in enumerate(choice) if each]
        score = chain[0][1].score if chain else 0
        for (earlier, before), (later, after) in itertools.pairwise(chain):
            step = after.reference_time - before.reference_time
            is_allowed = (
                later - earlier <= fuser.gap
                and before.reference == after.reference
                and after.shot - before.shot in (0, 1)
                and -fuser.slack <= step <= fuser.slack + fuser.fastest * (later - earlier) * STEP
            )
            weight = fuser.same_shot if after.shot == before.shot else fuser.next_shot
            score = score * weight + after.score if is_allowed else -np.inf
        best = max(best, score)
    return best


choices = st.tuples(st.integers(0, 1), st.integers(0, 12), st.integers(0, 2), st.floats(0.1, 5))


@given(st.lists(st.lists(choices, max_size=3), min_size=1, max_size=6), st.integers(1, 3))
def test_the_best_path_is_that_of_a_brute_force_search(lists, gap):
    fuser = ViterbiFuser(gap=gap, least_score=0)
    moments = [[candidate(moment, *each) for each in listed] for moment, listed in enumerate(lists)]
    found = max((path.score for path in fuse(fuser, moments)), default=0)
    assert found == pytest.approx(brute_force(fuser, moments))


@pytest.mark.parametrize(("silence", "scores"), [(2, [2]), (3, [1, 1])])
def test_a_path_ends_after_its_gap(silence, scores):
    moments = [[candidate(0)], *[[]] * silence, [candidate(silence + 1)]]
    assert [path.score for path in fuse(ViterbiFuser(gap=3, least_score=0), moments) if path.has_ended] == scores


def test_two_places_on_the_screen_are_two_paths():
    moments = [[candidate(n, x=-0.3), candidate(n, x=0.3)] for n in range(4)]
    assert [path.score for path in fuse(ViterbiFuser(), moments) if path.has_ended] == [4, 4]


def test_a_weak_path_is_not_passed_on():
    assert fuse(ViterbiFuser(least_score=2.5), [[candidate(0)], [candidate(1)]]) == []


def test_a_long_path_keeps_its_figures_and_only_its_latest_nodes():
    times = 86_000 + np.arange(300) * STEP + np.random.default_rng(1).uniform(-1, 1, 300)
    moments = [[candidate(n, time=time), candidate(n, reference=n + 1)] for n, time in enumerate(times)]
    (path,) = fuse(ViterbiFuser(least_nodes=6, passes_growing=False), moments)
    assert (path.length, path.score, path.query_start) == (300, 300, 0)
    assert (path.reference_start, path.reference_end) == (times.min(), times.max() + 1)
    assert path.correlation == pytest.approx(np.corrcoef(np.arange(300), times)[0, 1], abs=1e-9)
    assert [node.reference_time for node in path.nodes] == times[-8:].tolist()


def test_with_no_gap_each_candidate_stands_alone():
    paths = fuse(ViterbiFuser(gap=0, least_score=0), [[candidate(n)] for n in range(3)])
    assert [path.length for path in paths if path.has_ended] == [1, 1, 1]
