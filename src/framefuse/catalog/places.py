"""Where a catalog is: a folder, or a PostgreSQL database with its files in S3 or in a shared folder."""

import os
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from framefuse.errors import UsageError
from framefuse.names import absolute_place

DATABASE_NAME = "catalog.sqlite"


@dataclass(frozen=True)
class Place:
    name: str
    """For messages, so without a password."""
    database: sa.URL
    files: str | None
    """A shared catalog needs this only when it is created."""
    folder: Path | None = None
    """Of an embedded catalog."""

    @classmethod
    def parse(cls, place: str | os.PathLike[str]) -> Place:
        text = absolute_place(os.fspath(place))
        if "://" not in text:
            folder = Path(text)
            database = sa.URL.create("sqlite", database=str(folder / DATABASE_NAME))
            return cls(text, database, str(folder / "files"), folder)
        if not text.startswith(("postgresql://", "postgres://")):
            raise UsageError("a catalog is a folder, or postgresql://USER@HOST/DATABASE?files=s3://BUCKET/PREFIX")
        try:
            url = sa.make_url(text)
        except sa.exc.ArgumentError, ValueError:
            raise UsageError("the catalog's PostgreSQL URL is malformed") from None
        files = url.normalized_query.get("files", (os.environ.get("FRAMEFUSE_FILES"),))[-1]
        if files and not files.startswith(("s3://", "/")):
            raise UsageError(f"files= takes s3://BUCKET/PREFIX or an absolute path, not {files!r}")
        database = url.difference_update_query(["files"]).set(drivername="postgresql+psycopg")
        return cls(url.set(query={}).render_as_string(hide_password=True), database, files)
