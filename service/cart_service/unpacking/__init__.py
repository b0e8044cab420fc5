"""Unpack binary files into Arrow tables, with libraries that may crash or take any amount of memory on a bad one.

`tables.formats.isolation` runs this package as a helper process with caps on memory and time, so that such a file
ends only its own request. It does not import Numba, and so starts quickly.

Each reader takes the file, the limits and its own options. It returns a table, and a dict of what else it found.
"""

import struct
from typing import IO, Any

import orjson

from cart_service.limits import Limits, enforce

CELL_BYTES = 32  # what a cell of a sheet or a statistics file counts as, empty or not
_LENGTHS = struct.Struct("<QQ")


def enforce_unpacked(limits: Limits, size: int) -> None:
    enforce(limits, "max_upload_bytes", size, "Unpacked, the file has at least {} bytes")


def send(pipe: IO[bytes], about: dict[str, Any], content: Any = b"") -> None:
    """Pass some JSON and some bytes between a process and its helper, after their lengths."""
    described = orjson.dumps(about)
    pipe.write(_LENGTHS.pack(len(described), len(content)) + described)
    pipe.write(content)
    pipe.flush()


def receive(pipe: IO[bytes]) -> tuple[dict[str, Any], bytes]:
    """Raise EOFError if the other side has gone."""
    described, content = (_exactly(pipe, length) for length in _LENGTHS.unpack(_exactly(pipe, _LENGTHS.size)))
    return orjson.loads(described), content


def _exactly(pipe: IO[bytes], length: int) -> bytes:
    if len(content := pipe.read(length)) < length:
        raise EOFError
    return content
