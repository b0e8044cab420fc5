"""Read the formats whose columns have types: Parquet, Arrow, SAS, SPSS and Stata."""

import re
import struct
from contextlib import suppress
from typing import Any

import pyarrow as pa

from cart_engine.wording import spell
from cart_service.limits import Limits
from cart_service.tables.cells import tidy
from cart_service.tables.formats.isolation import most_bytes_of, unpack
from cart_service.tables.readings import EDITION, Expected
from cart_service.tables.table import TYPED, Table, Typed, tidy_names
from cart_service.unpacking import columnar

_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
_READERS = {"SAS": "sas7bdat", "SAS transport": "xport", "SPSS": "sav", "Stata": "dta"}


def read_parquet(data: bytes | bytearray, limits: Limits, expected: Expected) -> Table:
    options: dict[str, Any] = {"to_score": expected.to_score, "nanoseconds": expected.edition == 1}
    return _table(*unpack("columnar.read_parquet", "Parquet", data, limits, **options), expected.edition)


def read_arrow(data: bytes | bytearray, limits: Limits, expected: Expected) -> Table:
    """Read a plain stream in place. Any other stream, and a damaged one, goes to the helper process."""
    unpacked = None
    with suppress(pa.ArrowException, OSError, ValueError, TypeError, LookupError, AssertionError, struct.error):
        unpacked = columnar.read_arrow(data, limits, expected.to_score) if _is_plain_stream(data) else None
    unpacked = unpacked or unpack("columnar.read_arrow", "Arrow", data, limits, to_score=expected.to_score)
    return _table(*unpacked, expected.edition)


def read_statistics(data: bytes | bytearray, kind: str, encoding: str | None, limits: Limits) -> Table:
    options: dict[str, Any] = {"suffix": _READERS[kind], "encoding": encoding}
    return _table(*unpack("statistics.read_dataset", kind, data, limits, most_bytes_of(data), **options), EDITION)


def _table(table: pa.Table, found: dict[str, Any], edition: int) -> Table:
    categories, unread, labels = found.get("categories", {}), found.get("unread", {}), found.get("labels", {})
    extensions = found.get("extensions", {})
    columns: dict[str, Any] = {}
    for name, field, values in zip(tidy_names(table.column_names), table.schema, table.columns, strict=True):
        if name and not _PANDAS_INDEX.fullmatch(name):
            named = {tidy(spell(code)): tidy(str(label)) for code, label in labels.get(field.name, ())}
            extension = {key.encode(): text.encode() for key, text in extensions.get(field.name, {}).items()}
            is_category, is_ordered = field.name in categories, categories.get(field.name, False)
            columns[name] = Typed(values, extension, is_category, is_ordered, named, unread.get(field.name))
    return Table(columns, table.num_rows, TYPED, edition=edition)


def _is_plain_stream(data: bytes | bytearray) -> bool:
    """Say whether this is an Arrow stream with nothing compressed, and no dictionary that is added to."""
    if data.startswith(b"ARROW1"):
        return False
    messages = pa.ipc.MessageReader.open_stream(pa.py_buffer(data))
    return not any(_needs_unpacking(each) for each in messages if each.type in ("record batch", "dictionary"))


def _needs_unpacking(message: pa.ipc.Message) -> bool:
    """pyarrow tells this only by unpacking, so it is looked up. The numbers are those of Arrow's Message.fbs."""
    about = memoryview(message.metadata)

    def place(table: int, field: int) -> int:
        """Say where a field of a FlatBuffers table lies, or 0 if it is absent."""
        slots, slot = table - struct.unpack_from("<i", about, table)[0], 4 + 2 * field
        has_slot = slot < struct.unpack_from("<H", about, slots)[0]
        offset = struct.unpack_from("<H", about, slots + slot)[0] if has_slot else 0
        return offset and table + offset

    def follow(pointer: int) -> int:
        return pointer + struct.unpack_from("<I", about, pointer)[0]

    root = follow(0)
    if place(root, 4) or not (header := place(root, 2)):  # early writers named their compression in the metadata
        return True
    batch = follow(header)
    if message.type == "dictionary":
        if (is_delta := place(batch, 2)) and about[is_delta]:
            return True
        batch = follow(place(batch, 1))
    return bool(place(batch, 3))
