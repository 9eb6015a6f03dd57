"""What one input may cost."""

from dataclasses import dataclass

GIB = 1 << 30


@dataclass(frozen=True)
class Limits:
    """An input past one of these is refused with a `LimitError`."""

    max_pixels: int = 8192 * 8192
    """Pixels in a frame."""
    max_duration: float = 24 * 3600.0
    """Seconds of video."""
    max_bytes: int = 2048 * GIB
    """Size of the source."""
    max_spool_bytes: int = 32 * GIB
    """Temporary disk space for an MP4 that arrives as a stream with its index at the end."""
    max_time: float = 24 * 3600.0
    """Seconds of work on one input."""
    max_stall: float = 60.0
    """Seconds for which a server or a decoder may make no progress."""
