"""Okapi BM25 over visual words (Wei et al., equations 1 and 2).

A document is a keyframe in one pose. A word's frequency in it is soft: 1 for the same signature,
falling with the Hamming distance.
"""

import numpy as np

from framefuse import poses
from framefuse.arrays import Doubles, Floats, Integers, kernel
from framefuse.index.instructions import count_bits, prefetch
from framefuse.index.segment import KEYFRAME_BITS, LOW_STEM_BITS, POSE_BITS, STEM_SHIFT

MATCH = np.dtype([("document", "i4"), ("point", "i4"), ("posting", "u4"), ("weight", "f4")])

_BLOCK = 32
_BITS = (1 << np.arange(_BLOCK)).astype(np.uint32)
_AHEAD = 4  # Words.
_KEYFRAME_MASK = (1 << KEYFRAME_BITS) - 1
_RELATIVE = poses.PRODUCT[:, poses.INVERSE]  # The pose that takes a reference's word to the query's.


def rsj_weight(documents: int, holding: Integers) -> Doubles:
    """The Robertson-Sparck Jones weight with no feedback. A word in most documents counts as nothing."""
    return np.log(np.maximum((documents - holding + 0.5) / (holding + 0.5), 1))


def query_shares(stems: Integers, k3: float) -> Doubles:
    """BM25's factor for a word's frequency in the query, shared out among its occurrences."""
    _, which, counts = np.unique(stems, return_inverse=True, return_counts=True)
    shares: Doubles = (k3 + 1) / (k3 + counts[which])
    return shares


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
    limits: Integers,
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
    near = np.empty(_BLOCK, np.uint32)
    for word in range(len(spans)):
        start, stop = spans[word, 0], spans[word, 1]
        if weights[word] == 0 or start == stop:
            continue
        if count + stop - start > len(out):
            return -1
        if word + _AHEAD < len(spans) and weights[word + _AHEAD]:
            _prefetch(signatures, spans[word + _AHEAD, 0], spans[word + _AHEAD, 1])
        point, rank = word // words_each, word % words_each
        signature = query_signatures[point, rank]
        if stop - start > len(near):
            near = np.empty(2 * (stop - start), np.uint32)
        run_start, run_reference = count, np.int64(-1)
        for n in range(_find_near(signatures, start, stop, signature, limits[word] + 1, near)):
            posting = near[n]
            distance = count_bits(np.uint32(signature ^ signatures[posting]))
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
def _find_near(signatures: Integers, start: int, stop: int, signature: int, limit: int, near: Integers) -> int:
    """The postings whose distance is below `limit`. Nearly all blocks have none, and that test is vectorised."""
    count, own, bound = 0, np.uint32(signature), np.uint32(limit)
    whole = start + (stop - start) // _BLOCK * _BLOCK
    for first in range(start, whole, _BLOCK):
        flags = np.uint32(0)
        for n in range(_BLOCK):
            is_near = np.uint32(count_bits(np.uint32(own ^ signatures[np.uint64(first + n)])) < bound)
            flags = np.uint32(flags | np.uint32(is_near * _BITS[n]))
        while flags:
            below = np.uint32(flags - 1)
            near[count] = first + count_bits(np.uint32(below & ~flags))
            flags, count = np.uint32(flags & below), count + 1
    for posting in range(np.uint64(whole), np.uint64(stop)):
        near[count] = posting
        count += count_bits(np.uint32(own ^ signatures[posting])) < bound
    return count


@kernel
def _prefetch(signatures: Integers, start: int, stop: int) -> None:
    """In a large catalog, waiting for memory would take longer than comparing."""
    for posting in range(start, min(stop, start + 512), 16):
        prefetch(signatures.ctypes.data + 4 * posting)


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
