"""The bulk data: files that are written once, under a new name, and checked whenever they are opened."""

import mmap
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Protocol

import xxhash

from framefuse.errors import CatalogError
from framefuse.packing import Data


class File(NamedTuple):
    name: str
    size: int
    checksum: str

    def checked(self, data: Data) -> Data:
        if checksum_of(data) != self.checksum:
            raise CatalogError(f"the catalog's file {self.name} is damaged: it does not match its checksum")
        return data


class MissingFileError(CatalogError):
    """A fault only if the records still name the file: another process may have replaced it."""

    def __init__(self, name: str) -> None:
        super().__init__(f"the catalog's file {name} is missing")
        self.name = name

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return type(self), (self.name,)


def checksum_of(data: Data) -> str:
    return xxhash.xxh3_128_hexdigest(data)


class Files(Protocol):
    def put(self, name: str, data: Data) -> None:
        """Returns once the file would outlive a loss of power."""

    def read(self, file: File) -> Data: ...

    def map(self, file: File) -> Data:
        """As `read`, in memory that the processes of one machine share."""

    def release_all_but(self, names: Collection[str]) -> None:
        """Frees what `map` keeps on this machine for other files."""

    def delete(self, name: str) -> None: ...

    def names(self) -> Iterator[str]: ...


class FolderFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def put(self, name: str, data: Data) -> None:
        path = self.folder / name
        with self._failures(f"writing {name}"):
            make_folder(path.parent)
            with path.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            _sync_folder(path.parent)

    def read(self, file: File) -> Data:
        with self._failures(f"reading {file.name}"):
            try:
                with (self.folder / file.name).open("rb") as opened:
                    is_whole = os.fstat(opened.fileno()).st_size == file.size
                    return file.checked(mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) if is_whole else b"")
            except FileNotFoundError:
                raise MissingFileError(file.name) from None

    map = read

    def release_all_but(self, names: Collection[str]) -> None:
        """Mapping keeps nothing."""

    def delete(self, name: str) -> None:
        with self._failures(f"deleting {name}"):
            (self.folder / name).unlink(missing_ok=True)

    def names(self) -> Iterator[str]:
        return (path.relative_to(self.folder).as_posix() for path in self.folder.rglob("*") if path.is_file())

    @contextmanager
    def _failures(self, what: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise CatalogError(f"{what} in {self.folder} failed: {error.strerror}") from error


def make_folder(folder: Path) -> None:
    """Makes it and its parents, durably."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _sync_folder(folder.parent)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
