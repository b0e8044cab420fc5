"""A file as people save it gives the table of the clean one, or a message that names the cause."""

import gzip
import io
import subprocess
import sys
from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from cart_engine import InputError
from cart_service import tables
from tests.tables import saving
from tests.tables.saving import LIMITS, contents, plain, table_of, train, workbook

CLEAN = "amount,town,y\n1.5,Málaga,a\n,Zürich,b\n20,Orléans,a\n"
TABLE = {"amount": [1.5, None, 20], "town": ["Málaga", "Zürich", "Orléans"], "y": ["a", "b", "a"]}
HEADER, *ROWS = CLEAN.splitlines()


def lines(*parts):
    return "\n".join(parts) + "\n"


SAME = {
    "clean": CLEAN,
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")},
    **{repr(mark): CLEAN.replace(",", mark) for mark in ";\t|"},
    **{repr(end): CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\r\r\n")},
    "no last line end": CLEAN.rstrip(),
    "a DOS end of file": CLEAN + "\x1a",
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "a sep line": "sep=;\r\n" + CLEAN.replace(",", ";"),
    "all quoted": saving.as_csv(TABLE, quoting=1),
    "spaces around quotes": lines('"amount", "town" , y', '1.5, "Málaga" , a', ', "Zürich", b', '20, "Orléans", a'),
    "spaces after commas": CLEAN.replace(",", ", "),
    "a title": lines("Loan book", "", HEADER, *ROWS),
    "a title with commas over semicolons": "Loans, by town, 2024\n" + CLEAN.replace(",", ";"),
    "export details": lines("Report,,", "Exported,2024-01-01,", "By:,Risk", ",,", HEADER, *ROWS),
    "group names": lines("Loan,,Outcome", HEADER, *ROWS),
    "blank rows": lines(HEADER, "", ROWS[0], ",,", ROWS[1], " , , ", ROWS[2], ",,", ""),
    "blank rows of other widths": lines(HEADER, ROWS[0], "   ", ROWS[1], ",,,,,", ROWS[2]),
    "empty trailing columns": CLEAN.replace("\n", ",,\n"),
    "a separator after the header alone": lines(HEADER + ",", *ROWS),
    "a separator after some rows": lines(HEADER, ROWS[0] + ",", *ROWS[1:]),
    "an empty first column": lines(*("," + line for line in CLEAN.splitlines())),
    "a code fence": lines("```csv", HEADER, *ROWS, "```"),
    "pandas row numbers": pd.DataFrame(TABLE).to_csv(),
    "pandas row numbers, saved twice": pd.read_csv(io.StringIO(pd.DataFrame(TABLE).to_csv())).to_csv(),
    "R's write.csv": '"","amount","town","y"\n"1",1.5,"Málaga","a"\n"2",NA,"Zürich","b"\n"3",20,"Orléans","a"\n',
    "R's write.table": '"amount";"town";"y"\n"1";1,5;"Málaga";"a"\n"2";NA;"Zürich";"b"\n"3";20;"Orléans";"a"\n',
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip in two parts": gzip.compress(CLEAN.encode()[:20]) + gzip.compress(CLEAN.encode()[20:]),
    "a bytearray": bytearray(CLEAN.encode()),
    "JSON columns": saving.as_json(TABLE),
    "JSON rows": saving.as_json_rows(TABLE),
    "JSON Lines": saving.as_json_lines(TABLE),
    "JSON Lines without nulls": saving.as_json_lines(TABLE).replace(b'"amount": null, ', b""),
    "JSON records in UTF-16": pd.DataFrame(TABLE).to_json(orient="records").encode("utf-16"),
    "xlsx": saving.as_xlsx(TABLE),
    "xlsx with a title and margins": workbook(s=[["Loans"], [], *([None, *row.split(",")] for row in (HEADER, *ROWS))]),
    "Parquet": saving.as_parquet(TABLE),
    "Parquet in row groups, gzipped": gzip.compress(saving.as_parquet(TABLE, row_group_size=1)),
    "Parquet with delta text": saving.as_parquet(
        TABLE, use_dictionary=False, column_encoding={"town": "DELTA_BYTE_ARRAY"}
    ),
    "Parquet from pandas": pd.DataFrame(TABLE, index=[5, 3, 9]).astype({"town": "category"}).to_parquet(),
    "an Arrow stream in batches": saving.as_arrow(TABLE, rows=1),
    "an Arrow file, compressed": saving.as_arrow(TABLE, pa.ipc.new_file, "zstd"),
    "an Arrow file from polars": pl.DataFrame(TABLE, strict=False)
    .cast({"town": pl.Categorical})
    .write_ipc(None, compression="lz4")
    .getvalue(),
    "an Arrow stream from polars": pl.DataFrame(TABLE, strict=False).write_ipc_stream(None).getvalue(),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_same_table(form):
    assert contents(train(SAME[form])) == TABLE


@pytest.mark.parametrize(
    ("names", "encoding"),
    [(["北京", "上海"], "gb18030"), (["Café", "München", "€5"], "utf-8"), (["Café", "€ 5 ‰"], "cp1252")],
)
def test_text_keeps_its_letters(names, encoding):
    assert plain(train(saving.column_file(names).decode().encode(encoding)).X["x"]) == names


def test_options_override_what_the_file_suggests():
    assert plain(train("x,y\nДым,a\n".encode("cp1251"), encoding="cp1251").X["x"]) == ["Дым"]
    assert table_of("a;b,c\n1;2,3\n", delimiter="comma").names == ("a;b", "c")
    assert table_of("a b\n1 2\n", delimiter=" ").names == ("a", "b")


def test_quoted_cells_keep_delimiters_quotes_and_line_ends():
    values = ["a,b;c", 'say "hi"', "two\nlines", '5" disk', ' x, "y" ,z'.strip()]
    assert saving.read_x(values) == values
    assert plain(train('x,y\n5" disk,a\n3" disk,b\n').X["x"]) == ['5" disk', '3" disk']


def test_line_ends_in_quotes_survive_in_a_file_of_many_blocks():
    values = [f"line {row % 7}\n" + "more, " * 30 + "end" for row in range(12_000)]
    assert saving.read_x(values) == values


def test_a_header_may_be_numbers():
    assert table_of("Sales\nshop,2023,2024\nA,1,2\nB,3,4\n").names == ("shop", "2023", "2024")


def test_a_lone_empty_cell_is_a_row_but_a_blank_line_is_not():
    assert table_of('x\n1\n""\n\n  \n2\n').n_rows == 3


def test_a_row_of_r_gaps_is_a_row():
    assert table_of('"a","b"\n"u",1\nNA,NA\n,\n"v",2\n').n_rows == 3


REFUSED = {
    "2 columns are named 'size'": "size,size ,y\n1,2,a\n",
    "Line 4 has 4 cells, but the header has 3": lines("Title", HEADER, ROWS[0], "1,5,Bern,a"),
    "Line 2 has 4 cells": lines(HEADER, "1,5,Bern,a", "2,5,Bern,b"),
    "Line 3 has 2 cells, but the header has 1": "y\n1\n2,5\n3\n",
    "Line 3 has 2 cells, but the header has 3": lines(HEADER, ROWS[0], "Bern,a", ROWS[1]),
    "Line 3 has a quote that is not closed": lines(HEADER, ROWS[0], '2,Bern,"a', *ROWS),
    "Line 2 has a quote that is not closed": lines(HEADER, '2,Bern,"a'),
    "Column 2 has no name in the header, but row 1 has '2'": "a,,y\n1,2,a\n3,4,b\n",
    "row 4: 'Total' looks like a row of totals": CLEAN + "Total,,\n",
    "no header and no rows": "\n,,\n",
    "a header, but no rows": HEADER,
    "The table has no rows": saving.as_parquet({"x": pa.array([], pa.string())}),
    "The sheet is empty": workbook(s=[]),
    "xls file is damaged": b"\xd0\xcf\x11\xe0" + bytes(100),
    "gzip file is damaged": SAME["gzip"][:-9],
    "Parquet file is damaged": SAME["Parquet"][:-20],
    "Arrow file is damaged": SAME["an Arrow stream in batches"][:-20],
    "xlsx file is damaged": SAME["xlsx"][:-200],
    "Line 2 is not valid JSON.*Write null": '{"x": 1, "y": 2}\n{"x": NaN, "y": 2}\n',
    "not valid JSON at character 1, near '```json": '```json\n{"x": 1, "y": 2}\n```\n',
    "'y' has 1 values, but 'x' has 2": {"x": [1, 2], "y": [1]},
    "must be a list of objects": [[1, 2]],
    r"'x', row 2: \[2\] is not a single value": {"x": [1, [2]], "y": [1, 2]},
    "Column 'x' holds 'list": saving.as_parquet({"x": [[1]], "y": [1]}),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_its_cause(cause):
    with pytest.raises(InputError, match=cause):
        train(REFUSED[cause])


@pytest.mark.parametrize(
    "option", [{"encoding": "rot13"}, {"delimiter": '"'}, {"decimal": ";"}, {"date_order": "x"}, {"missing": [[]]}]
)
def test_options_are_checked(option):
    with pytest.raises(InputError, match=next(iter(option))):
        tables.ReadOptions(**option)


@pytest.mark.parametrize("body", [b"", b"[1]", b'{"rows": ', b"\xff"])
def test_a_body_must_be_a_json_object(body):
    with pytest.raises(InputError, match="JSON"):
        tables.parse_json(body, LIMITS)


def test_a_sheet_is_chosen_by_name_or_number():
    book = workbook(Notes=[["note"], ["hello"]], Loans=[["x", "y"], [1, "a"]])
    assert table_of(book).names == ("note",)
    assert table_of(book, sheet="loans").names == table_of(book, sheet=2).names == ("x", "y")
    with pytest.raises(InputError, match=r"no column 'y'.*Set `sheet`"):
        train(book)
    with pytest.raises(InputError, match="Did you mean 'Loans'"):
        table_of(book, sheet="Loan")


def test_a_sheet_keeps_digits_codes_dates_and_booleans():
    columns = {
        "tiny": [1.23456789012e-12, 1.234],
        "code": ["007", 7],
        "when": [date(2024, 1, 2), datetime(2024, 3, 4, 5, 6, 7)],
        "y": [True, False],
    }
    assert contents(train(saving.as_xlsx(columns))) == columns | {
        "code": ["007", "7"],
        "when": ["2024-01-02", "2024-03-04T05:06:07"],
    }


def test_numbers_in_a_sheet_stay_themselves_beside_numbers_typed_as_text():
    book = saving.as_xlsx({"x": [1.234, "1.234", "2,5", "#N/A"], "y": list("abab")})
    assert plain(train(book).X["x"]) == [1.234, 1234, 2.5, None]


def test_a_failed_formula_is_not_a_gap():
    with pytest.raises(InputError, match="row 3: '#DIV/0!'"):
        train(workbook(s=[[], [None, "x", "y"], *([None, x, "a"] for x in (1, 2, "#DIV/0!", 4))]))


def test_arrow_types_become_numbers_levels_and_dates():
    columns = {
        "money": pa.array([Decimal("1.234"), None]),
        "small": pa.array([1, 2], pa.uint8()),
        "zoned": pa.array([3600 * 10**9, None], pa.timestamp("ns", "Asia/Tokyo")),
        "bytes": pa.array([b"p", b"q"]),
        "coded": pa.DictionaryArray.from_arrays(pa.array([2, 0], pa.uint8()), [None, "unused", "u"]),
        "y": [1.5, 2.5],
    }
    assert contents(train(saving.as_arrow(columns))) == {
        "money": [1.234, None],
        "small": [1, 2],
        "zoned": ["1970-01-01T01:00", None],
        "bytes": ["p", "q"],
        "coded": ["u", None],
        "y": [1.5, 2.5],
    }


def test_importing_loads_no_data_frame_library():
    code = f"import sys; sys.path[:0] = {sys.path!r}; import cart_service.tables; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "pyarrow" in loaded
    assert not {"pandas", "polars", "python_calamine", "pyreadstat", "chardet"} & set(loaded)


def test_an_accent_in_a_short_windows_file_is_not_taken_for_chinese():
    assert plain(train("x,y\nSão Paulo,a\n".encode("cp1252")).X["x"]) == ["São Paulo"]
