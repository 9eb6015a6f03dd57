"""Okapi BM25 over visual words (Wei et al., equations 1 and 2).

A document is a keyframe in one pose. A word's frequency in it is soft: 1 for the same signature,
falling with the Hamming distance.
"""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from framefuse import poses
from framefuse.arrays import Doubles, Floats, Integers, kernel
from framefuse.index.segment import KEYFRAME_BITS, LOW_STEM_BITS, POSE_BITS, STEM_SHIFT

MATCH = np.dtype([("document", "i4"), ("point", "i4"), ("posting", "u4"), ("weight", "f4")])

_KEYFRAME_MASK = (1 << KEYFRAME_BITS) - 1
_RELATIVE = poses.PRODUCT[:, poses.INVERSE]  # The pose that takes a reference's word to the query's.


def rsj_weight(documents: int, holding: Integers) -> Doubles:
    """The Robertson-Sparck Jones weight with no feedback. A word in most documents counts as nothing."""
    return np.log(np.maximum((documents - holding + 0.5) / (holding + 0.5), 1))


@intrinsic
def _count_bits(_context: Any, value: Any) -> Any:
    return value(value), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@kernel
def locate(stems: Integers, directory: Integers, run_bits: int, entries: Integers) -> Integers:
    """Where each stem's postings start and stop."""
    spans = np.empty((len(stems), 2), np.int64)
    for n in range(len(stems)):
        run = stems[n] >> run_bits
        spans[n, 0], spans[n, 1] = directory[run], directory[run + 1]
    if run_bits:
        for n in range(len(stems)):
            low_bits = stems[n] & (1 << LOW_STEM_BITS) - 1
            start, stop = spans[n, 0], spans[n, 1]
            for side in range(2):
                first, count = start, stop - start
                while count:
                    half = count >> 1
                    is_before = entries[first + half] >> STEM_SHIFT < low_bits + side
                    first, count = (first + half + 1, count - half - 1) if is_before else (first, half)
                spans[n, side] = start = first
    return spans


@kernel
def match(
    spans: Integers,
    weights: Doubles,
    query_signatures: Integers,
    query_poses: Integers,
    signatures: Integers,
    entries: Integers,
    keyframes: np.ndarray,
    numbers: Integers,
    frequencies: Floats,
    k: float,
    b: float,
    mean_length: float,
    burst: float,
    out: np.ndarray,
) -> int:
    """Writes each term of the BM25 sums to `out`, and returns their number, or -1 if it is too small.

    `frequencies` gives the soft frequency for each Hamming distance that counts. A word that matches
    all through one reference is divided by its number of matches there to the power of `burst`.
    """
    words_each, count = query_signatures.shape[1], 0
    for word in range(len(spans)):
        start, stop = spans[word, 0], spans[word, 1]
        if count + stop - start > len(out):
            return -1
        point, rank = word // words_each, word % words_each
        signature = query_signatures[point, rank]
        run_start, run_reference = count, -1
        for posting in range(np.uint64(start), np.uint64(stop)):
            distance = _count_bits(np.uint32(signature ^ signatures[posting]))
            if distance >= len(frequencies):
                continue
            keyframe = entries[posting] >> POSE_BITS & _KEYFRAME_MASK
            reference = np.int64(keyframes[keyframe]["reference"])
            if numbers[reference] < 0:
                continue
            if reference != run_reference:
                _damp(out, run_start, count, burst)
                run_start, run_reference = count, reference
            frequency = frequencies[distance]
            saturation = k * (1 - b + b * keyframes[keyframe]["length"] / mean_length)
            out[count]["weight"] = weights[word] * frequency * (k + 1) / (frequency + saturation)
            out[count]["document"] = keyframe << POSE_BITS | _RELATIVE[query_poses[point, rank], entries[posting] & 7]
            out[count]["point"], out[count]["posting"] = point, posting
            count += 1
        _damp(out, run_start, count, burst)
    return count


@kernel
def _damp(matches: np.ndarray, start: int, stop: int, burst: float) -> None:
    if stop - start > 1:
        factor = (stop - start) ** -burst
        for n in range(start, stop):
            matches[n]["weight"] *= factor


@kernel
def score(matches: np.ndarray, fewest: int) -> tuple[Integers, Floats, Integers, Integers]:
    """Sums the terms of each document that has at least `fewest`.

    Returns the documents, their scores, the last match of each, and for each match the one before.
    """
    size = 64
    while size < 2 * len(matches):
        size *= 2
    last = np.full(size, -1, np.int32)  # A hash table, so that the cost does not grow with the catalog.
    previous = np.empty(len(matches), np.int32)
    counts = np.zeros(size, np.int32)
    full = np.empty(len(matches), np.int32)
    found = 0
    for n in range(len(matches)):
        document = matches[n]["document"]
        cell = document * 2654435761 >> 13 & size - 1
        while last[cell] >= 0 and matches[last[cell]]["document"] != document:
            cell = cell + 1 & size - 1
        previous[n], last[cell] = last[cell], n
        counts[cell] += 1
        if counts[cell] == fewest:
            full[found] = cell
            found += 1
    documents, scores, heads = np.empty(found, np.int32), np.zeros(found, np.float32), np.empty(found, np.int32)
    for d in range(found):
        n = heads[d] = last[full[d]]
        documents[d] = matches[n]["document"]
        while n >= 0:
            scores[d] += matches[n]["weight"]
            n = previous[n]
    return documents, scores, heads, previous
