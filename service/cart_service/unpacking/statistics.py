"""Unpack a SAS, SPSS or Stata file. Its own codes for missing values become nulls, and its dates become dates."""

import io

import pyarrow as pa
import pyreadstat

from cart_service.contract.files import bad_file
from cart_service.limits import Limits, enforce_shape
from cart_service.unpacking import CELL_BYTES, enforce_unpacked
from cart_service.unpacking.columnar import Unpacked


def read_dataset(data: bytes, limits: Limits, suffix: str, encoding: str | None) -> Unpacked:
    read = getattr(pyreadstat, f"read_{suffix}")
    try:
        columns, about = read(io.BytesIO(data), encoding=encoding, output_format="dict")
    except UnicodeError:
        raise bad_file(
            "The file's text is not in the encoding that was expected. Set `encoding`.", "encoding"
        ) from None
    except pyreadstat.ReadstatError as error:
        if "encoding" in str(error) or "character set" in str(error):
            raise bad_file(f"The file's text cannot be decoded: {error}. Set `encoding`.", "encoding") from None
        raise
    enforce_shape(limits, len(next(iter(columns.values()), ())), len(columns), CELL_BYTES)
    table = pa.table({name: pa.array(values, from_pandas=True) for name, values in columns.items()})
    enforce_unpacked(limits, table.nbytes)
    return table, {"labels": {name: list(labels.items()) for name, labels in about.variable_value_labels.items()}}
