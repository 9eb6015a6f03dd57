"""Pages, as AIP-158 has them."""

import base64
import json
from collections.abc import Callable, Iterable
from typing import Any

from google.protobuf.message import Message

from framefuse.errors import UsageError
from framefuse.names import LARGEST_PAGE

_USUAL_PAGE = 100
_PAGE_BYTES = 3 << 20  # Clients take 4 MiB by default.


def size_of(asked: int) -> int:
    if asked < 0:
        raise UsageError("page_size must not be negative")
    return min(asked or _USUAL_PAGE, LARGEST_PAGE)


def write_token(*position: str | int) -> str:
    return base64.urlsafe_b64encode(json.dumps(position).encode()).decode()


def read_token(token: str, *kinds: type) -> list[Any]:
    try:
        position = json.loads(base64.urlsafe_b64decode(token))
        if isinstance(position, list) and tuple(map(type, position)) == kinds:
            return position
    except ValueError:
        pass
    raise UsageError("page_token is not one that this method gave")


def fill[Item: Message](items: Iterable[Item], size: int, into: Any, position: Callable[[Item], str | int]) -> str:
    """Takes as many as were asked for and fit in a message. Returns the token of the next page."""
    room = _PAGE_BYTES
    for item in items:
        into.append(item)
        if (room := room - item.ByteSize()) < 0 or len(into) == size:
            return write_token(position(item))
    return ""
