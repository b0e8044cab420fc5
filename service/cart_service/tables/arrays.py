"""Turn columns that were read into plain Arrow arrays, which any version reads back as the same values."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cart_engine import Coded, Column, Feature, InputError, Label
from cart_engine.data.columns import Measured
from cart_engine.wording import spell
from cart_service.errors import TooLarge
from cart_service.limits import MB
from cart_service.tables.options import ReadOptions
from cart_service.tables.readings import Readings
from cart_service.tables.schema.applying import StoredReader
from cart_service.tables.schema.encoding import Batch
from cart_service.tables.table import TYPED, Table, Typed

MOST_TEXT_BYTES = 512 * MB
ARROW_TYPES = {"numeric": "double", "categorical": "string", "date": "timestamp[us]"}


def from_arrow(table: pa.Table) -> Table:
    columns = zip(table.column_names, table.columns, strict=True)
    return Table({name: Typed(values) for name, values in columns}, len(table), TYPED)


def to_arrow(column: Column) -> pa.Array:
    """Levels keep their own type, so those of a target may be numbers."""
    if isinstance(column, Coded):
        return spread(_labels(column.levels), column.codes)
    values = column.numbers if isinstance(column, Measured) else column
    return pa.array(values.astype("datetime64[us]" if values.dtype.kind == "M" else np.float64), from_pandas=True)


def spread(values: pa.Array, codes: np.ndarray) -> pa.Array:
    """Give each row its value. A small file may repeat a long text in every row, so their size is counted first."""
    if values.type == pa.string() and values.nbytes * len(codes) > MOST_TEXT_BYTES:
        size = np.append(pc.binary_length(values).fill_null(0), 0)[codes].sum()
        if size > MOST_TEXT_BYTES:
            raise TooLarge(
                f"One column's text takes {size:,} bytes; the limit is {MOST_TEXT_BYTES:,}. Send fewer rows."
            )
    return values.take(pa.array(codes, mask=codes < 0))


def _labels(levels: Sequence[Label]) -> pa.Array:
    """A class that training never saw comes as text, and takes the type of the others if it can."""
    if len(set(map(type, levels))) == 1:
        return pa.array(levels)
    texts = pa.array(map(spell, levels), pa.string())
    with suppress(pa.ArrowInvalid):
        return texts.cast(pa.array(levels[:1] or [""]).type)
    return texts


def inputs_as_arrays(features: Sequence[Feature], batch: Batch) -> list[pa.Array]:
    """Undo a batch's encoding. A level that the model never saw is kept, though the model took it for missing."""
    found = []
    for feature, values in zip(features, np.ascontiguousarray(batch.matrix.T), strict=True):
        if feature.type == "categorical":
            coded = batch.unseen.get(feature.name) or Coded(np.nan_to_num(values, nan=-1).astype(int), feature.levels)
            found.append(to_arrow(coded).cast(pa.string()))
        else:
            numbers = to_arrow(np.round(values * 1e6) if feature.type == "date" else values)
            found.append(numbers.cast(pa.int64()).cast(ARROW_TYPES["date"]) if feature.type == "date" else numbers)
    return found


def inputs_as_lists(features: Sequence[Feature], batch: Batch) -> list[list[Any]]:
    """As `inputs_as_arrays`, but far quicker for a few rows. A date is microseconds, and a missing number NaN."""
    columns = batch.matrix.T.tolist()
    for place, feature in enumerate(features):
        if coded := batch.unseen.get(feature.name):
            columns[place] = to_arrow(coded).to_pylist()
        elif feature.type == "categorical":
            columns[place] = [feature.levels[int(code)] if code == code else None for code in columns[place]]
        elif feature.type == "date":
            columns[place] = [round(seconds * 1e6) if seconds == seconds else None for seconds in columns[place]]
    return columns


def as_read(
    table: Table, levels: Mapping[str, Sequence[Label]], stored: dict[str, Any], options: ReadOptions
) -> pa.Table:
    """Read the columns that a version knows as it did, under its names for them. The others stay as they came."""
    readings = Readings.from_json(stored)
    # The levels of folds and groups are not stored, so those columns stay as they came too.
    known = [
        name for name, each in readings.columns.items() if name in levels or each.labels or each.type != "categorical"
    ]
    read = StoredReader(readings, levels).read(table, known, "a column of the parent version", options)
    columns = {name: to_arrow(column) for name, column in read.items()}
    names = {table.find(name, readings.columns): name for name in readings.columns}
    for name in table.names:
        if names.get(name) not in read:
            with suppress(InputError):  # such as a column of lists, which nothing can use
                values = table.cells(name).values
                columns[names.get(name, name)] = (
                    values.cast(pa.string()) if pa.types.is_dictionary(values.type) else values
                )
    return pa.table(columns)
