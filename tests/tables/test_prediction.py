"""Rows to score are read as training read its own, and answers are written safely."""

import csv
import io
from contextlib import nullcontext
from dataclasses import astuple
from datetime import date

import numpy as np
import pyarrow as pa
import pytest

from cart_engine import InputError
from cart_service import tables
from cart_service.contract.answers import to_arrow, to_csv
from tests.tables.saving import as_csv, as_parquet, column_file, plain, reader_for, rows_of, table_of, train

DAY = 86_400


@pytest.fixture(scope="module")
def reader():
    return reader_for(train("age,owner,code,day,y\n30,yes,007,1970-01-02,a\n40,no,7,1970-03-01,b\n"))


def row(**changes):
    return {"age": 30, "owner": "yes", "code": "7", "day": "1970-01-03"} | changes


@pytest.mark.parametrize(
    "sent",
    [
        row(),
        row(age=30.0, code=7, unused=[1, 2]),
        row(age=" 30", owner="YES ", code=7.0, day="3 Jan 1970"),
        {name.upper() + " ": value for name, value in reversed(row().items())},
    ],
)
def test_spellings_of_one_row_are_the_same(reader, sent):
    batch = reader.read_json({"rows": [sent]})
    assert (batch.matrix.tolist(), batch.warnings) == ([[30, 1, 1, 2 * DAY]], ())


def test_null_and_empty_cells_are_gaps(reader):
    rows = [dict.fromkeys(row()), dict.fromkeys(row(), ""), row(age="NA", owner=" ", code="NA", day="?")]
    batch = reader.read_json({"rows": rows})
    assert np.isnan(batch.matrix).all()
    assert {each.code for each in batch.warnings} == {"empty_row", "unexpected_missing"}


@pytest.mark.parametrize("copies", [1, 150])
def test_what_training_never_saw_is_answered_with_a_warning(reader, copies):
    batch = reader.read_json({"rows": [row(age=41), row(owner="maybe", day="1999-01-01")] * copies})
    assert batch.matrix[0, 0] == 41
    assert np.isnan(batch.matrix[1, 1])
    assert [(each.code, each.column, each.count, each.rows[0]) for each in batch.warnings] == [
        ("out_of_range", "age", copies, 0),
        ("unseen_level", "owner", copies, 1),
        ("out_of_range", "day", copies, 1),
    ]


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (row(age="thirty"), "Column 'age', row 2: 'thirty' is not a number"),
        (row(age=True), "Column 'age', row 2: True is not a number"),
        (row(age="inf"), "Column 'age', row 2: 'inf' is infinite"),
        (row(day=45000), "Column 'day', row 2: 45000 is not a date"),
        (row(day="01/02/1970"), "`date_order`"),
        (row(owner="maybe"), "row 2: 'maybe' is a level that training never saw"),
        (row(age=41), "row 2: 41 is outside the training range, 30.0 to 40.0"),
        ({"agee": 30, "owner": "no", "code": 7, "day": None}, "Row 2 has no 'age'.*Did you mean 'agee'"),
    ],
)
def test_a_strict_refusal_names_column_row_and_value(reader, sent, cause):
    with pytest.raises(InputError, match=cause):
        reader.read_json({"rows": [row(), sent]}, strict=True)


def test_an_absent_feature_is_named_with_its_near_miss(reader):
    with pytest.raises(InputError, match=r"no column 'owner'.*Did you mean 'owners'"):
        reader.read(table_of("age,owners,code,day\n30,yes,7,\n"))


def test_one_column_never_stands_for_two_features():
    with pytest.raises(InputError, match="no column 'X'"):
        reader_for(train("x,X,y\n1,2,a\n")).read_json({"rows": [{"x": 1}]})


EUROPEAN, GROUPED, COMMA, WHOLE = (
    column_file(["1,5", "2"], ";"),
    column_file(["1.234,5", "2"], ";"),
    column_file(["1.5", "2"]),
    column_file(["1", "2"]),
)


@pytest.mark.parametrize(
    ("trained_on", "scored", "number"),
    [
        (EUROPEAN, "x;z\n1.234;a\n", 1234),
        (EUROPEAN, "x;z\n1,234;a\n", 1.234),
        (EUROPEAN, "x\tz\n1,234\ta\n", 1.234),
        (EUROPEAN, "x,z\n1.234,a\n", 1.234),
        (EUROPEAN, "x,z\n1.5,a\n", 1.5),
        (EUROPEAN, {"x": [1.234]}, 1.234),
        (EUROPEAN, {"x": [1.234, "2,5"]}, 1.234),
        (EUROPEAN, {"x": ["1,234"]}, 1.234),
        (EUROPEAN, {"x": ["1.234"]}, None),
        (EUROPEAN, 'x,z\n"1,234",a\n', None),
        (EUROPEAN, "x\n1.234\n", None),
        (EUROPEAN, "x;z\n1.234;a\n0.5;b\n", None),
        (GROUPED, {"x": ["1.234"]}, 1234),
        (GROUPED, "x,z\n1.234,a\n", 1.234),
        (COMMA, "x;z\n1,5;a\n", 1.5),
        (COMMA, "x\tz\n1.234\ta\n", 1.234),
        (COMMA, 'x,z\n"1,234",a\n', 1234),
        (COMMA, {"x": ["1.234"]}, 1.234),
        (COMMA, "x;z\n1,234;a\n", None),
        (COMMA, "x;z\n1.234;a\n1,5;b\n", None),
        (WHOLE, "x;z\n1.234;a\n", None),
        ({"x": [1.5, 2], "y": ["a", "b"]}, {"x": ["1,234"]}, None),
        ({"x": [1.5, 2], "y": ["a", "b"]}, "x\tz\n1.234\ta\n", 1.234),
    ],
)
def test_a_model_trained_on_one_form_scores_another_or_asks(trained_on, scored, number):
    reader, table = reader_for(train(trained_on)), table_of(scored)
    if number is None:
        with pytest.raises(InputError, match="`decimal`"):
            reader.read(table)
    else:
        assert reader.read(table).matrix[0, 0] == number


def test_a_request_can_say_how_it_is_written():
    reader = reader_for(train("x,day,y\n1,1970-01-01,a\n"))
    options = tables.ReadOptions(decimal=",", date_order="mdy", missing=["-"])
    matrix = reader.read(table_of("x;day\n1.234;01/02/1970\n-;-\n"), options).matrix
    np.testing.assert_array_equal(matrix, [[1234, DAY], [np.nan, np.nan]])


def test_a_file_settles_its_date_order_where_training_could_not():
    reader = reader_for(train(column_file(["1970-01-01", "1970-01-31"])))
    for dates in (["02.01.1970", "13.01.1970"], ["01/02/1970", "01/13/1970"]):
        assert reader.read(table_of(column_file(dates))).matrix.tolist() == [[DAY], [12 * DAY]]
    for unsettled in (table_of(column_file(["02/01/1970"])), table_of({"x": ["02/01/1970", "13/01/1970"]})):
        with pytest.raises(InputError, match="`date_order`"):
            reader.read(unsettled)


def test_the_stored_date_order_holds_whatever_the_batch():
    reader = reader_for(train(column_file(["31/01/1970", "01/01/1970"])))
    assert reader.read(table_of({"x": ["02/01/1970", "1970-01-03"]})).matrix.tolist() == [[DAY], [2 * DAY]]
    with pytest.raises(InputError, match="row 2: '01/31/1970' is no date with the day first"):
        reader.read(table_of({"x": ["02/01/1970", "01/31/1970"]}))


def test_stored_marks_units_and_case_apply():
    reader = reader_for(train("x,g,y\n$1,AA,a\n-999,Aa,b\n", missing=[-999, "-"], letter_case="keep"))
    batch = reader.read_json({"rows": [{"x": -999, "g": "-"}, {"x": 1, "g": "aa"}]})
    np.testing.assert_array_equal(batch.matrix, [[np.nan, np.nan], [1, np.nan]])
    assert [(each.code, each.rows) for each in batch.warnings] == [("unseen_level", [1]), ("empty_row", [0])]
    with pytest.raises(InputError, match="'€1' is not a number in"):
        reader.read_json({"rows": [{"x": "€1", "g": "AA"}]})


def test_a_number_finds_the_level_that_was_written_with_more_zeros():
    reader = reader_for(train(column_file(["2,50", "3,00"], ";"), types={"x": "categorical"}))
    assert reader.read_json({"rows": [{"x": 2.5}, {"x": 3}]}).matrix.tolist() == [[0], [1]]


def test_labels_are_read_in_the_type_of_training():
    labels = reader_for(train("x,w,y\n1,1,true\n2,1,false\n", weight="w")).labels(table_of("w,Y\n2,TRUE\n3,NA\n"))
    assert (plain(labels["y"]), labels["weight"].tolist()) == ([True, None], [2, 3])
    labels = reader_for(train({"x": [1, 2], "y": ["0", "1"]})).labels(table_of("x,y\n1,1\n1,2\n"))
    assert (plain(labels["y"]), list(labels)) == (["1", "2"], ["y"])


def test_an_id_is_echoed_as_it_was_sent():
    assert tables.echo(table_of("ID,x\n007,1\n1.50,2\n"), "id").to_pylist() == ["007", "1.50"]
    for ids in [2**60 + 1, None], ["a", "b"], [date(2024, 1, 31), None]:
        assert tables.echo(table_of(as_parquet({"id": ids})), "id").to_pylist() == ids
    assert tables.echo(table_of({"id": [2**60 + 1]}), "id").to_pylist() == [2**60 + 1]


def test_no_text_becomes_a_formula_and_numbers_stay_numbers():
    texts = ["=1+1", "+cmd", "-2+3", "@A1", " =A1", "\t=A1", "-5", "a=b", 'say "hi",\nbye']
    coded = pa.array(texts).dictionary_encode()
    answer = to_csv({"=name": texts, "coded": coded, "number": np.full(len(texts), -0.5)})
    header, *rows = csv.reader(io.StringIO(answer.decode(), newline=""))
    assert header == ["'=name", "coded", "number"]
    safe = ["'" + text for text in texts[:6]] + texts[6:]
    assert rows == [[text, text, "-0.5"] for text in safe]


def test_arrow_answers_keep_their_types():
    columns = {"id": tables.echo(table_of(as_csv({"id": ["=1"]})), "id"), "p": np.array([0.25]), "label": [True]}
    assert pa.ipc.open_stream(to_arrow(columns)).read_all().to_pylist() == [{"id": "=1", "p": 0.25, "label": True}]


def test_each_json_row_may_spell_a_name_its_own_way(reader):
    shouted = {name.upper(): value for name, value in row(age=35).items()}
    assert reader.read(table_of([row(), shouted, row(age=None, note="x")])).matrix[:2, 0].tolist() == [30, 35]
    assert table_of([{"x": 1}, {"x": 2, "X": 3}]).names == ("x", "X")


@pytest.mark.parametrize("path", ["rows", "columns"])
@pytest.mark.parametrize(
    ("rows", "warned"),
    [
        ([(None, 1)], []),
        ([(None, 1), (1, 1)], []),
        ([(1, None), (2, None)], []),
        ([(None, 1), (None, 1)], [("unexpected_missing", "always", 2, [0, 1])]),
        ([(None, None)], [("empty_row", None, 1, [0])]),
        ([(1, 1), (None, None), ("NA", "")], [("empty_row", None, 2, [1, 2])]),
    ],
)
def test_missing_values_that_training_never_saw_get_a_warning(rows, warned, path):
    reader = reader_for(train("always,sometimes,y\n1,1,a\n2,,b\n"))
    columns = dict(zip(("always", "sometimes"), map(list, zip(*rows, strict=True)), strict=True))
    body = {path: rows_of(columns) if path == "rows" else columns}
    assert list(map(astuple, reader.read_json(body).warnings)) == warned
    with pytest.raises(InputError, match=warned[0][0]) if warned else nullcontext():
        reader.read_json(body, strict=True)


def test_a_weighted_version_is_not_scored_without_its_weights():
    with pytest.raises(InputError, match="no column 'w', by which this version weighs"):
        reader_for(train("x,w,y\n1,1,a\n2,3,b\n", weight="w")).labels(table_of("x,y\n1,a\n"))
