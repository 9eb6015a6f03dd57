"""Bao et al.'s parts, each against what the paper says of it."""

import cv2
import footage
import numpy as np
import pytest

from framefuse import Catalog, poses
from framefuse.clues import Shortlist, no_candidates
from framefuse.lenses import motion
from framefuse.lenses.grades import GradeIndex, match_within_labels
from framefuse.lenses.graph import Graph, build
from framefuse.lenses.words import MotionWords, steered_affinity_propagation
from framefuse.presets import COMBINED, GRADE_MATCH
from framefuse.video.picture import Picture

SPEEDS = np.array([1.0, 2.0, 3.0])


def lenses_of(clip, **settings):
    tracker = GRADE_MATCH.changed("tracker", **settings).create("tracker")
    tracking = tracker.start(GRADE_MATCH.create("features"), is_query=False)
    pictures = (Picture(n / 25, cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), 16 / 9) for n, frame in enumerate(clip))
    return [lens for picture in pictures for lens in tracking.push(picture)] + tracking.finish(len(clip) / 25)


def test_a_lens_ends_at_a_cut_and_at_its_cap():
    lenses = lenses_of(footage.scene(1, 2) + footage.scene(2, 4))
    assert [(lens.start, lens.end) for lens in lenses] == [(0, 2), (2, 5), (5, 6)]


def test_a_pan_gives_steps_of_one_kind_and_a_short_trajectory_is_dropped():
    (wide,) = footage.scene(3, 1 / 25, size=(768, 216))
    pan = [wide[:, 5 * n : 5 * n + 384] for n in range(25)]  # 0.43 of the picture's unit in a second, leftwards.
    (lens,) = lenses_of(pan)
    assert lens.histograms.sum(axis=1) == pytest.approx(1)
    assert lens.histograms.mean(axis=0).argmax() == motion.kind_of(-2.5, 0.0, SPEEDS)
    assert [len(lenses_of(pan[:count])[0].places) > 0 for count in (2, 3)] == [False, True]


def test_there_are_25_kinds_of_step_and_a_pose_permutes_them():
    steps = np.random.default_rng(1).normal(0, 2, (2000, 2))

    def histogram(steps):
        return np.bincount([motion.kind_of(x, y, SPEEDS) for x, y in steps])

    assert np.count_nonzero(histogram(steps)) == 25
    for matrix, order in zip(poses.MATRICES, motion.PERMUTATIONS, strict=True):
        assert histogram(steps @ matrix.T).tolist() == histogram(steps)[order].tolist()


@pytest.mark.parametrize("count", [3, 17])
def test_affinity_propagation_is_steered_to_the_count(count):
    random = np.random.default_rng(1)
    points = random.dirichlet(np.full(25, 0.2), 200).astype(np.float32)
    assert len(np.unique(steered_affinity_propagation(points, count, random), axis=0)) == count


def test_frequencies_are_equation_3():
    words = MotionWords(np.eye(25, dtype=np.float32)[:3], np.array([1, 2, 5], np.float32), 1)
    labels, frequencies = words.weigh(np.eye(25, dtype=np.float32)[[0, 1, 1, 0, 0]], 8)
    assert labels.tolist() == [[0, 1, 1, 0, 0]]
    assert frequencies[0] == pytest.approx([0.6, 0.8, 0])


def test_descriptors_match_only_within_a_label():
    descriptors = (100 * np.eye(3)).astype(np.int8)
    labels, sorted_labels = np.array([[0, 7, 1], [0, 1, 1]], np.int16)
    assert match_within_labels(labels, descriptors, sorted_labels, descriptors, 100).tolist() == [0, -1, 2]


def shortlist(*rows):
    found = no_candidates(len(rows))
    found["reference"], found["rank"], found["score"] = zip(*rows, strict=True)
    return Shortlist(found["rank"], found)


def test_the_ratio_is_applied_after_shards_are_merged():
    index = GradeIndex(clear_ratio=0.5, frequency_share=0.25, least_score=0.3)
    one, other = shortlist((1, 0.9, 0.0), (2, 0.2, 0.0)), shortlist((3, 0.8, 0.4))
    assert index.conclude([one])[["reference", "score"]].tolist() == [(1, 0.9)]
    assert index.conclude([one, other])[["reference", "score"]].tolist() == [
        (3, pytest.approx(0.25 * 0.8 + 0.75 * 0.4))
    ]
    assert len(index.conclude([one, shortlist((3, 0.8, 0.1))])) == 0


def test_the_graph_gives_as_many_live_lenses_as_are_asked_for_though_all_are_equal():
    vectors = np.tile(np.eye(82, dtype=np.float32)[:1], (3000, 1))
    is_live = np.arange(3000) % 100 == 99
    found, cosines = Graph(build(vectors), vectors).nearest(vectors[0], 30, is_live)
    assert (sorted(found), set(cosines)) == (np.flatnonzero(is_live).tolist(), {1})


def test_in_the_combined_preset_lenses_alone_find_a_mirrored_copy(video, tmp_path):
    with Catalog(tmp_path) as catalog:
        catalog.create(COMBINED.changed("index", unit=1e9))  # The candidates of frames count as nothing.
        catalog.add(video(footage.scene(7, 6)), "scene")
        (copy,) = catalog.detect(video([frame[:, ::-1] for frame in footage.scene(7, 4, start=1)]))
    assert (footage.spans([copy]), copy.mirrored) == ([footage.near("scene", 0, 4, 1, 5)], True)
