"""Workbooks, statistics files, ARFF, archives and encodings."""

import bz2
import gzip
import io
import pickle
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from cart_engine import InputError
from tests.tables import saving
from tests.tables.saving import as_parquet, as_statistics, contents, plain, reader_for, scored, train, zipped

CSV = "a,y\n1.5,lo\n2,hi\n"
TABLE = {"a": [1.5, 2], "y": ["lo", "hi"]}


@pytest.mark.parametrize(
    "parts",
    [
        {"t.csv": CSV},
        {"data/": "", "data/t.csv": CSV, "__MACOSX/data/._t.csv": "\0", ".DS_Store": "\0", "README.md": "Loans"},
        {"t.xlsx": saving.as_xlsx(TABLE)},
        {"t.parquet": as_parquet(TABLE)},
    ],
    ids=range(4),
)
def test_a_zip_of_one_table_is_that_table(parts):
    assert contents(train(zipped(parts))) == TABLE


NOT_READ = {
    "has 2 files. 'a.csv', 'b.csv'": zipped({"a.csv": CSV, "b.csv": CSV}),
    "packed twice": zipped({"t.csv.gz": gzip.compress(CSV.encode())}),
    "with deflate": zipped({"t.csv": CSV}, zipfile.ZIP_BZIP2),
    "Office document": zipped({"[Content_Types].xml": "", "word/document.xml": ""}),
    "bzip2": bz2.compress(CSV.encode()),
    "pickle": pickle.dumps(TABLE),
    "an R data file": gzip.compress(b"X\n\0\0\0\x03\0\x04\x03"),
    "an SQLite database": b"SQLite format 3\0" + bytes(99),
    "a web page": pd.DataFrame(TABLE).to_html(),
    "SPSS file is damaged": as_statistics(TABLE, "sav")[:200],
    "SAS file is damaged": bytes(12) + b"\xc2\xea\x81\x60" + bytes(500),
    "Line 5 has 1 values": "@relation t\n@attribute a real\n@attribute y {p}\n@data\n1\n",
}


@pytest.mark.parametrize("cause", NOT_READ)
def test_what_is_not_read_is_named(cause):
    with pytest.raises(InputError, match=cause):
        train(NOT_READ[cause])


@pytest.mark.parametrize("opening", ["ORC", "PAR1", "BZh", "X", "RIFF", "Obj", "<5"])
def test_a_name_is_not_taken_for_the_mark_of_a_format(opening):
    assert list(train(f"{opening},y\n1,a\n2,b\n").X) == [opening]


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_value_labels_are_levels_and_their_codes_find_them(suffix):
    columns = {"job": [1, 2, 1], "mood": [1, 3, 5], "y": [0, 1, 0]}
    labels = {"job": {1: "clerk", 2: "baker"}, "mood": {1: "low", 5: "high"}, "y": {0: "No", 1: "Yes"}}
    file = as_statistics(columns, suffix, variable_value_labels=labels)
    read = train(file)
    assert contents(read) == {"job": ["clerk", "baker", "clerk"], "mood": [1, 3, 5], "y": ["No", "Yes", "No"]}
    expected = [[1, 1], [0, 3], [1, 5]]
    assert scored(read, file) == scored(read, saving.as_csv(columns)) == expected
    assert reader_for(read).read_json({"rows": [{"job": 2, "mood": 3}]}).matrix.tolist() == [[0, 3]]
    assert scored(train(saving.as_csv(columns)), file) == [[1, 1], [2, 3], [1, 5]]
    assert plain(train(file, types={"job": "numeric"}).X["job"]) == [1, 2, 1]


def test_a_statistics_files_own_missing_codes_are_missing():
    y = ["a", "b", "a"]
    spss = as_statistics({"x": [1.0, 99.0, 2.0], "y": y}, "sav", missing_ranges={"x": [99]})
    stata = as_statistics({"x": [1.0, "a", 2.0], "y": y}, "dta", missing_user_values={"x": ["a"]})
    assert plain(train(spss).X["x"]) == plain(train(stata).X["x"]) == [1, None, 2]


def test_arff_has_quotes_comments_declared_levels_and_sparse_rows():
    text = (
        "% Loans\n\n@RELATION 'a b'\n@attribute 'loan size' REAL\n@attribute grade{1,2,10}\n"
        "@attribute y {no,'it\\'s, yes'}\n"
        "@DATA\n1.5, 10, no % the first\n?,2,'it\\'s, yes'\n% between\n{2 \"it's, yes\"}\n"
    )
    assert contents(train(text)) == {
        "loan size": [1.5, None, 0],
        "grade": ["10", "2", "1"],
        "y": ["no", "it's, yes", "it's, yes"],
    }


def merged_xlsx(columns, merged):
    book = openpyxl.load_workbook(io.BytesIO(saving.as_xlsx(columns)))
    for top, left, bottom, right in merged:
        book.active.merge_cells(None, top + 1, left + 1, bottom + 1, right + 1)
    book.save(sink := io.BytesIO())
    return sink.getvalue()


@pytest.mark.parametrize("save", [merged_xlsx, saving.as_xls, saving.as_ods])
def test_merged_cells_share_their_value_but_a_title_and_a_note_stay_one_cell(save):
    columns = {
        "Loan book": ["region", "north", None, "south", None, "Source: the loans office"],
        "": ["rate", 1.25, None, None, 4, None],
        " ": ["y", "a", "b", "a", "b", None],
    }
    merged = [(0, 0, 0, 2), (2, 0, 3, 0), (4, 0, 5, 0), (2, 1, 3, 1), (6, 0, 6, 2)]
    assert contents(train(save(columns, merged))) == {
        "region": ["north", "north", "south", "south"],
        "rate": [1.25, 1.25, None, 4],
        "y": list("abab"),
    }


def test_an_error_of_a_newer_excel_harms_only_its_own_column():
    parts = saving.parts_of(saving.as_xlsx({"a": [1.5, 2], "spare": ["#REF!", 1], "y": ["lo", "hi"]}))
    parts["xl/worksheets/sheet1.xml"] = parts["xl/worksheets/sheet1.xml"].replace(b"#REF!", b"#SPILL!")
    assert contents(train(zipped(parts), ignore=["spare"])) == TABLE
    with pytest.raises(InputError, match="row 1: '#SPILL!' is not a number"):
        train(zipped(parts), types={"spare": "numeric"})


def test_a_duration_keeps_its_length_in_any_unit_and_spelling():
    lengths = [timedelta(hours=36), timedelta(hours=-3), timedelta(30)]
    read = train(as_parquet({"x": pa.array(lengths, pa.duration("us")), "y": list("aba")}))
    assert "a number of days" in read.notes[0]
    files = [
        *(as_parquet({"x": pa.array(lengths, pa.duration(unit))}) for unit in ("s", "ms", "ns")),
        *(save({"x": lengths}) for save in (saving.as_csv, saving.as_xlsx, saving.as_json)),
        pd.DataFrame({"x": lengths}).to_csv(index=False),
        saving.as_json({"x": ["P1DT12H", "-PT3H", 30]}),
        "x\n36:00:00\n-03:00\n30 days\n",
    ]
    assert [scored(read, file) for file in files] == [[[1.5], [-0.125], [30]]] * len(files)
    with pytest.raises(InputError, match="row 1: '1 days 12:00:00' is not a number"):
        scored(train("x,y\n1,a\n2,b\n"), files[0])


def test_a_time_of_day_is_hours_and_a_ratio_is_no_time():
    read = train(saving.as_xlsx({"x": [time(3), time(18, 30)], "y": list("ab")}))
    for file in ("x\n03:00\n6:30 PM\n", as_parquet({"x": pa.array([time(3), time(18, 30)], pa.time32("ms"))})):
        assert scored(read, file) == [[3], [18.5]]
    assert saving.read_x(["50:50", "70:30", "10:20"]) == ["50:50", "70:30", "10:20"]


def test_sparks_timestamps_reach_the_year_9999():
    moments = [datetime(9999, 12, 31), datetime(1, 1, 1)]
    file = as_parquet({"x": moments, "y": list("ab")}, use_deprecated_int96_timestamps=True)
    assert train(file).X["x"].tolist() == moments


@pytest.mark.parametrize("frequency", ["M", "Q", "D"])
def test_a_period_is_the_date_that_it_starts_on(frequency):
    frame = pd.DataFrame({"x": pd.period_range("2020-04", periods=2, freq=frequency), "y": list("ab")})
    for file in (frame.to_parquet(), frame.to_csv(index=False)):
        assert train(file).X["x"].tolist() == frame["x"].dt.start_time.tolist()


def test_a_month_with_a_short_year_is_a_date_and_says_so():
    read = train(saving.column_file(["Jan-10", "Feb-10", "Dec-99"]))
    assert read.X["x"].astype("datetime64[D]").tolist() == [date(2010, 1, 1), date(2010, 2, 1), date(1999, 12, 1)]
    assert "Jan-10 is January 2010" in read.notes[0]


@pytest.mark.parametrize("save", [saving.as_csv, as_parquet, dict])
def test_whole_numbers_past_a_floats_digits_stay_apart(save):
    read = train(save({"x": [2**53, 2**53 + 1, 2**53], "y": list("aba")}))
    assert read.X["x"].levels == (str(2**53), str(2**53 + 1))
    assert "read as codes" in read.notes[0]


def test_a_version_says_that_percentages_were_divided():
    assert "15% was read as 0.15" in train(saving.column_file(["15.1%", "7%"])).notes[0]


@pytest.mark.parametrize(
    ("trained", "sent"),
    [
        (["False", "True"], [0, 1]),
        (["0", "1"], [False, True]),
        (["03", "15"], [3, 15.0]),
        (["0.1", "0.7"], pa.array([0.1, 0.7], pa.float32())),
        (["0.1", "0.7"], pa.array([0.1, 0.7], pa.float32()).to_pylist()),
        (["250.0", "250.00"], ["250.0", "250.00"]),
    ],
)
def test_a_level_is_found_in_any_equal_form(trained, sent):
    read = train(saving.column_file(trained), types={"x": "categorical"})
    assert scored(read, as_parquet({"x": sent})) == [[0], [1]]
    rows = [{"x": value} for value in pa.array(sent).to_pylist()]
    assert reader_for(read).read_json({"rows": rows}).matrix.tolist() == [[0], [1]]


def test_a_lone_point_is_a_missing_number_and_pounds_have_thousands():
    assert saving.read_x(["1.5", ".", "3", "."]) == [1.5, None, 3, None]
    assert saving.read_x(["a", "."]) == ["a", "."]
    assert saving.read_x(["£900", "£1,000"]) == [900, 1000]


@pytest.mark.parametrize("copies", [1, 20])
@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        (["créé", "refusé"], "cp1252"),
        (["Pää", "Jää"], "cp1252"),
        (["ação", "não"], "cp1252"),
        (["男", "女"], "gb18030"),
    ],
)
def test_a_short_file_that_is_not_utf8_keeps_its_letters(words, encoding, copies):
    read = train(saving.column_file(words * copies).decode().encode(encoding))
    assert plain(read.X["x"]) == words * copies
    assert "Set `encoding`" in read.notes[0]


def test_trainings_encoding_serves_a_file_that_does_not_show_its_own():
    text = "town,y\nİzmir,a\nMuğla,b\n"
    read = train(text.encode("cp1254"), encoding="cp1254")
    for encoding in ("cp1254", "utf-8", "utf-8-sig", "utf-16"):
        assert scored(read, text.encode(encoding)) == [[1], [0]]


def test_dates_that_lost_their_format_in_a_spreadsheet_get_a_note():
    assert "may be dates" in train(saving.column_file([45_000 + 37 * row % 400 for row in range(30)])).notes[0]
