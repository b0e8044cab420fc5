"""What passes between a process and its helper: some JSON and some bytes, each after its length."""

import struct
from typing import IO, Any

import orjson

_LENGTHS = struct.Struct("<QQ")


def send(pipe: IO[bytes], about: dict[str, Any], content: Any = b"") -> None:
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
