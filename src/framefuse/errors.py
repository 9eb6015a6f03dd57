"""The errors that framefuse raises on purpose. Each message names its cause."""


class FramefuseError(Exception):
    """The base of them all."""


class UsageError(FramefuseError):
    """The request cannot be right, whatever the files hold."""


class InputError(FramefuseError):
    """A source could not be read."""


class NotVideoError(InputError):
    """A source is no media file, or has no video stream."""


class LimitError(InputError):
    """A source is past one of the `Limits`."""


class DamagedError(InputError):
    """Part of a source could not be read. The copies in the rest came before this error."""

    def __init__(self, message: str, unread_seconds: float | None = None) -> None:
        super().__init__(message)
        self.unread_seconds = unread_seconds  # None when the file does not say how long it was.


class CatalogError(FramefuseError):
    """The catalog refused a change, or could not be reached or read."""


class NoCatalogError(CatalogError):
    """There is no catalog at that place."""


class UnknownReferenceError(CatalogError):
    """No reference has that id."""


class ConflictError(CatalogError):
    """Another video has that id."""


class UnknownJobError(FramefuseError):
    """A server has no job of that id for this caller, or keeps it no longer."""


class AccessError(FramefuseError):
    """The caller may not do that."""


class AuthenticationError(AccessError):
    """A server wants a token, and got none that it knows."""


class SourceNotAllowedError(InputError, AccessError):
    """A source is under none of the allowed prefixes."""


class UnavailableError(FramefuseError):
    """A service could not be reached. Trying again is safe."""


class BusyError(UnavailableError):
    """A service is at its capacity."""


class DeadlineError(FramefuseError):
    """A call to a server ran past its deadline, or was cancelled."""
