"""What passes between the inner services."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framefuse import checks
from framefuse.clues import CANDIDATE, Candidate, Candidates, Evidence, Lens, Moment, Shortlist, Words
from framefuse.errors import UsageError
from framefuse.video.picture import Picture
from framefuse_api.v1 import clues_pb2 as pb
from framefuse_api.v1 import extractor_pb2

_TYPES = {np.dtype(name.removeprefix("TYPE_").lower()): number for name, number in pb.Tensor.Type.items() if number}
_KINDS = {number: kind for kind, number in _TYPES.items()}
_SCALARS = Candidate._fields[:-1]
_PICTURES_A_PART = 32


def _tensor(array: NDArray[Any], kind: type[np.generic]) -> pb.Tensor:
    return pb.Tensor(type=_TYPES[np.dtype(kind)], shape=array.shape, data=array.astype(kind, copy=False).tobytes())


def _array(tensor: pb.Tensor) -> Any:
    shape, data, kind = tuple(tensor.shape), tensor.data, _KINDS.get(tensor.type)
    if kind is None or len(shape) != 2 or min(shape) < 0 or len(data) != math.prod(shape) * kind.itemsize:
        raise UsageError(f"a tensor of the shape {shape} lacks a type, two axes, or the bytes for them")
    return np.frombuffer(bytearray(data), kind).reshape(shape)  # Read-only arrays would be compiled for anew.


def _matrix(numbers: Sequence[float]) -> NDArray[np.float64]:
    if len(numbers) != 9:
        raise UsageError("a map must have 9 numbers")
    return np.array(numbers[:]).reshape(3, 3)


def write_evidence(evidence: Evidence) -> pb.Evidence:
    return pb.Evidence(
        time=evidence.time,
        points=_tensor(evidence.points, np.float32),
        stems=_tensor(evidence.words.stems, np.int32),
        poses=_tensor(evidence.words.poses, np.uint8),
        signatures=_tensor(evidence.words.signatures, np.uint32),
        to_picture=evidence.to_picture.ravel().tolist(),
    )


def read_evidence(message: pb.Evidence) -> Evidence:
    words = Words(_array(message.stems), _array(message.poses), _array(message.signatures))
    return Evidence(message.time, *checks.points_and_words(_array(message.points), words), _matrix(message.to_picture))


def write_lens(lens: Lens) -> pb.Lens:
    own = lens.trajectories
    return pb.Lens(
        start=own.start,
        middle=own.middle,
        end=own.end,
        places=_tensor(own.places, np.float32),
        descriptors=_tensor(own.descriptors, np.int8),
        labels=_tensor(lens.labels, np.int16),
        frequencies=_tensor(lens.frequencies, np.float32),
        permutations=_tensor(lens.permutations, np.int64),
    )


def read_lens(message: pb.Lens) -> Lens:
    tensors = (message.places, message.descriptors, message.labels, message.frequencies, message.permutations)
    return checks.lens(message.start, message.middle, message.end, 0, *map(_array, tensors))


def write_moment(moment: Moment) -> extractor_pb2.Moment:
    views, lenses = map(write_evidence, moment.views), map(write_lens, moment.lenses)
    return extractor_pb2.Moment(time=moment.time, views=views, lenses=lenses)


def write_candidates(candidates: Candidates) -> list[pb.Candidate]:
    return [
        pb.Candidate(**dict(zip(_SCALARS, scalars, strict=True)), placement=placement.ravel().tolist())
        for *scalars, placement in candidates.tolist()
    ]


def read_candidates(messages: Iterable[pb.Candidate]) -> Candidates:
    rows = [(*(getattr(each, name) for name in _SCALARS), _matrix(each.placement)) for each in messages]
    return np.array(rows, CANDIDATE)


def write_shortlist(shortlist: Shortlist) -> pb.Shortlist:
    return pb.Shortlist(ranks=shortlist.ranks.tolist(), candidates=write_candidates(shortlist.candidates))


def read_shortlist(message: pb.Shortlist) -> Shortlist:
    return Shortlist(np.array(message.ranks[:], np.float32), read_candidates(message.candidates))


def write_footage(pictures: Sequence[Picture], seconds: float) -> Iterator[pb.Footage]:
    """In parts that each fit in a message."""
    for first in range(0, max(len(pictures), 1), _PICTURES_A_PART):
        part = pb.Footage(has_more=first + _PICTURES_A_PART < len(pictures), seconds=seconds)
        for each in pictures[first : first + _PICTURES_A_PART]:
            pixels = part.pictures.add(time=each.time, aspect=each.aspect).pixels  # In place, which spares two copies.
            pixels.type, pixels.shape[:], pixels.data = pb.Tensor.TYPE_UINT8, each.pixels.shape, each.pixels.tobytes()
        yield part


def read_pictures(footage: pb.Footage) -> list[Picture]:
    return [Picture(each.time, checks.shaped(_array(each.pixels), np.uint8), each.aspect) for each in footage.pictures]
