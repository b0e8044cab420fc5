"""The log: one JSON object a line, on standard error."""

import logging
import os
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import orjson

STANDARD_ERROR = 2


def log(event: str, **fields: Any) -> None:
    """Write one line in one system call, so that threads and processes do not interleave.

    Every prediction passes through here, and `logging` would cost it more than the tree does.
    """
    line = orjson.dumps(
        {"time": datetime.now(UTC), "event": event, **fields}, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z
    )
    with suppress(OSError):  # a closed or full log must not fail the request
        os.write(STANDARD_ERROR, line)


class JsonHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        log("message", level=record.levelname.lower(), logger=record.name, message=self.format(record))


def capture_library_logs() -> None:
    """Send the warnings of Flask, gunicorn and DBOS to the same log."""
    for name in ("", "dbos", "gunicorn.error"):
        logger = logging.getLogger(name)
        logger.handlers = [JsonHandler()]
        logger.propagate = False
        logger.setLevel(logging.WARNING)
