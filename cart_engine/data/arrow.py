"""What each Arrow type means. Frames in Python and files sent to the service both pass through here.

The engine imports this module only when it meets such a column, since pyarrow is slow to import.
"""

import json
import re
from typing import Any

import numpy as np
import pyarrow as pa

from cart_engine.errors import InputError

TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())
_FREQUENCY = re.compile(r"\d*(?P<unit>[A-Za-z]+)(?:-(?P<end>[A-Z]{3}))?")
_CLOCK_UNITS = {"D": "D", "h": "h", "H": "h", "min": "m", "T": "m", "s": "s", "S": "s", "ms": "ms", "us": "us"}
_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_WEEKDAYS = ["MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"]


def plain(name: str, values: pa.ChunkedArray, metadata: dict[bytes, bytes] | None = None) -> pa.ChunkedArray:
    """Return a column as numbers, decimals, booleans, text, a dictionary of text, or times in microseconds.

    `metadata` is its field's, which names the type of a pandas column where pandas is not loaded.
    """
    try:
        return _plain(values, metadata or {})
    except (pa.ArrowException, LookupError, TypeError, ValueError, OverflowError):
        raise unusable(name, str(values.type)) from None


def places_in_order(values: pa.ChunkedArray) -> np.ndarray | None:
    """Return each row's place in the order of an ordered category. Parquet keeps no order of numbers but their own."""
    if not pa.types.is_dictionary(values.type) or not len(values):
        is_number = pa.types.is_integer(values.type) or pa.types.is_floating(values.type)
        return np.unique(values.to_numpy(), return_inverse=True)[1] if is_number else None
    chunks = values.unify_dictionaries().chunks if values.type.value_type in TEXT_TYPES[:2] else values.chunks
    return np.concatenate([chunk.indices.fill_null(0).to_numpy() for chunk in chunks])


def factorize(values: pa.Array | pa.ChunkedArray) -> tuple[list[Any], np.ndarray]:
    """As `distinct.factorize`, for text, a dictionary of text, numbers or booleans."""
    chunks = values.chunks if isinstance(values, pa.ChunkedArray) else [values]
    if pa.types.is_dictionary(values.type) and (len(chunks) != 1 or len(chunks[0].dictionary) > len(values)):
        chunks = [chunk.dictionary.cast(pa.string()).take(chunk.indices) for chunk in chunks]
    coded = (chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks or [pa.nulls(0)])).dictionary_encode()
    distinct = list(coded.dictionary.to_numpy()) if values.type == pa.float32() else coded.dictionary.to_pylist()
    return distinct, coded.indices.cast(pa.int32()).fill_null(-1).to_numpy()


def unusable(name: str, kind: str) -> InputError:
    return InputError(
        f"Column {name[:80]!r} holds {kind[:80]!r} values, which are not numbers, text, booleans, dates or durations. "
        "Convert it, or name it in `ignore`.",
        column=name,
    )


def from_objects(name: str, values: list[Any]) -> pa.ChunkedArray:
    """Take Python objects, such as decimals and durations."""
    try:
        return pa.chunked_array([pa.array(values)])
    except (pa.ArrowException, OverflowError, TypeError):
        kinds = " and ".join(sorted({type(value).__name__ for value in values}))
        raise InputError(
            f"Column {name!r} holds {kinds} values. Give it as text, numbers or dates.", column=name
        ) from None


def _plain(values: pa.ChunkedArray, metadata: dict[bytes, bytes]) -> pa.ChunkedArray:
    kind, types = values.type, pa.types
    if types.is_dictionary(kind):
        if kind.value_type in TEXT_TYPES:
            return values
        empty = pa.array([], pa.int32())
        chunks = [(chunk.dictionary, chunk.indices) for chunk in values.chunks] or [(pa.nulls(0), empty)]
        plains = (_plain(pa.chunked_array([distinct]), metadata).take(codes) for distinct, codes in chunks)
        return pa.chunked_array([chunk for column in plains for chunk in column.chunks])
    if isinstance(kind, pa.BaseExtensionType):
        details = kind.__arrow_ext_serialize__() if isinstance(kind, pa.ExtensionType) else b""
        metadata = {b"ARROW:extension:name": kind.extension_name.encode(), b"ARROW:extension:metadata": details}
        values = pa.chunked_array([chunk.storage for chunk in values.chunks], kind.storage_type)
        kind = values.type
    match metadata.get(b"ARROW:extension:name"):
        case b"pandas.period":
            return _period_starts(values, json.loads(metadata[b"ARROW:extension:metadata"])["freq"])
        case b"pandas.interval":
            return _bins(values, json.loads(metadata[b"ARROW:extension:metadata"])["closed"])
        case b"arrow.uuid":
            return pa.chunked_array([[value and value.hex() for value in values.to_pylist()]], pa.string())
    if types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind) or types.is_decimal(kind):
        return values.cast(pa.float32()) if types.is_float16(kind) else values
    if types.is_timestamp(kind) or types.is_date(kind):
        return values.cast(pa.timestamp("us"), safe=False)  # a time with a zone is stored in UTC
    if types.is_duration(kind) or types.is_time(kind):
        return values.cast(pa.duration("us") if types.is_duration(kind) else pa.time64("us"), safe=False)
    if types.is_nested(kind):
        raise TypeError(kind)
    return values.cast(pa.string())


def _period_starts(ordinals: pa.ChunkedArray, frequency: str) -> pa.ChunkedArray:
    """A period, such as a month, stands for its first moment. pandas counts periods from the one that holds 1970."""
    parts = _FREQUENCY.fullmatch(frequency)
    unit, end = (parts["unit"], parts["end"]) if parts else ("", None)
    counts = ordinals.cast(pa.int64()).fill_null(0).to_numpy()
    if unit in ("Y", "A", "Q", "M"):
        months = counts * {"M": 1, "Q": 3}.get(unit, 12) + _MONTHS.index(end or "DEC") - 11
        starts = months.astype("datetime64[M]")
    elif unit == "W":
        starts = (7 * counts - 9 + (_WEEKDAYS.index(end or "SUN") + 1) % 7 - 1).astype("datetime64[D]")
    else:
        starts = counts.astype(f"datetime64[{_CLOCK_UNITS[unit]}]")
    return pa.chunked_array([pa.array(starts.astype("datetime64[us]"), mask=ordinals.is_null().to_numpy())])


def _bins(intervals: pa.ChunkedArray, closed: str) -> pa.ChunkedArray:
    """Name each bin as pandas prints it, and so as a CSV holds it."""
    opening, closing = "[" if closed in ("left", "both") else "(", "]" if closed in ("right", "both") else ")"
    names = [ends and f"{opening}{ends['left']}, {ends['right']}{closing}" for ends in intervals.to_pylist()]
    return pa.chunked_array([names], pa.string())
