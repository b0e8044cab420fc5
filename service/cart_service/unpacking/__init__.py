"""Unpack binary files into Arrow tables, with libraries that may crash or take any amount of memory on a bad one.

`tables.isolation` runs this package as a helper process with caps on memory and time, so that such a file ends only
its own request. It imports nothing of the engine, and so starts quickly.

Each reader takes the file, the limits and its own options. It returns a table, and a dict of what else it found.
"""

from cart_service.limits import Limits, enforce

CELL_BYTES = 32  # what a cell of a sheet or a statistics file counts as, empty or not


class Unreadable(Exception):
    """The file is at fault. The message names the cause."""


def enforce_unpacked(limits: Limits, size: int) -> None:
    enforce(limits, "max_upload_bytes", size, "Unpacked, the file has at least {} bytes")
