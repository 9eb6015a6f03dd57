"""The server's side of a two-way stream, for work that must ask its caller something from deep inside a library."""

import contextvars
import queue
import threading
from collections.abc import Callable, Iterator

import grpc

from framefuse.errors import DeadlineError, UsageError
from framefuse.video import watchdog


class Conversation[Request, Response]:
    def __init__(self, requests: Iterator[Request]) -> None:
        self._requests = requests
        self._outbox: queue.SimpleQueue[Response | Exception | None] = queue.SimpleQueue()
        self._has_ended = False

    def say(self, response: Response) -> None:
        """It never waits. The two sides take turns, so little piles up."""
        self.check()
        self._outbox.put(response)

    def hear(self) -> Request:
        try:
            with watchdog.resting():
                return next(self._requests)
        except StopIteration:
            raise UsageError("the caller ended its stream out of turn") from None
        except grpc.RpcError:
            raise DeadlineError("the caller has left") from None

    def ask(self, response: Response) -> Request:
        self.say(response)
        return self.hear()

    def run(self, work: Callable[[], None], context: grpc.ServicerContext) -> Iterator[Response]:
        """Runs `work` in a thread of its own, and yields what it says. The call keeps its place until that ends."""

        def guarded() -> None:
            try:
                work()
            except Exception as error:
                self._outbox.put(error)
            self._outbox.put(None)

        context.add_callback(self._end)
        thread = threading.Thread(target=contextvars.copy_context().run, args=(guarded,), daemon=True)
        thread.start()
        try:
            while (item := self._outbox.get()) is not None:
                if isinstance(item, Exception):
                    raise item
                yield item
        finally:
            self._end()
            thread.join()

    def check(self) -> None:
        """For long work that says nothing meanwhile."""
        if self._has_ended:
            raise DeadlineError("the caller has left")

    def _end(self) -> None:
        self._has_ended = True
