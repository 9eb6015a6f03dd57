"""Turns what a user names into the videos to read."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from framefuse import names
from framefuse.errors import InputError, UsageError

# Only to tell a broken video from a file that never was one. The content decides the format.
_VIDEO_SUFFIXES = frozenset(
    """3g2 3gp 264 265 asf av1 avi divx dv f4v flv h264 h265 hevc ivf m2t m2ts m2v m4v mjpeg mkv mov mp4 mpeg mpg
    mts mxf ogv qt rm rmvb ts vob webm wmv y4m""".split()  # noqa: SIM905 - a list would take a line for each
)

Named = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | Mapping[str, names.Source]


@dataclass(frozen=True)
class Input:
    source: str
    id: str | None = None
    collection: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    is_from_folder: bool = False

    @property
    def name(self) -> str:
        return names.name_of(self.source)

    @property
    def must_be_video(self) -> bool:
        """A folder's other files are no failure. One that is named like a video is."""
        return not self.is_from_folder or os.path.splitext(self.source)[1][1:].lower() in _VIDEO_SUFFIXES


def expand(sources: Iterable[str | os.PathLike[str]]) -> list[Input]:
    """A folder stands for all files below it, in the order of their paths."""
    inputs = []
    for source in (os.fspath(each) for each in sources):
        if source == names.STANDARD_INPUT or names.is_url(source) or not os.path.isdir(source):
            inputs.append(Input(source))
        elif paths := list(_files_below(Path(source), ())):
            inputs += (Input(str(path), path.relative_to(source).as_posix(), is_from_folder=True) for path in paths)
        else:
            raise InputError(f"{names.name_of(source)}: the folder has no file")
    if sum(each.source == names.STANDARD_INPUT for each in inputs) > 1:
        raise UsageError("standard input can be read only once")
    return inputs


def named(sources: Named) -> dict[str, names.Source]:
    """By the names that results give them. A folder stands for the files below it that are named like videos."""
    if isinstance(sources, Mapping):
        return dict(sources)
    inputs = expand([sources] if isinstance(sources, str | os.PathLike) else sources)
    return {each.name: each.source for each in inputs if each.must_be_video}


def _files_below(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # A link in a circle.
        return
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError:
        yield folder  # To fail as any other input that cannot be opened.
        return
    for entry in entries:
        path = Path(entry.path)
        if os.path.isdir(path):
            yield from _files_below(path, (*above, real))
        # macOS keeps a file's attributes under its name after "._". A pipe or a device would block.
        elif not entry.name.startswith("._") and (os.path.isfile(path) or not os.path.exists(path)):
            yield path
