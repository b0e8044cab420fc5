"""Run the readers of `unpacking` in a helper process, where a crash or a flood of memory ends only one request."""

import fcntl
import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from typing import Any

import pyarrow as pa

from cart_service.contract.files import bad_file
from cart_service.errors import TooLarge
from cart_service.limits import MB, Limits
from cart_service.tables.cells import damaged
from cart_service.unpacking import receive, send

# A helper's caps follow from the bytes that its file may unpack to.
_BASE_MEMORY, _MEMORY_A_BYTE = 64 * MB, 4
_BASE_SECONDS, _BYTES_A_SECOND = 1, 4 * MB
_LEAST_UNPACKED, _GREATEST_PACKING = 64 * MB, 1000
_MOST_IDLE, _IDLE_SECONDS = 2, 300
_KEPT_UP_TO = 64 * MB  # after a larger table a helper ends, to give its memory back
# Rust aborts when it has no memory.
_SIGNS_OF_EXHAUSTION = (-signal.SIGABRT, -signal.SIGKILL, -signal.SIGPROF, -signal.SIGALRM)


class _Helper:
    def __init__(self) -> None:
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("CART_", "PG"))} | {
            "PYTHONPATH": os.pathsep.join(sys.path),
            "ARROW_DEFAULT_MEMORY_POOL": "system",  # the others reserve far more than they use
            "RUST_BACKTRACE": "0",  # writing one with no memory left never ends
            "OPENBLAS_NUM_THREADS": "1",
        }
        command = [sys.executable, "-P", "-m", "cart_service.unpacking", str(_IDLE_SECONDS + 60)]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment)
        assert self.process.stdin and self.process.stdout
        self.orders, self.answers, self.used_at = self.process.stdin, self.process.stdout, time.monotonic()
        for end in (self.orders, self.answers):
            with suppress(AttributeError, OSError):  # wider pipes are quicker, where the system has them
                fcntl.fcntl(end, fcntl.F_SETPIPE_SZ, MB)
        try:
            receive(self.answers)
        except EOFError:
            raise RuntimeError(f"The helper that unpacks files did not start (status {self.end()}).") from None

    def end(self) -> int:
        self.process.kill()
        with suppress(BrokenPipeError):
            self.orders.close()
        self.answers.close()
        return self.process.wait()


_idle: dict[int, list[_Helper]] = defaultdict(list)  # by process, since a fork must not share its parent's


def most_bytes_of(data: bytes | bytearray) -> int:
    """Bound what a sound workbook or statistics file of this size unpacks to, to stop a hostile one early."""
    return max(_LEAST_UNPACKED, _GREATEST_PACKING * len(data))


def unpack(
    reader: str, kind: str, data: bytes | bytearray, limits: Limits, most_bytes: int | None = None, **options: Any
) -> tuple[pa.Table, dict[str, Any]]:
    """Call a reader, such as "sheets.read_sheet". `kind` names the format in messages."""
    allowed = min(limits.max_upload_bytes, most_bytes or limits.max_upload_bytes)
    memory, seconds = _BASE_MEMORY + _MEMORY_A_BYTE * allowed, _BASE_SECONDS + allowed / _BYTES_A_SECOND
    order = {"reader": reader, "limits": vars(limits), "options": options, "memory": memory, "seconds": seconds}
    answer, content = _ask(order, data)
    if "found" in answer:
        return pa.ipc.open_stream(content).read_all(), answer["found"]
    if "exhausted" in answer:
        raise TooLarge(
            f"Unpacking the {kind} file takes over {memory // MB:,} MB of memory or {seconds:,.0f} s, which is all "
            "that its size and CART_MAX_UPLOAD_BYTES allow. It is too large, or damaged."
        )
    if "too_large" in answer:
        raise TooLarge(answer["too_large"])
    if "unreadable" in answer:
        raise bad_file(answer["unreadable"], answer["setting"])
    raise damaged(kind, answer["damaged"])


def _ask(order: dict[str, Any], data: bytes | bytearray) -> tuple[dict[str, Any], bytes]:
    idle, helper, is_sound = _idle[os.getpid()], _take(), False
    try:
        send(helper.orders, order, data)
        answer, content = receive(helper.answers)
        is_sound = "exhausted" not in answer and len(data) + len(content) <= _KEPT_UP_TO
        return answer, content
    except (EOFError, BrokenPipeError):
        is_exhausted = helper.process.wait() in _SIGNS_OF_EXHAUSTION
        return {"exhausted": True} if is_exhausted else {"damaged": "its reader failed"}, b""
    finally:
        if is_sound and len(idle) < _MOST_IDLE:
            helper.used_at = time.monotonic()
            idle.append(helper)
        else:
            helper.end()


def _take() -> _Helper:
    with suppress(IndexError):
        while helper := _idle[os.getpid()].pop():
            if helper.process.poll() is None and time.monotonic() - helper.used_at < _IDLE_SECONDS:
                return helper
            helper.end()
    return _Helper()
