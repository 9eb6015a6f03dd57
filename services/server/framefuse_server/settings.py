"""What an operator chooses."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from framefuse.limits import Limits


@dataclass(frozen=True)
class Settings:
    place: str
    listen: str
    limits: Limits = field(default_factory=lambda: Limits(allowed_sources=()))
    workers: int = 1
    capacity: int = 32
    """Calls at a time, for each worker."""
    drain_seconds: float = 25.0
    metrics_listen: str | None = None
    tokens: Path | None = None
    own_token: str | None = field(default=None, repr=False)
    """Between the parts of a server that has all roles. The inner ones then take no other."""
    tls_certificate: Path | None = None
    tls_key: Path | None = None
    tls_authority: Path | None = None
    tls_name: str | None = None
    mutual_tls: bool = False
    # The indexer's and the lens service's:
    shard: int = 0
    shards: int = 1
    # The gateway's:
    preset: str | None = None
    discovery: str = "fixed"
    addresses: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each role and each of its shards, the replicas with commas between them."""
    selector: str = ""
    job_slots: int = 4
    job_hours: float = 168.0
