"""Lets FFmpeg go back in a stream whose index turns out to come after its frames."""

import tempfile
from typing import IO

from framefuse.errors import InputError, LimitError
from framefuse.limits import Limits
from framefuse.video import watchdog
from framefuse.video.sources import Readable

_IN_MEMORY = 16 << 20  # More than FFmpeg reads to recognise a stream that needs no spool.


class Spool:
    """An unseekable stream that keeps what was read from it, until told to `forget`.

    The file has no name, so no one else can open it and it goes with the process however that ends.
    """

    def __init__(self, stream: Readable, limits: Limits) -> None:
        self._read = getattr(stream, "read1", stream.read)  # Do not wait for a full buffer.
        self._limits = limits
        self._kept = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115 - closed by forget
        self.position = 0
        self.failure: Exception | None = None
        """Why the stream ended early. FFmpeg sees a plain end, and so decodes all that came."""

    def read(self, size: int) -> bytes:
        if self.failure:
            return b""
        try:
            data: bytes = self._read(size)
            watchdog.beat()
            self.position += len(data)
            if self.position > self._limits.max_bytes:
                raise LimitError(f"it is larger than the limit of {self._limits.max_bytes} bytes (max_bytes)")
            if not self._kept.closed:
                self._keep(data)
        except InputError as error:
            self.failure = error
        except OSError as error:
            self.failure = InputError(f"reading it failed: {error.strerror or error}")
        return b"" if self.failure else data

    def _keep(self, data: bytes) -> None:
        if self.position > self._limits.max_spool_bytes:
            raise LimitError(
                f"its index is not within the first {self._limits.max_spool_bytes} bytes of the stream "
                "(max_spool_bytes); pass it as a file, or write it with the index first"
            )
        self._kept.write(data)

    def whole(self) -> IO[bytes]:
        """Reads to the end, and gives everything as a seekable file."""
        while self.read(1 << 20):
            pass
        self._kept.seek(0)
        return self._kept

    def forget(self) -> None:
        self._kept.close()
