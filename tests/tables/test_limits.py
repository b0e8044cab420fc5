"""Each limit on reading lets its own value pass, and refuses the next."""

import gzip
import io
import json
import os
import unicodedata
import zipfile
from itertools import pairwise

import numpy as np
import openpyxl
import polars as pl
import pyarrow as pa
import pytest

from cart_engine import InputError
from cart_service import tables
from cart_service.errors import TooLarge
from cart_service.limits import MB, Limits
from cart_service.tables.formats import isolation
from tests.tables import saving
from tests.tables.saving import reader_for, table_of, train


def holds_at(limit, size, work):
    work(Limits(**{limit: size}))
    with pytest.raises(TooLarge, match=f"the limit is {size - 1:,} .CART_{limit.upper()}"):
        work(Limits(**{limit: size - 1}))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_upload_size(pack):
    text = b"x,y\n" + b"1,a\n" * 1000
    holds_at("max_upload_bytes", len(text), lambda limits: table_of(pack(text), limits))


def test_unpacked_size_of_a_workbook():
    book = saving.as_xlsx({"x": ["long " * 5000]})
    size = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(book)).infolist())
    holds_at("max_upload_bytes", size, lambda limits: table_of(book, limits))


def test_two_far_cells_do_not_make_a_huge_sheet():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["ALL1000000"] = "x", 1
    book.save(sink := io.BytesIO())
    with pytest.raises(TooLarge, match="CART_MAX_UPLOAD_BYTES"):
        table_of(sink.getvalue())


ZEROS, LONG_TEXT = {"x": np.zeros(MB // 8 + 1)}, {"x": ["a" * MB]}


@pytest.mark.parametrize(
    "file",
    [
        saving.as_parquet(ZEROS),
        saving.as_parquet(LONG_TEXT, compression="zstd"),
        saving.as_arrow(ZEROS, compression="zstd"),
        saving.as_arrow(LONG_TEXT, pa.ipc.new_file, "lz4"),
        saving.as_arrow({"x": pa.array(LONG_TEXT["x"]).dictionary_encode()}, compression="zstd"),
        saving.as_arrow({"x": pa.nulls(MB // 8 + 1)}),
    ],
    ids=range(6),
)
def test_unpacked_size_of_parquet_and_arrow(file):
    assert len(file) < MB // 50
    assert table_of(file, Limits(max_upload_bytes=MB + MB // 32)).names == ("x",)
    with pytest.raises(TooLarge, match="CART_MAX_UPLOAD_BYTES"):
        table_of(file, Limits(max_upload_bytes=MB))


def test_json_size():
    body = saving.as_json_rows({"x": [1, 2]})
    holds_at("max_json_bytes", len(body), lambda limits: tables.parse_json(body, limits))
    lines = saving.as_json_lines({"x": [1, 2]})
    holds_at("max_json_bytes", len(lines), lambda limits: table_of(lines, limits))


@pytest.mark.parametrize(
    ("body", "depth"),
    [
        ({"a": [[[{"b": []}]]]}, 6),
        ({"rows": [{"x": "[[[[{{{{"}] * 500}, 3),
        ({"rows": [{"x": ']]]\\"'}] * 500 + [{"x": [[1]]}]}, 5),
    ],
)
def test_json_depth(body, depth):
    holds_at("max_json_depth", depth, lambda limits: tables.parse_json(json.dumps(body).encode(), limits))


def test_json_deeper_than_any_parser_goes():
    with pytest.raises(TooLarge, match="CART_MAX_JSON_DEPTH"):
        tables.parse_json(b"[" * 100_000 + b"]" * 100_000, Limits())


@pytest.mark.parametrize(
    "save", [saving.as_csv, saving.as_json, saving.as_json_rows, saving.as_parquet, saving.as_arrow, saving.as_xlsx]
)
def test_columns(save):
    file = save({name: [1] for name in "abcde"})
    holds_at("max_columns", 5, lambda limits: table_of(file, limits))


def test_a_line_has_an_end():
    with pytest.raises(InputError, match="A line has over"):
        table_of(b"," * (5 * MB))


def test_levels_and_classes():
    columns = {"x": ["p", "q", "r", " r"], "y": list("abcd")}
    holds_at("max_levels", 3, lambda limits: train(columns, limits=limits))
    holds_at("max_classes", 4, lambda limits: train(columns, limits=limits))


def test_prediction_rows():
    read = train("x,y\n1,a\n")
    holds_at("max_prediction_rows", 3, lambda limits: reader_for(read, limits).read_json({"rows": [{"x": 1}] * 3}))
    holds_at("max_prediction_rows", 3, lambda limits: reader_for(read, limits).read(table_of("x\n1\n1\n1\n")))


def sheet_with(rows, strings=()):
    parts = saving.parts_of(saving.as_xlsx({"x": ["a"]}))
    space = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    parts["xl/worksheets/sheet1.xml"] = f"<worksheet {space}><sheetData>{rows}</sheetData></worksheet>"
    parts["xl/sharedStrings.xml"] = f"<sst {space}>{''.join(f'<si><t>{text}</t></si>' for text in strings)}</sst>"
    return saving.zipped(parts)


def far_cell(row):
    return sheet_with(f'<row r="1"><c><v>1</v></c></row><row r="{row}">{"<c/>" * 700}<c><v>1</v></c></row>')


def one_value_in_many_rows(kind):
    return pa.DictionaryArray.from_arrays(np.zeros(4000, np.int8), pa.array(["a" * 100_000], kind))


BOMBS = {
    "a far cell with no address": lambda: far_cell(1_000_000),
    "a nearer one": lambda: far_cell(100_000),
    "a shared string": lambda: sheet_with('<row><c t="s"><v>0</v></c></row>' * 8000, ["a" * 32_000]),
    "a Parquet dictionary": lambda: saving.as_parquet({"x": one_value_in_many_rows(pa.string())}, store_schema=False),
    "an Arrow dictionary": lambda: saving.as_arrow({"x": one_value_in_many_rows(pa.binary())}),
    "Arrow views": lambda: saving.as_arrow(
        {"x": pl.Series(["a" * 100_000]).gather([0] * 4000).to_arrow(compat_level=pl.CompatLevel.newest())}
    ),
    "a zip": lambda: saving.zipped({"t.csv": b"x\n" + b"1" * 17 * MB}),
    "sparse ARFF": lambda: (
        "@relation t\n" + "".join(f"@attribute a{n} real\n" for n in range(5000)) + "@data\n" + "{}\n" * 9000
    ).encode(),
}


@pytest.mark.parametrize("bomb", BOMBS)
def test_a_small_file_that_unpacks_to_a_large_one_costs_this_process_nothing(bomb):
    file, limits = BOMBS[bomb](), Limits(max_upload_bytes=16 * MB)
    assert len(file) < MB
    with pytest.raises(TooLarge, match="CART_MAX_UPLOAD_BYTES"):
        table_of(file, limits)
    assert table_of(saving.as_xlsx({"x": [1]}), limits).n_rows == 1


def test_a_list_in_parquet_is_never_unpacked():
    zeros = pa.ListArray.from_arrays([0, 4 * MB], np.zeros(4 * MB, np.int64))
    file, limits = saving.as_parquet({"x": [1.5], "spare": zeros, "y": ["a"]}), Limits(max_upload_bytes=MB)
    assert list(train(file, limits=limits, ignore=["spare"]).X) == ["x"]


def test_a_helper_that_dies_ends_only_its_own_request():
    file = saving.as_parquet({"x": [1]})
    table_of(file)
    for helper in isolation._idle[os.getpid()]:
        helper.process.kill()
        helper.process.wait()
    assert table_of(file).n_rows == 1


@pytest.mark.parametrize("save", [saving.as_csv, saving.as_json_lines, saving.as_parquet, saving.as_arrow])
def test_too_many_rows_to_score_are_refused_before_they_are_parsed(save):
    reader = reader_for(train("x,y\n1,a\n"), Limits(max_prediction_rows=100))
    assert reader.open(save({"x": [1] * 100})).n_rows == 100
    with pytest.raises(TooLarge, match="CART_MAX_PREDICTION_ROWS"):
        reader.open(save({"x": [1] * 5000}))


def test_python_is_never_given_a_long_run_of_accents_to_sort(monkeypatch):
    given, normalize = [], unicodedata.normalize
    monkeypatch.setattr(unicodedata, "normalize", lambda form, text: given.append(text) or normalize(form, text))
    heaped, prose = "a" + "\u0301" * 500 + "\u0f73\u0316" * 500, "Zu\u0308rich, \u1112\u1161\u11ab; " * 50 + "end"
    read = train({heaped: [heaped, prose], "y": ["a", "b"]})
    assert set(read.X[normalize("NFC", heaped)].levels) == {normalize("NFC", heaped), normalize("NFC", prose)}
    classes = [list(map(unicodedata.combining, text)) for text in given if len(text) > 128]
    assert classes
    assert not any(first > then > 0 for each in classes for first, then in pairwise(each))
