"""Who is calling, and what they may do."""

import hashlib
import logging
import time
import tomllib
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from framefuse.errors import AccessError, AuthenticationError, UsageError

_SHORTEST_SECRET = 16
_REREAD_SECONDS = 2.0


class Right(StrEnum):
    DETECT = "detect"
    MANAGE = "manage"
    """And detect."""
    INNER = "inner"
    """Call the inner services, which know nothing of collections. And nothing else."""


@dataclass(frozen=True)
class Token:
    name: str
    rights: frozenset[Right]
    collections: frozenset[str] = frozenset()
    """Empty means all."""
    secret: str = field(default="", repr=False)


ANYONE = Token("anyone", frozenset(Right))


class Tokens:
    """With neither a file nor a secret, anyone may do anything. A change to the file counts within seconds."""

    def __init__(self, path: Path | None, inner_secret: str | None = None) -> None:
        self._path, self._read_at = path, time.monotonic()
        own = [Token("gateway", frozenset([Right.INNER]), secret=inner_secret)] if inner_secret else []
        self._known = _by_digest(read(path) if path else own)
        self._is_open = not (path or inner_secret)

    def admit(self, authorization: str, right: Right) -> Token:
        if self._is_open:
            return ANYONE
        scheme, _, secret = authorization.partition(" ")
        # By its digest, so that the time of the look-up tells nothing of any secret.
        token = self._current().get(_digest(secret.strip())) if scheme.lower() == "bearer" else None
        if token is None:
            raise AuthenticationError("the server wants a token that it knows, as 'authorization: Bearer SECRET'")
        if right not in token.rights:
            raise AccessError(f"the token {token.name!r} lacks the right {right.value!r}")
        return token

    def inner_secret(self) -> str | None:
        return next((each.secret for each in self._current().values() if Right.INNER in each.rights), None)

    def _current(self) -> dict[bytes, Token]:
        if self._path and time.monotonic() > self._read_at + _REREAD_SECONDS:
            self._read_at = time.monotonic()
            try:
                self._known = _by_digest(read(self._path))
            except UsageError as error:  # The change may have been meant to take a token back.
                self._known = {}
                logging.getLogger("framefuse").error("no token counts until this is mended: %s", error)
        return self._known


def read(path: Path) -> list[Token]:
    """A TOML file with a table for each token."""
    try:
        tables = tomllib.loads(path.read_text("utf-8-sig"))
        tokens = [_token(name, table) for name, table in tables.items()]
        if not tokens or len(_by_digest(tokens)) < len(tokens):
            raise ValueError("it must have at least one token, and no two with the same secret")
    except UnicodeDecodeError as error:
        raise UsageError(f"{path}: it is not UTF-8") from error
    except (OSError, ValueError) as error:
        raise UsageError(f"{path}: {error.strerror if isinstance(error, OSError) else error}") from error
    return tokens


def _token(name: str, table: Any) -> Token:
    if not isinstance(table, dict) or set(table) - {"secret", "may", "collections"}:
        raise ValueError(f"[{name}] must be a table with the keys secret, may and collections, and no other")
    secret, may, collections = table.get("secret"), table.get("may", "detect"), table.get("collections")
    if not (isinstance(secret, str) and len(secret) >= _SHORTEST_SECRET and all("!" <= each <= "~" for each in secret)):
        raise ValueError(f"[{name}] needs a secret of {_SHORTEST_SECRET} or more ASCII characters, with no space")
    if may not in list(Right):
        raise ValueError(f"[{name}]: may is one of {', '.join(Right)}")
    is_list = isinstance(collections, list) and collections and all(isinstance(each, str) for each in collections)
    if collections is not None and (not is_list or may == Right.INNER):
        raise ValueError(f"[{name}]: collections is a list of one or more names, and an inner token has none")
    rights = {Right(may), Right.DETECT} if may == Right.MANAGE else {Right(may)}
    return Token(name, frozenset(rights), frozenset(collections or ()), secret)


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()


def _by_digest(tokens: list[Token]) -> dict[bytes, Token]:
    return {_digest(each.secret): each for each in tokens}
