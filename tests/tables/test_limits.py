"""Each limit on reading lets its own value pass, and refuses the next."""

import gzip
import io
import json
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pytest

from cart_engine import InputError
from cart_service import tables
from cart_service.errors import TooLarge
from cart_service.limits import MB, Limits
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
