"""The gateway's calls to the inner services, on behalf of one caller."""

import queue
import random
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, Self

import grpc
from opentelemetry import propagate

from framefuse.errors import BusyError, CatalogError, DeadlineError, UnavailableError
from framefuse_gateway.discovery import Discovery
from framefuse_server.logs import REQUEST_ID
from framefuse_wire.channels import Credentials
from framefuse_wire.errors import calling

_TRIES = 3  # For a replica that is busy: a new connection may reach another of its workers.
_FOR_EVER = 1e7  # Seconds. gRPC gives a call with no deadline a longer one.


class BrokenOffError(UnavailableError):
    """A service had taken a stream on, and then went away. The stream itself may be the cause."""


class Calls:
    """They share the caller's deadline, request id and trace, and end when it leaves.

    Each has a connection of its own, so the kernel spreads them over a server's workers.
    """

    def __init__(self, discovery: Discovery, credentials: Credentials, seconds: float | None) -> None:
        self.discovery, self._credentials = discovery, credentials
        self._deadline = time.monotonic() + seconds if seconds is not None and seconds < _FOR_EVER else None
        headers = {"x-request-id": REQUEST_ID.get()}
        propagate.inject(headers)
        self._metadata = (*credentials.metadata, *headers.items())
        self._channels: set[grpc.Channel] = set()
        self._lock, self._is_closed = threading.Lock(), False

    @property
    def options(self) -> dict[str, Any]:
        return {"metadata": self._metadata, "timeout": self._deadline and self._deadline - time.monotonic()}

    def connect(self, address: str) -> grpc.Channel:
        with self._lock:
            if self._is_closed:
                raise DeadlineError("the caller has left")
            channel = self._credentials.connect(address, may_use_proxy=False)
            self._channels.add(channel)
        return channel

    def disconnect(self, channel: grpc.Channel) -> None:
        with self._lock:
            self._channels.discard(channel)
        channel.close()

    def with_any[Response](
        self, name: str, replicas: Sequence[str], attempt: Callable[[grpc.Channel], Response]
    ) -> tuple[grpc.Channel, Response]:
        """Tries the replicas in random order until one answers."""
        error: Exception = UnavailableError(f"{name} has no replica that is ready")
        waiting = [(address, _TRIES) for address in random.sample(replicas, len(replicas))]
        while waiting:
            address, tries = waiting.pop(0)
            channel = self.connect(address)
            try:
                with calling(name):
                    return channel, attempt(channel)
            except (UnavailableError, CatalogError) as failure:
                self.disconnect(channel)
                error = error if isinstance(error, BusyError) else failure
                if isinstance(failure, BusyError) and tries > 1:
                    waiting.append((address, tries - 1))
        raise error

    def close(self) -> None:
        """From any thread. It cancels whatever is under way."""
        with self._lock:
            channels, self._channels, self._is_closed = self._channels, set(), True
        for channel in channels:
            channel.close()

    def close_soon(self) -> None:
        """Closing waits for gRPC's threads, so it must not run on the one that serves all calls."""
        if not self._is_closed:
            threading.Thread(target=self.close, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Dialogue[Request, Response](AbstractContextManager["Dialogue[Request, Response]"]):
    """A two-way stream with whichever replica of a role accepts it."""

    def __init__(self, calls: Calls, role: str, method_of: Callable[[grpc.Channel], Any], start: Request) -> None:
        self._calls, self._name = calls, f"the {role}"
        self._outbox: queue.SimpleQueue[Request | None] = queue.SimpleQueue()

        def attempt(channel: grpc.Channel) -> Iterator[Response]:
            self._outbox = outbox = queue.SimpleQueue[Request | None]()
            outbox.put(start)
            responses = method_of(channel)(iter(outbox.get, None), **calls.options)
            if not responses.add_callback(lambda: outbox.put(None)):  # This ends gRPC's thread for the requests.
                outbox.put(None)
            next(responses)
            return responses  # type: ignore[no-any-return]

        self._channel, self._responses = calls.with_any(self._name, calls.discovery.shards(role)[0], attempt)

    def say(self, request: Request) -> None:
        self._outbox.put(request)

    def hear(self) -> Response:
        try:
            with calling(self._name):
                if (response := next(self._responses, None)) is None:
                    raise UnavailableError(f"{self._name} ended its stream out of turn")
        except UnavailableError as error:
            raise BrokenOffError(str(error)) from None
        return response

    def end(self) -> None:
        """After its last answer, so that it counts the call as done and not as cancelled."""
        with calling(self._name):
            next(self._responses, None)

    def __exit__(self, *_: object) -> None:
        self._outbox.put(None)
        self._calls.disconnect(self._channel)
