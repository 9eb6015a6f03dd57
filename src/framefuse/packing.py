"""Named arrays in one file that can be mapped into memory.

The file is a line of JSON that gives each array's type, shape and offset, and then the arrays, each
at a multiple of 64 bytes.
"""

import json
import mmap
from collections.abc import Mapping

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from framefuse.arrays import Arrays

_ALIGNMENT = 64

Data = bytes | mmap.mmap


def pack(arrays: Arrays) -> bytes:
    contents, parts, offset = {}, [], 0
    for name, array in arrays.items():
        contents[name] = (dtype_to_descr(array.dtype), array.shape, offset)
        parts += [np.ascontiguousarray(array).data, memoryview(bytes(-array.nbytes % _ALIGNMENT))]
        offset += array.nbytes + parts[-1].nbytes
    header = json.dumps(contents).encode()
    return b"".join([header, b" " * (-(len(header) + 1) % _ALIGNMENT), b"\n", *parts])


def unpack(data: Data) -> Arrays:
    """The arrays are read-only views of `data`."""
    start = data.find(b"\n", 0) + 1
    return {
        name: np.frombuffer(data, descr_to_dtype(kind), int(np.prod(shape)), start + offset).reshape(shape)
        for name, (kind, shape, offset) in json.loads(data[:start]).items()
    }


def grouped(parts: Mapping[str, Arrays]) -> Arrays:
    """The arrays of several stages as one set."""
    return {f"{stage}.{name}": array for stage, arrays in parts.items() for name, array in arrays.items()}


def part_of(arrays: Arrays, stage: str) -> Arrays:
    return {name.removeprefix(f"{stage}."): array for name, array in arrays.items() if name.startswith(f"{stage}.")}
