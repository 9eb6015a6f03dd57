"""What sources, references and catalogs are called."""

import getpass
import os
import re
from collections.abc import Container, Mapping
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote

from platformdirs import user_data_path

from framefuse.errors import UsageError

Source = str | os.PathLike[str] | BinaryIO
"""A path, an `http(s)://` or `s3://` URL, `-` for standard input, or an open binary file."""

STANDARD_INPUT = "-"
DEFAULT_COLLECTION = "default"
LONGEST_NAME = 1024  # Bytes. PostgreSQL indexes no row of more than about 2,700.
MOST_LABELS = 64
LARGEST_PAGE = 1000

_SCHEMES = ("http://", "https://", "s3://", "rtsp://", "rtsps://", "rtmp://", "rtmps://")
_LOGIN = re.compile(r"(?<=://)[^/?#]*@")
_SECRET = re.compile(r"([?&;][^=&;]*(?:sig|token|key|cred|auth|secret|pass|policy|hmac|jwt)[^=&;]*=)[^&]*", re.I)


def is_url(source: Source) -> bool:
    return isinstance(source, str) and source.lower().startswith(_SCHEMES)


def name_of(source: Source) -> str:
    """What results and errors call a source. A URL loses its login and its signature."""
    if not isinstance(source, str | os.PathLike):
        name = getattr(source, "name", None)
        return printable_bytes(name) if isinstance(name, str) else "<stream>"
    name = os.fspath(source)
    if is_url(name) and not name.lower().startswith("s3:"):
        name = _SECRET.sub(r"\1***", _LOGIN.sub("", name, count=1))
    return printable_bytes(name)


def without_secrets(message: str, url: str) -> str:
    """For a library's message, which may repeat a URL, or only its query."""
    query = url.partition("?")[2]
    message = message.replace(url, name_of(url))
    return message.replace(query, name_of(url).partition("?")[2]) if query else message


def printable_bytes(name: str) -> str:
    r"""A file name's bytes that are no UTF-8 become text such as \xff."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def default_id(source: Source) -> str:
    if not isinstance(source, str | os.PathLike) or is_stream(source):
        raise UsageError("a video that comes as a stream needs an id")
    name = os.fspath(source)
    if is_url(name) and not name.lower().startswith("s3:"):
        return unquote(re.split("[?#]", name_of(name))[0].rstrip("/").rpartition("/")[2])
    return Path(name).name


def is_stream(source: str | os.PathLike[str]) -> bool:
    """Whether the name means one of this process's descriptors, and so nothing to another."""
    return source == STANDARD_INPUT or os.fspath(source).startswith(("/dev/stdin", "/dev/fd/", "/proc/self/fd/"))


def to_record(source: Source) -> str | None:
    """Where a source can be read again, from any folder."""
    if not isinstance(source, str | os.PathLike) or is_stream(source):
        return None
    return name_of(source) if is_url(source) else os.path.abspath(source)


def checked(what: str, name: str, *, may_be_empty: bool = False) -> str:
    if not isinstance(name, str):
        raise UsageError(f"{what} must be text, not {name!r}")
    name = printable_bytes(name)
    if not (name or may_be_empty) or "\0" in name or len(name.encode()) > LONGEST_NAME:
        raise UsageError(f"{what} must have from 1 to {LONGEST_NAME} bytes, and no NUL: {name[:60]!r}")
    return name


def new_name(name: str, taken: Container[str]) -> str:
    if (name := checked("a video's name", name)) in taken:
        raise UsageError(f"two videos have the name {name!r}")
    return name


def checked_labels(labels: Mapping[str, str]) -> dict[str, str]:
    if len(labels) > MOST_LABELS:
        raise UsageError(f"a reference has at most {MOST_LABELS} labels")
    return {checked("a label's key", k): checked("a label's value", v, may_be_empty=True) for k, v in labels.items()}


def user() -> str:
    try:
        return printable_bytes(getpass.getuser())
    except KeyError, OSError:  # A container's user often has no name.
        return f"user {os.getuid()}"


def default_place() -> str:
    return os.environ.get("FRAMEFUSE_CATALOG") or str(user_data_path("framefuse") / "catalog")


def absolute_place(place: str) -> str:
    """A catalog's place as any process would understand it."""
    if not place:
        raise UsageError("the catalog's place is empty")
    return place if "://" in place else os.path.abspath(os.path.expanduser(place))
