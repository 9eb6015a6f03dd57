"""A catalog's files in S3. Segments are mapped from copies in the user's cache folder."""

import fcntl
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, suppress

from platformdirs import user_cache_path

from framefuse.catalog.files import File, FolderFiles, MissingFileError
from framefuse.errors import CatalogError
from framefuse.packing import Data
from framefuse.s3 import failures_as, open_bucket

_TIMEOUT = 30.0


class BucketFiles:
    def __init__(self, url: str, identity: str) -> None:
        self._url = url
        bucket, _, prefix = url.removeprefix("s3://").partition("/")
        with self._failures("opening the bucket"):
            self._store = open_bucket(bucket, _TIMEOUT, prefix.strip("/"))
        self._cache = FolderFiles(user_cache_path("framefuse") / identity)

    def put(self, name: str, data: Data) -> None:
        # The parts of an abandoned multipart upload would stay for ever, and no listing shows them.
        with self._failures(f"writing {name}"):
            self._store.put(name, memoryview(data), use_multipart=False)

    def read(self, file: File) -> Data:
        with self._failures(f"reading {file.name}"):
            try:
                return file.checked(self._store.get(file.name).bytes().to_bytes())
            except FileNotFoundError:
                raise MissingFileError(file.name) from None

    def map(self, file: File) -> Data:
        with suppress(CatalogError):
            return self._cache.map(file)
        with self._failures(f"caching {file.name} from"):
            self._cache.folder.mkdir(0o700, parents=True, exist_ok=True)
            with self._cache.folder.with_suffix(".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)  # One of this machine's workers downloads; the rest wait.
                with suppress(CatalogError):
                    return self._cache.map(file)
                self._cache.delete(file.name)  # To write over it would break any process that has it mapped.
                self._cache.put(file.name, self.read(file))
                return self._cache.map(file)

    def release_all_but(self, names: Collection[str]) -> None:
        for name in set(self._cache.names()).difference(names):
            self._cache.delete(name)

    def delete(self, name: str) -> None:
        self._cache.delete(name)
        with self._failures(f"deleting {name}"), suppress(FileNotFoundError):
            self._store.delete(name)

    def names(self) -> Iterator[str]:
        with self._failures("listing"):
            yield from (entry["path"] for page in self._store.list() for entry in page)

    def _failures(self, what: str) -> AbstractContextManager[None]:
        return failures_as(CatalogError, f"{what} in {self._url} failed")
