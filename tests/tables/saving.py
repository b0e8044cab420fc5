"""Save a table with other libraries than the reader's, and look at what was read."""

import csv
import hashlib
import io
import json
import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.sax.saxutils import escape

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pyreadstat
import xlwt

from cart_engine import Coded, Training
from cart_engine.data.columns import Measured
from cart_service import tables
from cart_service.contract.settings import READING, part_for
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


def as_xls(columns, merged=()):
    book, sink = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("data", cell_overwrite_ok=True)
    formats = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}
    styles = {kind: xlwt.easyxf(num_format_str=text) for kind, text in formats.items()}
    for column, (name, values) in enumerate(columns.items()):
        for row, value in enumerate([name, *values]):
            stored = value / timedelta(1) if isinstance(value, timedelta) else value
            sheet.write(row, column, stored, styles.get(type(value), xlwt.Style.default_style))
    for top, left, bottom, right in merged:
        sheet.merge(top, bottom, left, right)
    book.save(sink)
    return sink.getvalue()


def as_ods(columns, merged=()):
    def cell(value, place):
        spans = [(bottom - top + 1, right - left + 1) for top, left, bottom, right in merged if (top, left) == place]
        said = "".join(f' table:number-rows-spanned="{r}" table:number-columns-spanned="{c}"' for r, c in spans)
        if isinstance(value, bool):
            said += f' office:value-type="boolean" office:boolean-value="{str(value).lower()}"'
        elif isinstance(value, int | float):
            said += f' office:value-type="float" office:value="{value}"'
        elif isinstance(value, date):
            said += f' office:value-type="date" office:date-value="{value.isoformat()}"'
        elif isinstance(value, time):
            said += f' office:value-type="time" office:time-value="PT{value:%HH%MM%SS}"'
        elif isinstance(value, timedelta):
            hours, seconds = divmod(int(value.total_seconds()), 3600)
            said += f' office:value-type="time" office:time-value="PT{hours}H{seconds // 60:02}M{seconds % 60:02}S"'
        elif value is not None:
            said += ' office:value-type="string"'
        return f"<table:table-cell{said}><text:p>{escape(str(value or ''))}</text:p></table:table-cell>"

    rows = "".join(
        f"<table:table-row>{''.join(cell(value, (r, c)) for c, value in enumerate(row))}</table:table-row>"
        for r, row in enumerate([list(columns), *zip(*columns.values(), strict=True)])
    )
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    sheet = f'<table:table table:name="data">{rows}</table:table>'
    body = f"<office:body><office:spreadsheet>{sheet}</office:spreadsheet></office:body>"
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {spaces}>{body}</office:document-content>",
        }
    )


def zipped(parts, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(sink := io.BytesIO(), "w", method) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return sink.getvalue()


def parts_of(file):
    with zipfile.ZipFile(io.BytesIO(file)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def as_statistics(columns, suffix, **options):
    """`suffix` is sav, dta or xport."""
    with TemporaryDirectory() as folder:
        getattr(pyreadstat, f"write_{suffix}")(pd.DataFrame(columns), path := Path(folder, "table"), **options)
        return path.read_bytes()


def as_arff(columns):
    def written(value):
        if value is None or isinstance(value, int | float):
            return "?" if value is None else str(value)
        return "'" + str(value).replace("\\", "\\\\").replace("'", "\\'") + "'"

    kinds = {
        name: "numeric" if any(isinstance(v, float) for v in values) else "string" for name, values in columns.items()
    }
    lines = [
        "% made for a test",
        "@RELATION t",
        *(f"@attribute {written(n)} {kind}" for n, kind in kinds.items()),
        "@data",
    ]
    return "\n".join([*lines, *(", ".join(map(written, row)) for row in zip(*columns.values(), strict=True))]).encode()


def as_aligned(columns):
    texts = [[name, *("" if value is None else str(value) for value in values)] for name, values in columns.items()]
    widths = [max(map(len, column)) for column in texts]
    return "\n".join("  ".join(map(str.ljust, row, widths)) for row in zip(*texts, strict=True)).encode()


def table_of(source, limits=LIMITS, **options):
    """A dict is JSON columns, and a list JSON rows."""
    if isinstance(source, dict | list):
        return tables.read_json({"columns" if isinstance(source, dict) else "rows": source}, limits)
    data = source.encode() if isinstance(source, str) else source
    return tables.read_file(data, tables.ReadOptions(**options), limits)


def train(source, target="y", limits=LIMITS, inherited=None, **settings):
    table = table_of(source, limits, **part_for(READING, settings))
    return tables.for_training(table, {"target": target, **settings}, limits, inherited)


def scored(read, file, **options):
    """The encoded rows of a file, as the version trained on `read` sees them."""
    reader, options = reader_for(read), tables.ReadOptions(**options)
    return reader.read(reader.open(file.encode() if isinstance(file, str) else file, options), options).matrix.tolist()


def reader_for(read, limits=LIMITS):
    task = "classification" if isinstance(read.y, Coded) else "regression"
    features = Training(read.X, read.y, task=task, cv_folds=0, **read.settings).features
    return tables.RowReader(features, json.loads(json.dumps(read.readings)), limits)


def plain(column):
    """A column as a list, with None for a missing value and dates as text."""
    if isinstance(column, Coded):
        return [column.levels[code] if code >= 0 else None for code in column.codes]
    column = column.numbers if isinstance(column, Measured) else column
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


def as_bundle(manifest, artifact):
    text = json.dumps(manifest).encode() + b"\n"
    return b"cart-bundle 1 " + hashlib.sha256(text).hexdigest().encode() + b"\n" + text + artifact
