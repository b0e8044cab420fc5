"""Write columns of answers as CSV or Arrow."""

import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cart_service.contract.files import write_arrow

Columns = Any  # an Arrow table, or its columns by name

# A spreadsheet runs text that starts like this as a formula, unless it is just a number.
_FORMULA = "^([\t\r]|[\\s\xa0]*[-=+@\uff1d\uff0b\uff0d\uff20](?s:.))"
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


def to_csv(columns: Columns, header: bool = True) -> bytes:
    table = pa.table(columns)
    # The names are checked in Python: building an Arrow array from them would import pandas, which is slow.
    names = ["'" * bool(re.match(_FORMULA, name) and not re.match(_NUMBER, name)) + name for name in table.column_names]
    safe = pa.table([_harmless(values.combine_chunks()) for values in table.columns], names=names)
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(safe, sink, pyarrow.csv.WriteOptions(include_header=header, batch_size=16_384))
    return sink.getvalue().to_pybytes()


def to_arrow(columns: Columns, metadata: dict[str, bytes] | None = None) -> bytes:
    """Write an Arrow IPC stream."""
    write_arrow(pa.table(columns).replace_schema_metadata(metadata), sink := pa.BufferOutputStream())
    return sink.getvalue().to_pybytes()


def _harmless(values: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(values.type):
        return _harmless(values.dictionary).take(values.indices)
    if values.type in (pa.string(), pa.large_string(), pa.string_view()):
        coded = values.cast(pa.string()).dictionary_encode()
        return _as_text(coded.dictionary).take(coded.indices)
    return values


def _as_text(texts: pa.Array) -> pa.Array:
    """Put an apostrophe before what a spreadsheet would take for a formula."""
    runs = pc.and_not(pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _NUMBER))
    return pc.if_else(runs, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)
