"""How release 0.1 read what is now read better. Its versions learnt from those values, and must go on getting them."""

import re

import pyarrow as pa


def detect_encoding(data: bytes | bytearray) -> str | None:
    import charset_normalizer

    known = ["utf_16", "utf_16_le", "utf_16_be", "cp1252", *["gb18030"] * bool(re.search(rb"[\x81-\xfe]{2}", data))]
    best = charset_normalizer.from_bytes(data, cp_isolation=known, preemptive_behaviour=False).best()
    return None if best is None else best.encoding


def from_arrow(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """A duration or a period was its bare count, a time of day was text, and a float32 level had all its digits."""
    kind, types = values.type, pa.types
    if types.is_dictionary(kind) and not types.is_string(kind.value_type):
        is_affected = types.is_temporal(kind.value_type) or types.is_floating(kind.value_type)
        return from_arrow(values.cast(kind.value_type)) if is_affected else values
    if types.is_duration(kind) or types.is_time(kind) or isinstance(kind, pa.ExtensionType):
        return values.cast(pa.string())
    return values.cast(pa.float64()) if types.is_floating(kind) else values
