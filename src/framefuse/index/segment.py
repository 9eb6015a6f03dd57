"""The layout of a segment, and how segments are built and merged.

A posting takes ten bytes, in three arrays that are sorted by stem and then by keyframe:

    signatures   32 bits; in an index without signatures, the frequency of the word
    entries      the stem's low 8 bits, the keyframe's 21, the pose's 3
    places       the cell of a 90x90 grid in 13 bits, the size in half octaves in 3

`directory` says where each run of stems starts. Its runs are as long as keeps it small beside the
postings, so a segment of one short clip pays little for a large vocabulary.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from framefuse.arrays import Arrays, Floats, Integers
from framefuse.clues import Description
from framefuse.errors import LimitError

POSE_BITS, KEYFRAME_BITS, LOW_STEM_BITS = 3, 21, 8
STEM_SHIFT = POSE_BITS + KEYFRAME_BITS
GRID = 90
SIZE_BITS = 3

_POSTINGS_PER_RUN = 16

KEYFRAME = np.dtype([("reference", "<u4"), ("time", "<f4"), ("shot", "<u4"), ("length", "<u2")])
REFERENCE = np.dtype([("aspect", "<f4"), ("finest", "<f4")])


class Segment(NamedTuple):
    shape: Integers
    """The number of stems, and the base-2 logarithm of the stems in a run."""
    directory: Integers
    signatures: Integers
    entries: Integers
    places: Integers
    keyframes: np.ndarray
    references: np.ndarray

    def holding(self) -> Integers:
        """For each stem, the keyframes that hold it."""
        count, run_bits = self.shape.tolist()
        return np.bincount(self.stems(), minlength=count) if run_bits else np.diff(self.directory).astype(np.int64)

    def stems(self) -> Integers:
        runs = np.repeat(np.arange(len(self.directory) - 1, dtype=np.uint32), np.diff(self.directory))
        high = runs << int(self.shape[1]) >> LOW_STEM_BITS << LOW_STEM_BITS
        return high | self.entries >> STEM_SHIFT


def build(description: Description, stem_count: int, with_signatures: bool) -> Segment:
    frames = description.keyframes
    keyframes = np.zeros(len(frames), KEYFRAME)
    finest = min((float(frame.points[:, 2].min()) for frame in frames), default=1.0)
    columns: list[list[Integers]] = [[np.empty(0, np.uint32)] * 4]
    for number, frame in enumerate(frames):
        # One posting for each stem: a repeated pattern then counts once, and a list's length is
        # the number of keyframes that hold the stem.
        stems, kept, counts = np.unique(frame.words.stems[:, 0], return_index=True, return_counts=True)
        signatures = frame.words.signatures[kept, 0] if with_signatures else counts
        entries = frame.words.poses[kept, 0].astype(np.uint32) | number << POSE_BITS
        columns.append([stems, signatures, entries, _places(frame.points[kept], finest)])
        keyframes[number] = (0, frame.time, frame.shot, len(stems) if with_signatures else counts.sum())
    references = np.array([(description.aspect, finest)], REFERENCE)
    return assemble(stem_count, columns, keyframes, references)


def merge(parts: Sequence[tuple[Arrays, Integers]]) -> Segment:
    columns, keyframes, references = [], [], []
    keyframe_count = reference_count = 0
    for arrays, numbers in parts:
        segment = Segment(**arrays)
        is_live = numbers >= 0
        is_live_keyframe = is_live[segment.keyframes["reference"]]
        new_keyframe = (np.cumsum(is_live_keyframe) - 1 + keyframe_count).astype(np.uint32)
        keyframe = segment.entries >> POSE_BITS & (1 << KEYFRAME_BITS) - 1
        kept = is_live_keyframe[keyframe]
        entries = new_keyframe[keyframe[kept]] << POSE_BITS | segment.entries[kept] & (1 << POSE_BITS) - 1
        columns.append([segment.stems()[kept], segment.signatures[kept], entries, segment.places[kept]])
        keyframes.append(segment.keyframes[is_live_keyframe])
        keyframes[-1]["reference"] = (np.cumsum(is_live) - 1 + reference_count)[keyframes[-1]["reference"]]
        references.append(segment.references[is_live])
        keyframe_count += len(keyframes[-1])
        reference_count += len(references[-1])
    return assemble(int(segment.shape[0]), columns, np.concatenate(keyframes), np.concatenate(references))


def _places(points: Floats, finest: float) -> Integers:
    x, y = (points[:, :2] * GRID).astype(np.uint16).clip(0, GRID - 1).T
    size = np.round(2 * np.log2(points[:, 2] / finest)).clip(0, (1 << SIZE_BITS) - 1).astype(np.uint16)
    places: Integers = (y * GRID + x) << SIZE_BITS | size
    return places


def assemble(stem_count: int, columns: list[list[Integers]], keyframes: np.ndarray, references: np.ndarray) -> Segment:
    if len(keyframes) > 1 << KEYFRAME_BITS:
        raise LimitError(f"a segment holds at most {1 << KEYFRAME_BITS} keyframes")
    stems, signatures, entries, places = (
        np.concatenate(column, dtype=kind, casting="unsafe")
        for column, kind in zip(zip(*columns, strict=True), ("<u4", "<u4", "<u4", "<u2"), strict=True)
    )
    order = np.argsort(stems, kind="stable")
    run_bits = min(LOW_STEM_BITS, (stem_count * _POSTINGS_PER_RUN // max(len(stems), 1)).bit_length())
    counts = np.bincount(stems >> run_bits, minlength=(stem_count - 1 >> run_bits) + 1)
    directory = np.concatenate([[0], np.cumsum(counts)]).astype("<u4")
    entries |= stems << STEM_SHIFT
    shape = np.array([stem_count, run_bits], "<i8")
    return Segment(shape, directory, signatures[order], entries[order], places[order], keyframes, references)
