"""The frame of a fingerprint file: a signature, a version, and then records.

A record is its length in four bytes, a CRC-32 of its body in four, and the body: named arrays as `packing` has them,
under zlib. Its array `kind` says what it is.
"""

import json
import struct
import zlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from framefuse.arrays import Arrays
from framefuse.errors import DamagedError, InputError
from framefuse.packing import pack, unpack

SIGNATURE = b"\x89framefuse fingerprint\r\n\x1a\n"
VERSION = 1

_FRAME = struct.Struct("<II")
_LARGEST = 32 << 20  # Bytes of a record, packed or not.


def opening() -> bytes:
    return SIGNATURE + VERSION.to_bytes(2, "little")


def record(kind: str, arrays: Mapping[str, Any]) -> bytes:
    body = zlib.compress(pack({"kind": text(kind)} | {name: np.asarray(each) for name, each in arrays.items()}), 1)
    return _FRAME.pack(len(body), zlib.crc32(body)) + body


def text(value: str) -> np.ndarray:
    return np.frombuffer(value.encode(), np.uint8)


def text_of(array: np.ndarray) -> str:
    return array.tobytes().decode(errors="replace")


def read(read_bytes: Callable[[int], bytes]) -> Iterator[tuple[str, Arrays]]:
    """For ever: it is for the caller to stop at the last record."""

    def exactly(size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            if not (more := read_bytes(size - len(data))):
                raise damaged("it ends early")
            data += more
        return bytes(data)

    if (version := int.from_bytes(exactly(len(SIGNATURE) + 2)[-2:], "little")) != VERSION:
        raise InputError(f"it is a fingerprint of version {version}, and this release reads version {VERSION}")
    while True:
        size, checksum = _FRAME.unpack(exactly(_FRAME.size))
        if size > _LARGEST or zlib.crc32(body := exactly(size)) != checksum:
            raise damaged("a record does not match its checksum")
        try:
            arrays = unpack(zlib.decompressobj().decompress(body, _LARGEST))
            kind = text_of(arrays["kind"])
        except (
            zlib.error,
            json.JSONDecodeError,
            ValueError,
            TypeError,
            KeyError,
            AttributeError,
            OverflowError,
            RecursionError,
        ) as error:
            raise damaged("a record is malformed") from error
        yield kind, arrays


def damaged(cause: str) -> DamagedError:
    return DamagedError(f"it is a damaged fingerprint: {cause}")
