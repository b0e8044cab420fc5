"""The protocol's tensors, in JSON or binary, to columns and back."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
import pyarrow as pa

from cart_engine import InputError, Label
from cart_service import tables
from cart_service.limits import Limits, enforce, enforce_rows, enforce_shape
from cart_service.prediction.rows import Rows
from cart_service.tables.table import TYPED, Typed, tidy_names

BYTES = "BYTES"
DTYPES = {"BOOL": np.dtype("?")} | {
    f"{name}{8 * size}": np.dtype(f"<{kind}{size}")
    for name, kind, sizes in (("INT", "i", (1, 2, 4, 8)), ("UINT", "u", (1, 2, 4, 8)), ("FP", "f", (2, 4, 8)))
    for size in sizes
}
LENGTH = struct.Struct("<I")  # stands before each BYTES element
FEW_ROWS = 128  # up to here, reading by row is quicker

Values = list[Any] | np.ndarray


@dataclass(slots=True)
class Tensor:
    name: str
    datatype: str
    shape: list[int]
    values: Values  # flat, row by row


def read(inputs: Any, binary: memoryview, limits: Limits) -> list[Tensor]:
    """Read a request's inputs. Those with a `binary_data_size` follow one another in `binary`."""
    if not isinstance(inputs, list) or not inputs:
        raise InputError("`inputs` must list the tensors: one for each feature, or one of shape [rows, features].")
    enforce(limits, "max_columns", len(inputs), "The request has {} inputs")
    tensors, n_columns, text_bytes = [], 0, 0
    for given in inputs:
        name, datatype, shape = _describe(given)
        enforce_rows(limits, shape[0])
        n_columns += prod(shape[1:])
        enforce_shape(limits, shape[0], n_columns)
        if (size := parameters_of(given).get("binary_data_size")) is None:
            values: Values = _flatten(name, given.get("data"))
        elif type(size) is int and 0 <= size <= len(binary):
            text_bytes += size if datatype == BYTES else 0  # each text becomes a Python object, as one in JSON does
            enforce(limits, "max_json_bytes", text_bytes, "The BYTES inputs have at least {} bytes")
            values, binary = _unpack(name, datatype, binary[:size], prod(shape)), binary[size:]
        else:
            raise InputError(f"Input {name!r} has a binary_data_size of {size!r}, and {len(binary):,} bytes are left.")
        if len(values) != prod(shape):
            raise InputError(f"Input {name!r} has the shape {shape}, but {len(values):,} values.")
        tensors.append(Tensor(name, datatype, shape, values))
    if binary:
        raise InputError(f"The body has {len(binary):,} bytes more than the inputs' binary_data_size account for.")
    return tensors


def as_rows(tensors: list[Tensor], features: Sequence[str], limits: Limits) -> Rows:
    """Bind one tensor a column by name. The first may be a matrix of all the features, in the model's order."""
    first, n_rows = tensors[0], tensors[0].shape[0]
    names: list[str] = []
    columns: list[Values] = []
    if first.shape[1:] == [len(features)] and (len(features) > 1 or len(tensors) == 1):
        names, columns = list(features), [first.values[at :: len(features)] for at in range(len(features))]
        tensors = tensors[1:]
    for tensor in tensors:
        if tensor.shape not in ([n_rows], [n_rows, 1]):
            raise InputError(
                f"Input {tensor.name!r} has the shape {tensor.shape}. Send one input of shape [rows] or [rows, 1] "
                f"for each feature, all of one length, or first a single one of shape [rows, {len(features)}]."
            )
        names.append(tensor.name)
        columns.append(tensor.values)
    if n_rows <= FEW_ROWS and len(set(names)) == len(names):
        rows = [dict(zip(names, row, strict=True)) for row in zip(*map(_plain, columns), strict=True)]
        return Rows({"rows": rows}, limits)
    typed = [_typed(column) if isinstance(column, np.ndarray) else column for column in columns]
    return Rows(tables.Table(dict(zip(tidy_names(names), typed, strict=True)), n_rows, TYPED), limits)


def write(tensor: Tensor, binary: list[bytes] | None) -> dict[str, Any]:
    """Describe an output. Its values go into the description, or onto `binary` if that is given."""
    described: dict[str, Any] = {"name": tensor.name, "datatype": tensor.datatype, "shape": tensor.shape}
    if binary is None:
        return described | {"data": tensor.values}
    if tensor.datatype == BYTES:
        packed = {text: LENGTH.pack(len(text.encode())) + text.encode() for text in set(tensor.values)}
        binary.append(b"".join(map(packed.__getitem__, tensor.values)))
    else:
        binary.append(np.asarray(tensor.values, DTYPES[tensor.datatype]).tobytes())
    return described | {"parameters": {"binary_data_size": len(binary[-1])}}


def datatype_of(classes: Sequence[Label] | None) -> str:
    """Return the datatype of a model's predictions."""
    return {str: BYTES, bool: "BOOL", int: "INT64"}.get(type(classes[-1]), "FP64") if classes else "FP64"


def parameters_of(owner: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(parameters := owner.get("parameters") or {}, dict):
        raise InputError("`parameters` must be an object.")
    return parameters


def _describe(given: Any) -> tuple[str, str, list[int]]:
    if not isinstance(given, dict) or not isinstance(name := given.get("name"), str):
        raise InputError("Each input must be an object with a name, a datatype, a shape and data.")
    datatype, shape = given.get("datatype"), given.get("shape")
    if datatype != BYTES and not (isinstance(datatype, str) and datatype in DTYPES):
        raise InputError(f"Input {name!r} has the datatype {datatype!r}. Use one of {', '.join([*DTYPES, BYTES])}.")
    if not (isinstance(shape, list) and 1 <= len(shape) <= 2 and all(type(n) is int and n > 0 for n in shape)):
        raise InputError(f"Input {name!r} has the shape {shape!r}. It must be [rows] or [rows, columns], above 0.")
    return name, datatype, shape


def _flatten(name: str, data: Any) -> list[Any]:
    if not isinstance(data, list):
        raise InputError(f"Input {name!r} needs its values as a list in `data`, or a binary_data_size.")
    if not data or not isinstance(data[0], list):
        return data
    if not all(isinstance(row, list) and len(row) == len(data[0]) for row in data):
        raise InputError(f"The rows of input {name!r} must be lists of one length.")
    return [value for row in data for value in row]


def _unpack(name: str, datatype: str, raw: memoryview, count: int) -> Values:
    try:
        if datatype != BYTES:
            numbers = np.frombuffer(raw, DTYPES[datatype])
            return numbers.astype(np.float64) if numbers.dtype.kind == "f" else numbers
        content, texts, end = bytes(raw), [], 0
        for _ in range(count):
            start = end + LENGTH.size
            end = start + LENGTH.unpack_from(content, end)[0]
            texts.append(content[start:end].decode())
        if end == len(content):
            return texts
    except UnicodeDecodeError:
        raise InputError(f"Input {name!r} holds text that is not UTF-8.") from None
    except (ValueError, struct.error):
        pass
    raise InputError(f"The {len(raw):,} bytes of input {name!r} are not {count:,} values of the type {datatype}.")


def _typed(numbers: np.ndarray) -> Typed:
    return Typed(pa.chunked_array([numbers]), None, is_category=False, is_ordered=False, labels={}, unread=None)


def _plain(column: Values) -> list[Any]:
    """Return the values as JSON would have them, with None for NaN."""
    return (
        [value if value == value else None for value in column.tolist()] if isinstance(column, np.ndarray) else column
    )
