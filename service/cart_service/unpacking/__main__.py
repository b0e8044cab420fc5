"""The helper process. It unpacks one file after another, until its parent goes or no file has come for a while."""

import os
import resource
import select
import signal
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import pyarrow as pa

from cart_engine.errors import InputError
from cart_service.contract.files import write_arrow
from cart_service.errors import TooLarge
from cart_service.limits import Limits
from cart_service.unpacking import receive, send

_SIGNS_OF_NO_MEMORY = ("PyObject pointer is null", "bad_alloc", "allocate memory")  # from PyO3, C++ and ReadStat


class _WithoutPandas:
    """pyarrow would spend half a second importing pandas, only to see that no value is of its types."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def main(idle_seconds: float) -> None:
    sys.meta_path.insert(0, _WithoutPandas())
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would hold the rows
    pa.set_cpu_count(min(pa.cpu_count(), 2))  # each thread's stack counts as memory
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not pass for an answer
    with suppress(EOFError, BrokenPipeError):
        send(answers, {})
        while select.select([sys.stdin], [], [], idle_seconds)[0]:
            send(answers, *_unpack(*receive(sys.stdin.buffer)))


def _unpack(order: dict[str, Any], data: bytes) -> tuple[dict[str, Any], Any]:
    module, name = order["reader"].split(".")
    read = getattr(import_module(f"cart_service.unpacking.{module}"), name)
    before = resource.getrlimit(resource.RLIMIT_DATA)
    _cap_memory(order["memory"], *before)
    # The signal of either timer ends the process. The second is for a library that hangs without using the CPU.
    signal.setitimer(signal.ITIMER_PROF, order["seconds"])
    signal.setitimer(signal.ITIMER_REAL, 4 * order["seconds"] + 30)
    try:
        table, found = read(data, Limits(**order["limits"]), **order["options"])
        write_arrow(table, sink := pa.BufferOutputStream())
        return {"found": found}, sink.getvalue()
    except TooLarge as error:
        return {"too_large": str(error)}, b""
    except InputError as error:
        return {"unreadable": str(error), "setting": error.setting}, b""
    except BaseException as error:  # a damaged file fails in many ways, and a panic in Rust is no Exception
        if isinstance(error, MemoryError) or any(sign in str(error) for sign in _SIGNS_OF_NO_MEMORY):
            return {"exhausted": True}, b""
        return {"damaged": str(error)[:200].encode(errors="replace").decode()}, b""
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)
        resource.setrlimit(resource.RLIMIT_DATA, before)


def _cap_memory(more: int, soft: int, hard: int) -> None:
    """Allow this much more than is in use. Only Linux tells that, and only Linux holds a process to the cap."""
    if sys.platform == "linux":
        cap = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize() + more
        resource.setrlimit(resource.RLIMIT_DATA, (cap if soft == resource.RLIM_INFINITY else min(cap, soft), hard))


if __name__ == "__main__":
    main(float(sys.argv[1]))
