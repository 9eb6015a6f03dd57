"""Where the inner services are."""

from collections.abc import Sequence
from typing import Protocol

from framefuse.errors import UsageError
from framefuse_server.settings import Settings

Shards = Sequence[Sequence[str]]
"""For each shard, the addresses of its replicas."""


class Discovery(Protocol):
    """Entry point group `framefuse.discovery`."""

    def __init__(self, settings: Settings) -> None: ...

    def shards(self, role: str) -> Shards:
        """At least one. A role that has no shards has all its replicas in the first."""

    def close(self) -> None: ...


class FixedDiscovery:
    """The addresses in the settings."""

    def __init__(self, settings: Settings) -> None:
        self._shards = {
            role: [[address.strip() for address in shard.split(",") if address.strip()] for shard in shards]
            for role, shards in settings.addresses.items()
        }
        for role in ("extractor", "fuser"):
            if not self._shards.get(role):
                raise UsageError(f"a gateway that runs apart needs --{role}, or --discovery kubernetes")
            self._shards[role] = [[address for shard in self._shards[role] for address in shard]]

    def shards(self, role: str) -> Shards:
        return self._shards.get(role) or [[]]

    def close(self) -> None:
        """It watches nothing."""
