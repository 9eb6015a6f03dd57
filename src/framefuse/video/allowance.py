"""Whether a source lies under one of the prefixes that an operator allowed."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from framefuse.errors import InputError, SourceNotAllowedError
from framefuse.limits import Limits
from framefuse.names import is_url, name_of

_USUAL_PORTS = {"http": 80, "https": 443, "rtsp": 554, "rtsps": 322, "rtmp": 1935, "rtmps": 443}


def check_url(url: str, limits: Limits) -> None:
    if limits.allowed_sources is None:
        return
    origin, steps = parts_of(url)
    # Servers differ in what they take for a step upwards, so a path that has anything like one is under no folder.
    may_climb = any(re.search(r"(^|[/\\])\.\.($|[/\\;\s\0])", unquote(unquote(step))) for step in steps)
    for allowed_origin, folder in (parts_of(prefix) for prefix in limits.allowed_sources if is_url(prefix)):
        if origin == allowed_origin and steps[: len(folder)] == folder and not (folder and may_climb):
            return
    raise _refusal(url)


def check_source(source: str, limits: Limits) -> None:
    """For a name that comes from a stranger: a path too must be allowed, wherever its links lead."""
    if is_url(source):
        return check_url(source, limits)
    folders = [os.path.realpath(prefix) for prefix in limits.allowed_sources or () if not is_url(prefix)]
    is_path = os.path.isabs(source) and "\0" not in source
    if not (is_path and any(map(Path(os.path.realpath(source)).is_relative_to, folders))):
        raise _refusal(source)
    if not os.path.isfile(source):  # A pipe or a device would block.
        raise InputError("there is no such file")
    return None


def parts_of(url: str) -> tuple[tuple[str, str, int | None], list[str]]:
    """Its scheme, host and port, and the steps of its path."""
    from urllib3.exceptions import LocationParseError
    from urllib3.util import parse_url  # The parser that also makes the connection, so the two cannot disagree.

    try:
        parts = parse_url(url)
    except LocationParseError:
        raise InputError("its URL is malformed") from None
    scheme = parts.scheme or ""
    path = url.split("/", 3)[3:] if scheme == "s3" else [parts.path or ""]  # A key is taken as it is written.
    origin = (
        scheme,
        (url.split("/")[2] if scheme == "s3" else parts.host or "").lower(),
        parts.port or _USUAL_PORTS.get(scheme),
    )
    return origin, [step for step in "".join(path).split("/") if step]


def _refusal(source: str) -> SourceNotAllowedError:
    return SourceNotAllowedError(f"{name_of(source)} is under none of the allowed prefixes (--allow-source)")
