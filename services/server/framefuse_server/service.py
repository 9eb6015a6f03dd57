"""What a role gives the factory."""

from collections.abc import Mapping
from typing import Protocol

import grpc
from google.protobuf.descriptor import ServiceDescriptor

from framefuse.library import Catalog
from framefuse_server.settings import Settings
from framefuse_server.tokens import Right


class Service(Protocol):
    """Entry point group `framefuse.role`."""

    descriptor: ServiceDescriptor
    rights: Mapping[str, Right]
    """By the name of the method. One that is not here needs `Right.INNER`."""

    def __init__(self, settings: Settings, catalog: Catalog) -> None: ...

    def add_to(self, server: grpc.Server) -> None: ...

    def tend(self) -> None:
        """Called again and again. The service is ready for as long as this raises nothing."""

    def close(self) -> None: ...
