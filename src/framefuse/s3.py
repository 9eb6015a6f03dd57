"""Opens S3 buckets, for sources and for shared catalogs. Settings come from the AWS_ variables."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from obstore.exceptions import BaseError
from obstore.store import S3Store

from framefuse.errors import FramefuseError


def open_bucket(bucket: str, timeout: float, prefix: str | None = None) -> S3Store:
    """`timeout` is for silence. The library's own is for the whole request, and would cut off a large body."""
    wait = timedelta(seconds=timeout)
    # Options that are given here replace all that the library would take from the variables.
    return S3Store(
        bucket,
        prefix=prefix,
        client_options={
            "timeout": timedelta(days=7),
            "connect_timeout": wait,
            "read_timeout": wait,
            "allow_http": os.environ.get("AWS_ALLOW_HTTP", "").lower() in ("true", "1", "yes", "on"),
        },
        retry_config={"max_retries": 5, "retry_timeout": wait},
    )


@contextmanager
def failures_as(kind: type[FramefuseError], what: str) -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError, ValueError) as error:
        # The lines after the first are a dump of Rust structures.
        raise kind(f"{what}: {str(error).splitlines()[0]}") from error
