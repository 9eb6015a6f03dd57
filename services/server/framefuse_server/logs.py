"""One JSON object a line on standard error, with the id of the request that caused it."""

import json
import logging
import re
from contextvars import ContextVar
from datetime import UTC, datetime

REQUEST_ID: ContextVar[str] = ContextVar("request_id", default="")

# Only the host of a URL is logged: a signature or a stream's key can be anywhere in the rest.
_URL = re.compile(r"(\w+://)(?:[^/\s]*@)?([^/?#\s]*)\S*")


class _Json(logging.Formatter):
    def __init__(self, role: str) -> None:
        super().__init__()
        self._role = role

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "role": self._role,
            "pid": record.process,
            "message": record.getMessage(),
            "request_id": REQUEST_ID.get(),
            "traceback": record.exc_info and self.formatException(record.exc_info),
            **getattr(record, "facts", {}),
        }
        told = {key: value for key, value in entry.items() if value not in ("", None)}
        return json.dumps(
            {key: _URL.sub(r"\1\2/...", each) if isinstance(each, str) else each for key, each in told.items()}
        )


def start(role: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json(role))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("framefuse").setLevel(logging.INFO)
    logging.getLogger("urllib3").setLevel(logging.ERROR)  # Its warnings repeat signed URLs.
    logging.getLogger("dbos").addHandler(handler)  # It adds one of its own unless there is one.
    logging.captureWarnings(True)
