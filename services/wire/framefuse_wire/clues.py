"""What passes between the inner services. Kernels check no bounds, so whatever is read here is checked first."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framefuse import poses
from framefuse.clues import CANDIDATE, Candidate, Candidates, Evidence, Lens, Moment, Shortlist, Trajectories, Words
from framefuse.errors import UsageError
from framefuse.video.picture import Picture
from framefuse_api.v1 import clues_pb2 as pb
from framefuse_api.v1 import extractor_pb2

_TYPES = {np.dtype(name.removeprefix("TYPE_").lower()): number for name, number in pb.Tensor.Type.items() if number}
_SCALARS = Candidate._fields[:-1]
_PICTURES_A_PART = 32


def _tensor(array: NDArray[Any], kind: type[np.generic]) -> pb.Tensor:
    return pb.Tensor(type=_TYPES[np.dtype(kind)], shape=array.shape, data=array.astype(kind, copy=False).tobytes())


def _array(tensor: pb.Tensor, kind: type[np.generic], rows: int | None = None, columns: int | None = None) -> Any:
    """Every tensor here has two axes."""
    shape, data = tuple(tensor.shape), tensor.data
    fits = len(shape) == 2 and min(shape) >= 0 and rows in (None, shape[0]) and columns in (None, shape[1])
    if not fits or tensor.type != _TYPES[np.dtype(kind)] or len(data) != math.prod(shape) * np.dtype(kind).itemsize:
        raise UsageError(f"a tensor of the shape {shape} has another type, shape or size than its field asks for")
    return np.frombuffer(bytearray(data), kind).reshape(shape)  # Read-only arrays would be compiled for anew.


def _within(array: NDArray[Any], stop: int) -> Any:
    if array.size and not 0 <= array.min() <= array.max() < stop:
        raise UsageError(f"a tensor holds a number that is not from 0 to {stop - 1}")
    return array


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
    points = _array(message.points, np.float32, columns=3)
    stems = _array(message.stems, np.int32, len(points))
    words = Words(
        stems,
        _within(_array(message.poses, np.uint8, *stems.shape), poses.COUNT),
        _array(message.signatures, np.uint32, *stems.shape),
    )
    return Evidence(message.time, points, words, _matrix(message.to_picture))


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
    """A search needs neither its shot nor its histograms."""
    places = _array(message.places, np.float32, columns=2)
    descriptors, labels = (
        _array(message.descriptors, np.int8, len(places)),
        _array(message.labels, np.int16, None, len(places)),
    )
    size = descriptors.shape[1]
    return Lens(
        Trajectories(message.start, message.middle, message.end, 0, places, descriptors, places[:, :0]),
        labels,
        _array(message.frequencies, np.float32, min(len(labels), poses.COUNT)),
        _within(_array(message.permutations, np.int64, len(labels), size), size),
    )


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
    return [Picture(each.time, _array(each.pixels, np.uint8), each.aspect) for each in footage.pictures]
