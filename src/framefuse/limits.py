"""What one input may cost."""

from dataclasses import dataclass

from framefuse.errors import LimitError, UsageError

GIB = 1 << 30

DESCRIPTIONS = {
    "max_pixels": "Pixels in a frame.",
    "max_duration": "Seconds of video.",
    "max_bytes": "Size of a source.",
    "max_spool_bytes": "Temporary space for an MP4 that comes as a stream with its index at the end.",
    "max_time": "Seconds of work on one input.",
    "max_stall": "Seconds for which a sender or a decoder may make no progress.",
}


@dataclass(frozen=True)
class Limits:
    """An input past one of these is refused with a `LimitError`. `DESCRIPTIONS` explains the numbers."""

    max_pixels: int = 8192 * 8192
    max_duration: float = 24 * 3600.0
    max_bytes: int = 2048 * GIB
    max_spool_bytes: int = 32 * GIB
    max_time: float = 24 * 3600.0
    max_stall: float = 60.0
    allowed_sources: tuple[str, ...] | None = None
    """Prefixes, such as `https://media.example.com/uploads/`. If given, no other URL is fetched or redirected to."""

    def __post_init__(self) -> None:
        for name in DESCRIPTIONS:
            if not (value := getattr(self, name)) > 0:
                raise UsageError(f"{name} must be above 0, not {value}")
        if self.max_stall > 1e6:  # Timers and sockets take no infinite wait.
            raise UsageError("max_stall can be 1000000 s at most")

    def too_slow(self) -> LimitError:
        return LimitError(f"it took longer than the limit of {self.max_time:g} s (max_time)")
