"""A refusal says to a program what it says to a person: its kind, its setting and its place."""

import pytest

from cart_engine import InputError
from tests.tables.saving import column_file, reader_for, train, zipped

WORDS = "x,y\n1,a\n2,b\n3,a\n"


def members(action):
    with pytest.raises(InputError) as raised:
        action()
    return raised.value.code, raised.value.setting, raised.value.column, raised.value.row


@pytest.mark.parametrize(
    ("file", "settings", "expected"),
    [
        (column_file(["5", "3,000"], ";"), {}, ("ambiguous", "decimal", "x", 2)),
        (column_file(["01/01/2024", "02/03/2024"]), {}, ("ambiguous", "date_order", "x", 2)),
        (column_file(["AA", "AA", "Aa"]), {}, ("ambiguous", "letter_case", "x", 3)),
        ("x,y\n1,good\n2,NA\n3,bad\n", {}, ("ambiguous", "missing", "y", 2)),
        ("1,a\n2,b\n3,a\n", {}, ("ambiguous", "header", None, None)),
        ("x,y\n1,2024-01-01\n2,2024-02-01\n", {}, ("ambiguous", "task", None, None)),
        (column_file(["1", "2", "3", "4O"]), {}, ("bad_value", None, "x", 4)),
        (column_file(["1", "inf"]), {}, ("bad_value", None, "x", 2)),
        ({"x": [1, [2]], "y": ["a", "b"]}, {}, ("bad_value", None, "x", 2)),
        (WORDS, {"weight": "w"}, ("missing_column", "weight", "w", None)),
        (WORDS, {"order": {"z": ["a"]}}, ("missing_column", "order", "z", None)),
        (WORDS, {"types": {"x": "text"}}, ("bad_setting", "types", "x", None)),
        (WORDS, {"encoding": "latin-99"}, ("bad_setting", "encoding", None, None)),
        (WORDS + "4\n5,b\n", {}, ("bad_file", "delimiter", None, None)),
        ("x,x,y\n1,2,a\n", {}, ("bad_column", None, "x", None)),
        (b"%PDF-1.7", {}, ("bad_file", None, None, None)),
        (zipped({"a.csv": b"x", "b.csv": b"x"}), {}, ("bad_file", None, None, None)),
    ],
    ids=lambda value: "" if not isinstance(value, tuple) else f"{value[0]} {value[1]}",
)
def test_a_refusal_of_a_training_table(file, settings, expected):
    assert members(lambda: train(file, **settings)) == expected


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([{"x": 1}, {"z": 1}], ("missing_column", None, "x", 2)),
        ([{"x": 1}, {"x": 9}], ("out_of_range", None, "x", 2)),
        ([{"x": 1}, {"x": None}], ("empty_row", None, None, 2)),
    ],
)
def test_a_refusal_of_rows_to_predict(rows, expected):
    assert members(lambda: reader_for(train(WORDS)).read_json({"rows": rows}, strict=True)) == expected


def test_monotone_and_order_find_their_columns_and_levels_in_any_spelling():
    read = train(
        "Income,Band,y\n1,1,a\n2,3,b\n3,2,a\n", monotone={"income": "increasing"}, order={" band": [3, 1.0, 2, 9]}
    )
    assert read.settings["monotone"] == {"Income": "increasing"}
    assert read.settings["order"] == {"Band": ["3", "1", "2", 9]}
    assert read.X["Band"].levels == ("1", "2", "3")
