"""Okapi BM25 over visual words (Wei et al., equations 1 and 2).

A document is a keyframe in one pose. A word's frequency in it is soft: 1 for the same signature,
falling with the Hamming distance.
"""

import numpy as np

from framefuse import poses
from framefuse.arrays import Doubles, Flags, Floats, Integers, kernel, subroutine
from framefuse.index.instructions import BLOCK, count_bits, near_in_block, prefetch
from framefuse.index.segment import KEYFRAME_BITS, LOW_STEM_BITS, POSE_BITS, STEM_SHIFT

MATCH = np.dtype([("document", "i4"), ("point", "i4"), ("posting", "u4"), ("weight", "f4")])

_AHEAD = 8  # Words.
_SCATTER = 2654435761  # Knuth's multiplier for hashing.
_KEYFRAME_MASK = (1 << KEYFRAME_BITS) - 1
_RELATIVE = poses.PRODUCT[:, poses.INVERSE]  # The pose that takes a reference's word to the query's.


def rsj_weight(documents: int, holding: Integers) -> Doubles:
    """The Robertson-Sparck Jones weight with no feedback. A word in most documents counts as nothing."""
    return np.log(np.maximum((documents - holding + 0.5) / (holding + 0.5), 1))


@kernel
def query_shares(stems: Integers, k3: float) -> Doubles:
    """BM25's factor for a word's frequency in the query, shared out among its occurrences."""
    size = 64
    while size < 4 * len(stems):
        size *= 2
    held, counts, cells = np.full(size, -1, np.int64), np.zeros(size, np.int32), np.empty(len(stems), np.int64)
    for n, stem in enumerate(stems):
        cell = stem * _SCATTER >> 13 & size - 1
        while held[cell] >= 0 and held[cell] != stem:
            cell = cell + 1 & size - 1
        held[cell], cells[n] = stem, cell
        counts[cell] += 1
    shares = np.empty(len(stems))
    for n, cell in enumerate(cells):
        shares[n] = (k3 + 1) / (k3 + counts[cell])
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
def scan(spans: Integers, limits: Integers, wanted: Integers, signatures: Integers, entries: Integers) -> Integers:
    """A row for each posting whose signature is within its word's limit: the word, and the posting.

    A limit below 0 skips the word.
    """
    room = 0
    for word in range(len(spans)):
        room += (spans[word, 1] - spans[word, 0]) * (limits[word] >= 0)
    hits, count = np.empty((room + 1, 2), np.uint32), 0
    address, entries_address = np.int64(signatures.ctypes.data), np.int64(entries.ctypes.data)
    last_block = np.zeros(BLOCK, np.uint32)
    for word in range(len(spans)):
        # In a large catalog, waiting for memory would take longer than comparing.
        if word + _AHEAD < len(spans) and limits[word + _AHEAD] >= 0:
            coming = spans[word + _AHEAD, 0]
            for ahead in range(coming, min(spans[word + _AHEAD, 1] + 15, coming + 768), 16):
                prefetch(address + 4 * ahead)
        if limits[word] < 0:
            continue
        own, limit, stop = np.uint32(wanted[word]), np.int32(limits[word]), spans[word, 1]
        for first in range(spans[word, 0], stop, BLOCK):
            if first + BLOCK <= len(signatures):
                flags = near_in_block(address + 4 * first, own, limit)
            else:
                for n in range(stop - first):
                    last_block[n] = signatures[first + n]
                flags = near_in_block(last_block.ctypes.data, own, limit)
            flags = np.uint32(flags & (1 << min(stop - first, BLOCK)) - 1)
            while flags:
                below = np.uint32(flags - 1)
                posting = first + count_bits(np.uint32(below & ~flags))
                prefetch(entries_address + 4 * posting)
                hits[count, 0], hits[count, 1] = word, posting
                flags, count = np.uint32(flags & below), count + 1
    return hits[:count]


@kernel
def match(
    hits: Integers,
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
    fewest: int,
) -> np.ndarray:
    """The terms of the BM25 sums, for at least those documents that have `fewest` hits.

    `frequencies` gives the soft frequency for each Hamming distance; if it is empty, postings hold true ones. A word
    that matches all through one reference is divided by its number of matches there to the power of `burst`.
    """
    documents, is_promising = _documents(hits, query_poses.reshape(-1), entries, fewest)
    matches = np.empty(len(hits), MATCH)
    wanted, count, run_stop, damping = query_signatures.reshape(-1), 0, 0, 1.0
    for n in range(len(hits)):
        if not is_promising[n]:
            continue
        word, posting, keyframe = hits[n, 0], hits[n, 1], keyframes[documents[n] >> POSE_BITS]
        if numbers[keyframe["reference"]] < 0:
            continue
        if burst and n >= run_stop:
            run_stop = _end_of_run(hits, documents, keyframes, n, 1)
            damping = (run_stop - _end_of_run(hits, documents, keyframes, n, -1) - 1) ** -burst
        frequency = np.float32(signatures[posting])
        if len(frequencies):
            frequency = frequencies[count_bits(np.uint32(wanted[word] ^ signatures[posting]))]
        saturation = k * (1 - b + b * keyframe["length"] / mean_length)
        matches[count]["weight"] = damping * weights[word] * frequency * (k + 1) / (frequency + saturation)
        matches[count]["document"], matches[count]["posting"] = documents[n], posting
        matches[count]["point"] = word // query_signatures.shape[1]
        count += 1
    return matches[:count]


@kernel
def _documents(hits: Integers, query_poses: Integers, entries: Integers, fewest: int) -> tuple[Integers, Flags]:
    """Each hit's document, and whether that may have `fewest` hits. Nearly all hits are alone, and by chance."""
    size = 1024
    while size < 8 * len(hits):
        size *= 2
    documents, counts = np.empty(len(hits), np.uint32), np.zeros(size, np.uint8)
    for n in range(len(hits)):
        entry = entries[hits[n, 1]]
        documents[n] = entry & _KEYFRAME_MASK << POSE_BITS | _RELATIVE[query_poses[hits[n, 0]], entry & 7]
    for document in documents:
        cell = np.uint64(document * _SCATTER >> 13 & size - 1)
        counts[cell] += counts[cell] < fewest
    is_promising = np.empty(len(hits), np.bool_)
    for n in range(len(hits)):
        is_promising[n] = counts[np.uint64(documents[n] * _SCATTER >> 13 & size - 1)] >= fewest
    return documents, is_promising


@subroutine
def _end_of_run(hits: Integers, documents: Integers, keyframes: np.ndarray, start: int, step: int) -> int:
    """The first hit from `start` on that has another word or another reference."""
    n, reference = start + step, keyframes[documents[start] >> POSE_BITS]["reference"]
    while 0 <= n < len(hits) and hits[n, 0] == hits[start, 0]:
        if keyframes[documents[n] >> POSE_BITS]["reference"] != reference:
            break
        n += step
    return n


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
        cell = document * _SCATTER >> 13 & size - 1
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
