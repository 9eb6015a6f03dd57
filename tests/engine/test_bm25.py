import math
from types import SimpleNamespace

import numpy as np
import pytest

from framefuse.clues import Description, Evidence, Keyframe, Words
from framefuse.index.inverted import InvertedIndex
from framefuse.presets import FRAME_FUSION

VOCABULARY = SimpleNamespace(stems=4096)


def words(stems, signature=0):
    column = np.array(stems, np.int32)[:, None]
    return Words(column, np.zeros(column.shape, np.uint8), np.full(column.shape, signature, np.uint32))


def points(count):
    return np.array([(0.1 + 0.11 * n, 0.2 + 0.3 * (n % 3), 0.01) for n in range(count)], np.float32)


def searcher_of(index, documents):
    """Each document is a reference of one keyframe."""
    built = [index.build(Description(1, [Keyframe(0, 0, points(len(d)), words(d))]), VOCABULARY) for d in documents]
    merged = index.merge([(each, np.array([0])) for each in built])
    return index.open([(index.load(merged), np.arange(len(documents)))], [index.summarise(merged)])


def evidence(stems, signature=0):
    return Evidence(0, points(len(stems)), words(stems, signature), np.eye(3))


def scores(index, documents, stems, signature=0):
    """Of the documents that share at least three words with the query."""
    (ranking,) = searcher_of(index, documents).rank(evidence(stems, signature))
    return dict(zip((ranking.documents >> 3).tolist(), ranking.scores.tolist(), strict=True))


# Seven documents with 28 words in all, so the mean length is 4. Words 1 and 2 are in two, 3 and 4 in one.
DOCUMENTS = [[1, 2, 3], [1, 2, 4, 5, 6], *([n, n + 1, n + 2, n + 3] for n in range(100, 150, 10))]
IN_ONE, IN_TWO = math.log(6.5 / 1.5), math.log(5.5 / 2.5)
PLAIN = InvertedIndex(k=2, b=0.75, k3=1, prior_documents=0, hamming_width=6)


def test_scores_are_those_of_the_formula_worked_by_hand():
    short, long = 3 / (1 + 2 * (0.25 + 0.75 * 3 / 4)), 3 / (1 + 2 * (0.25 + 0.75 * 5 / 4))
    expected = {0: (2 * IN_TWO + IN_ONE) * short, 1: (2 * IN_TWO + IN_ONE) * long}
    assert scores(PLAIN, DOCUMENTS, [1, 2, 3, 4]) == pytest.approx(expected, rel=1e-5)


def test_a_word_that_the_query_repeats_saturates():
    short = 3 / (1 + 2 * (0.25 + 0.75 * 3 / 4))
    expected = (2 * IN_TWO + IN_ONE * 2 * 3 / (1 + 3)) * short
    assert scores(PLAIN, DOCUMENTS, [1, 2, 3, 3, 3]) == pytest.approx({0: expected}, rel=1e-5)


def test_a_signature_that_differs_lowers_the_frequency_and_then_ends_the_match():
    frequency = math.exp(-((3 / 6) ** 2))
    expected = (2 * IN_TWO + IN_ONE) * 3 * frequency / (frequency + 2 * (0.25 + 0.75 * 3 / 4))
    assert scores(PLAIN, DOCUMENTS, [1, 2, 3], signature=0b111) == pytest.approx({0: expected}, rel=1e-5)
    assert scores(PLAIN, DOCUMENTS, [1, 2, 3], signature=0xFFFF) == {}


def test_the_papers_preset_counts_true_frequencies_and_normalises_from_the_first_left_out_to_the_query_itself():
    index, documents = FRAME_FUSION.create("index"), [[1, 1, 3], *DOCUMENTS[1:]]
    short, long = 2 * (0.25 + 0.75 * 3 / 4), 2 * (0.25 + 0.75 * 5 / 4)
    own = 2 * IN_TWO * 2 * 3 / (2 + short) + IN_ONE * 3 / (1 + short)
    other = 2 * IN_TWO * 3 / (1 + long)
    found = index.conclude([searcher_of(index, documents).search(evidence([1, 1, 3]))])
    assert found["reference"].tolist() == [0, 1]
    assert found["rank"].tolist() == pytest.approx([own, other], rel=1e-5)
    assert found["score"].tolist() == pytest.approx([1, other / own], rel=1e-5)
