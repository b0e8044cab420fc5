"""Save a table with other libraries than the reader's, and look at what was read."""

import csv
import io
import json
from datetime import date

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet

from cart_engine import Coded, Training
from cart_service import tables
from cart_service.limits import Limits

LIMITS = Limits()


def rows_of(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def as_csv(columns, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return text.getvalue().encode()


def as_european_csv(columns):
    def written(value):
        if isinstance(value, date):
            return value.strftime("%d.%m.%Y")
        return f"{value:,}".translate(str.maketrans(",.", ".,")) if isinstance(value, float) else value

    return as_csv({name: list(map(written, values)) for name, values in columns.items()}, delimiter=";")


def as_json(columns):
    return json.dumps({"columns": columns}, default=str).encode()


def as_json_rows(columns):
    return json.dumps({"rows": rows_of(columns)}, default=str, indent=1).encode()


def as_json_lines(columns):
    return "\n".join(json.dumps(row, default=str) for row in rows_of(columns)).encode()


def as_parquet(columns, **options):
    sink = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(columns), sink, **options)
    return sink.getvalue()


def as_arrow(columns, new=pa.ipc.new_stream, compression=None, rows=None):
    sink, table = io.BytesIO(), pa.table(columns)
    with new(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
        writer.write_table(table, max_chunksize=rows)
    return sink.getvalue()


def workbook(**sheets):
    book, sink = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(sink)
    return sink.getvalue()


def as_xlsx(columns):
    return workbook(data=[list(columns), *zip(*columns.values(), strict=True)])


def table_of(source, limits=LIMITS, **options):
    """A dict is JSON columns, and a list JSON rows."""
    if isinstance(source, dict | list):
        return tables.read_json({"columns" if isinstance(source, dict) else "rows": source}, limits)
    data = source.encode() if isinstance(source, str) else source
    return tables.read_file(data, tables.ReadOptions(**options), limits)


def train(source, target="y", limits=LIMITS, inherited=None, **settings):
    options = {name: settings.pop(name) for name in list(settings) if hasattr(tables.ReadOptions, name)}
    table, roles = table_of(source, limits, **options), tables.Roles(target, **settings)
    return tables.for_training(table, roles, tables.ReadOptions(**options), limits, inherited)


def reader_for(read, limits=LIMITS):
    task = "classification" if isinstance(read.y, Coded) else "regression"
    features = Training(read.X, read.y, task=task, cv_folds=0, **read.settings).features
    return tables.RowReader(features, json.loads(json.dumps(read.readings)), limits)


def plain(column):
    """A column as a list, with None for a gap and dates as text."""
    if isinstance(column, Coded):
        return [column.levels[code] if code >= 0 else None for code in column.codes]
    if column.dtype.kind == "M":
        return [None if np.isnat(each) else str(np.datetime_as_string(each, "auto")) for each in column]
    return [None if np.isnan(each) else each for each in column.tolist()]


def contents(read):
    return {name: plain(column) for name, column in read.X.items()} | {"y": plain(read.y)}


def column_file(values, delimiter=","):
    """A CSV with these cells as x."""
    return as_csv({"x": values, "y": ["ab"[row % 2] for row in range(len(values))]}, delimiter=delimiter)


def read_x(values, delimiter=",", **settings):
    return plain(train(column_file(values, delimiter), **settings).X["x"])
