"""The target, the choice of features, retraining and validation."""

import pytest

from cart_engine import InputError, Training
from cart_service import tables
from tests.tables.saving import as_csv, as_parquet, contents, plain, table_of, train


def target_of(labels, save=as_csv, **settings):
    return plain(train(save({"x": list(range(len(labels))), "y": labels}), **settings).y)


@pytest.mark.parametrize(
    ("cells", "save", "labels"),
    [
        (["0", "1", "NA"], as_csv, [0.0, 1.0, None]),
        (["TRUE", "false", ""], as_csv, [True, False, None]),
        (["yes", "no", "Yes", "yes"], as_csv, ["yes", "no", "yes", "yes"]),
        (["01", "02"], as_csv, ["01", "02"]),
        (["36 months", "60 months"], as_csv, ["36 months", "60 months"]),
        (["none", "soft"], as_csv, ["none", "soft"]),
        (["0", "1"], dict, ["0", "1"]),
        (["true", "false"], as_parquet, ["true", "false"]),
        ([True, False, None], dict, [True, False, None]),
        (["1.5", "2.5", "4"], dict, [1.5, 2.5, 4.0]),
        ([1, 2.5, "NA"], dict, [1.0, 2.5, None]),
    ],
)
def test_labels_keep_their_type(cells, save, labels):
    assert repr(target_of(cells, save)) == repr(labels)


def test_a_categorical_target_of_numbers_keeps_numbers():
    assert repr(target_of([1, 2, 3], types={"y": "categorical"})) == "[1, 2, 3]"


@pytest.mark.parametrize(
    ("labels", "settings", "cause"),
    [
        ([1, "1"], {}, "row 2: '1' is text, but row 1 has a number"),
        ([1, True], {}, "row 2: True is a boolean"),
        (["a", "b"], {"task": "regression"}, "row 1: 'a' is not a number"),
        (["a", "None"], {}, "row 2: 'None' may be a class.*`missing`"),
        (["2024-01-31"], {}, "holds dates"),
    ],
)
def test_a_doubtful_target_is_refused(labels, settings, cause):
    with pytest.raises(InputError, match=cause):
        target_of(labels, dict, **settings)


def test_missing_answers_whether_na_is_a_class():
    assert target_of(["EU", "NA"], missing=["NA"]) == ["EU", None]
    assert target_of(["EU", "NA"], missing=[]) == ["EU", "NA"]


def test_names_match_in_any_case_unless_columns_collide():
    read = train(" Age ,W,Y\n1,2,a\n", features=["age"], weight="w")
    assert read.settings == {"features": ["Age"], "weight": "W"}
    assert list(train("x,X,y\n1,2,a\n").X) == ["x", "X"]
    with pytest.raises(InputError, match="'AGE' could be column 'age' or 'Age'"):
        train("age,Age,y\n1,2,a\n", ignore=["AGE"])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"target": "yy"}, r"no column 'yy' \(in `target`\). Did you mean 'y'"),
        ({"ignore": ["q"]}, "no column 'q' .in `ignore`"),
        ({"features": ["x", "y"]}, "cannot also be in `features`"),
        ({"types": {"x": "numerical"}}, "Did you mean 'numeric'"),
        ({"ignore": ["x"]}, "no column to predict the target from"),
    ],
)
def test_a_setting_that_names_no_usable_column_is_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        train("x,y\n1,a\n", **settings)


WITH_IDS = {
    "name": [f"person {row}" for row in range(30)],
    "CustomerID": list(range(30)),
    "loan_no": [f"{row:05}" for row in range(30)],
    "amount_paid": list(range(30)),
    "branch_id": [row % 3 for row in range(30)],
    "empty": [None] * 30,
    "y": list("ab" * 15),
}


@pytest.mark.parametrize("save", [as_csv, as_parquet, dict])
def test_ids_and_empty_columns_are_left_out_with_a_note(save):
    read = train(save(WITH_IDS))
    assert list(read.X) == ["amount_paid", "branch_id"]
    assert [note.split("'")[1] for note in read.notes] == ["name", "CustomerID", "loan_no", "empty"]


def test_naming_an_id_keeps_it():
    assert list(train(WITH_IDS, features=["name", "customerid"]).X) == ["name", "CustomerID"]
    assert "name" in train(WITH_IDS, types={"name": "categorical"}).X


def test_a_tiny_table_keeps_columns_that_happen_to_be_all_different():
    assert list(train({"x": [1, 2, 3], "g": list("pqr"), "y": list("aba")}).X) == ["x", "g"]


def test_columns_with_a_role_reach_the_engine_but_are_no_features():
    read = train(as_csv(WITH_IDS), weight="amount_paid", cv_group_column="name")
    assert [each.name for each in Training(read.X, read.y, **read.settings).features] == ["branch_id"]
    assert plain(train("x,g,y\n1,1,a\n2,2,b\n3,A7,a\n", cv_group_column="g").X["g"]) == ["1", "2", "A7"]


def test_retraining_reads_as_the_parent_did():
    parent = train("amount;day;code;y\n1,5;31/01/2024;007;a\n2;01/01/2024;7;NA\n", missing=[]).readings
    assert contents(train("Amount;day;code;y\n1.234;01/02/2024;7;NA\n", inherited=parent)) == {
        "Amount": [1234],
        "day": ["2024-02-01"],
        "code": ["7"],
        "y": ["NA"],
    }


def test_a_file_that_settles_itself_overrules_the_parent():
    parent = train("amount;day;y\n1,5;31/01/2024;a\n").readings
    read = train("amount;day;y\n1.234;01/02/2024;a\n0.5;01/31/2024;b\n", inherited=parent)
    assert (plain(read.X["amount"]), plain(read.X["day"])) == ([1.234, 0.5], ["2024-01-02", "2024-01-31"])


def test_validation_rows_are_read_as_the_training_rows_were():
    read = train("x;town;w;y\n1,5;Bern;1;good\n2;Zürich;2;bad\n", weight="w")
    held_out = table_of("Y;W;town;x\nGOOD;3;BERN;1,234\nbad;1;Basel;\n")
    X, y = tables.for_validation(held_out, read, tables.ReadOptions())
    assert {name: plain(column) for name, column in X.items()} == {
        "x": [1.234, None],
        "town": ["Bern", "Basel"],
        "w": [3, 1],
    }
    assert plain(y) == ["good", "bad"]
    with pytest.raises(InputError, match="`validation_dataset`: The table has no column 'town'"):
        tables.for_validation(table_of("x,y\n1,good\n"), read, tables.ReadOptions())
