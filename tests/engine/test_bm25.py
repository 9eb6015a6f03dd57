import math
from types import SimpleNamespace

import numpy as np
import pytest

from framefuse.index.inverted import InvertedIndex
from framefuse.stages import Description, Evidence, Keyframe, Words

VOCABULARY = SimpleNamespace(stems=4096)


def words(stems, signature=0):
    column = np.array(stems, np.int32)[:, None]
    return Words(column, np.zeros(column.shape, np.uint8), np.full(column.shape, signature, np.uint32))


def points(count):
    return np.array([(0.1 + 0.11 * n, 0.2 + 0.3 * (n % 3), 0.01) for n in range(count)], np.float32)


def scores(index, documents, stems, signature=0):
    """Of the documents, each a reference of one keyframe, that share at least three words with the query."""
    built = [index.build(Description(1, [Keyframe(0, 0, points(len(d)), words(d))]), VOCABULARY) for d in documents]
    merged = index.merge([(each, np.array([0])) for each in built])
    searcher = index.open([(merged, np.arange(len(documents)))])
    (ranking,) = searcher.shards[0].rank(Evidence(0, points(len(stems)), words(stems, signature), np.eye(3)))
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
