"""Read the arrays of a safetensors file from as much of its start as they need. The library takes only whole files."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from cart_engine.errors import ArtifactError

ReadStart = Callable[[int], bytes]  # gives a file's first bytes: at least so many, if it has them

_LENGTH_BYTES = 8
_TYPES = {"F64": "<f8", "F32": "<f4", "I64": "<i8", "I32": "<i4", "I16": "<i2", "I8": "i1", "U8": "u1"}


class Container:
    def __init__(self, read: ReadStart) -> None:
        self._read, self._held = read, b""
        self._header_end = _LENGTH_BYTES + int.from_bytes(self.start(_LENGTH_BYTES), "little")
        self._entries = json.loads(bytes(self.start(self._header_end)[_LENGTH_BYTES:]))
        self.metadata = self._entries.pop("__metadata__", {})
        spans = [[0, 0], *sorted(entry["data_offsets"] for entry in self._entries.values())]
        require(all(end == start <= after for (_, end), (start, after) in pairwise(spans)), "places of arrays")
        self.names, self.size = list(self._entries), self._header_end + spans[-1][1]

    def start(self, size: int) -> memoryview:
        """Return the file's first bytes, and hold them for the next call."""
        if len(held := self._held) < size:
            held = self._held = self._read(size)
        require(len(held) >= size, "length")
        return memoryview(held)[:size]

    def release(self) -> None:
        self._held = b""

    def n_bytes(self, name: str) -> int:
        start, end = self._entries[name]["data_offsets"]
        return int(end - start)

    def bytes_of(self, name: str, count: int) -> np.ndarray:
        """Return the first bytes of an array, unaligned and read-only."""
        start = self._header_end + self._entries[name]["data_offsets"][0]
        return np.frombuffer(self.start(start + count)[start:], np.uint8)

    def array(self, name: str, dtype: DTypeLike, shape: tuple[int, ...] | None = None) -> np.ndarray:
        """Return a copy of an array, in a type that must hold all its values."""
        entry = self._entries[name]
        stored = self.bytes_of(name, self.n_bytes(name)).view(_TYPES[entry["dtype"]]).reshape(entry["shape"])
        require(shape in (None, stored.shape) and (stored.dtype.kind != "f" or np.can_cast(stored.dtype, dtype)), name)
        array = stored.astype(dtype)
        require(np.can_cast(stored.dtype, dtype) or (array == stored).all(), name)
        return array


def require(holds: Any, what: str) -> None:
    if not holds:
        raise ArtifactError(f"The artifact is damaged: bad {what}.")


@contextmanager
def faults_named() -> Iterator[None]:
    try:
        yield
    except ArtifactError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise ArtifactError(f"This is not a whole model artifact ({type(error).__name__}: {error}).") from error
