"""Every Prometheus metric. Labels take values only from the code and the settings, never from a caller."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import Counter, Gauge, Histogram

BUDGET = 0.04
"""Wei's real-time budget: the seconds of one frame at 25 a second."""

CALLS = Counter("framefuse_calls", "Calls that have ended.", ["method", "code"])
ERRORS = Counter("framefuse_errors", "Calls and jobs that failed, by the reason in their ErrorInfo.", ["reason"])
CALL_SECONDS = Histogram(
    "framefuse_call_seconds", "How long calls took.", ["method"], buckets=(0.005, 0.04, 0.2, 1, 5, 30, 120, 600)
)
IN_FLIGHT = Gauge("framefuse_calls_in_flight", "Calls that hold a place.", multiprocess_mode="livesum")
CAPACITY = Gauge("framefuse_capacity", "Places for calls.", multiprocess_mode="livesum")

FRAME_SECONDS = Histogram(
    "framefuse_frame_seconds",
    "CPU time of a stage for each frame that was looked at.",
    ["stage"],
    buckets=(0.0005, 0.001, 0.0025, 0.005, 0.01, 0.02, BUDGET, 0.1, 0.25, 1),
)
OVER_BUDGET = Counter("framefuse_frames_over_budget", "Frames for which a stage took more than 40 ms.", ["stage"])

INDEX_BYTES = Gauge("framefuse_index_bytes", "Of this shard.", ["kind"], multiprocess_mode="livemax")
INDEX_AGE = Gauge(
    "framefuse_index_age_seconds",
    "Since the index was last known to be current.",
    ["kind"],
    multiprocess_mode="livemax",
)

VERDICTS = Counter("framefuse_verdicts", "Queries that were read in full.", ["verdict"])
VIDEO_SECONDS = Counter("framefuse_video_seconds", "Of queries that were examined.", ["kind"])
REAL_TIME_FACTOR = Histogram(
    "framefuse_real_time_factor",
    "Seconds that an upload took for each of its own.",
    buckets=(0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2),
)
LIVE_STREAMS = Gauge("framefuse_live_streams", "Being watched.", multiprocess_mode="livesum")
LIVE_LAG = Gauge("framefuse_live_lag_seconds", "Of the stream that is furthest behind.", multiprocess_mode="livemax")
QUEUE_DEPTH = Gauge("framefuse_jobs_queued", "Jobs that wait, up to 10,000.", multiprocess_mode="livemax")
REPLICAS = Gauge(
    "framefuse_ready_replicas", "Of the shard of a role that has the fewest.", ["role"], multiprocess_mode="livemin"
)


class Frames:
    """Times a stage by its thread's CPU, since a stage also waits: for an upload, a camera or another stage."""

    def __init__(self, stage: str) -> None:
        self._seconds, self._over = FRAME_SECONDS.labels(stage), OVER_BUDGET.labels(stage)

    @contextmanager
    def timed(self) -> Iterator[list[int]]:
        """Put the number of frames into the list."""
        counts: list[int] = []
        started = time.thread_time()
        yield counts
        if count := sum(counts):
            each = (time.thread_time() - started) / count
            for _ in range(count):
                self._seconds.observe(each)
            if each > BUDGET:
                self._over.inc(count)
