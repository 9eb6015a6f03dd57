"""Works on frames in a second thread while the first decodes.

FFmpeg's own threads would gain more on large video, but they lose some of a damaged file's errors.
"""

import queue
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from framefuse.video import watchdog
from framefuse.video.picture import Picture

_HELD = 64


def piped[Result](pictures: Iterable[Picture], work: Callable[[Iterable[Picture]], Result]) -> Result:
    held: queue.Queue[Picture | None] = queue.Queue(_HELD)

    def consume() -> Result:
        taken = iter(held.get, None)
        try:
            return work(taken)
        finally:
            deque(taken, maxlen=0)  # After a failure, or the decoder would wait for ever.

    with ThreadPoolExecutor(1) as thread:
        result = thread.submit(consume)
        try:
            for picture in pictures:
                with watchdog.resting():  # The work may be compiling.
                    held.put(picture)
        finally:
            with watchdog.resting():
                held.put(None)
                result.exception()
    return result.result()
