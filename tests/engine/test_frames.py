"""Columns of every kind in Python are read rightly, or refused."""

import warnings
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

import cart_engine
from cart_engine import InputError
from cart_engine.data.encoder import Encoder
from cart_engine.data.frames import as_column
from cart_engine.sklearn import CartClassifier

pytestmark = pytest.mark.filterwarnings("ignore:Column ", "ignore:Rows ")
DAY, NAN = 86_400, np.nan


def fit(x, **settings):
    y = ["ab"[row % 2] for row in range(len(x))]
    return cart_engine.fit({"x": x}, y, min_samples_leaf=1, cv_folds=0, **settings)


def encoded(model, x):
    return model.encode({"x": x})[:, 0].tolist()


@pytest.mark.parametrize(
    ("x", "kind", "unit", "numbers"),
    [
        ([1, pd.NA, 3], "numeric", None, [1, NAN, 3]),
        ([Decimal("0.1"), None, Decimal("2.35")], "numeric", None, [0.1, NAN, 2.35]),
        (pa.array([Decimal("0.1"), None, Decimal("2.35")]), "numeric", None, [0.1, NAN, 2.35]),
        (np.ma.array([1, 999, 3], mask=[0, 1, 0]), "numeric", None, [1, NAN, 3]),
        (pd.Series(pd.arrays.SparseArray([0, NAN, 3])), "numeric", None, [0, NAN, 3]),
        (["1.5", "", "3"], "numeric", None, [1.5, NAN, 3]),
        ([timedelta(hours=36), None], "numeric", "days", [1.5, NAN]),
        (np.array([36, "NaT"], "timedelta64[h]"), "numeric", "days", [1.5, NAN]),
        (pd.Series(pd.to_timedelta([36, None], "h")), "numeric", "days", [1.5, NAN]),
        (pl.Series([timedelta(hours=36), None], dtype=pl.Duration("ms")), "numeric", "days", [1.5, NAN]),
        ([time(10, 30), None], "numeric", "hours", [10.5, NAN]),
        (pl.Series([time(10, 30), None]), "numeric", "hours", [10.5, NAN]),
        (pd.Series(pd.PeriodIndex(["1970-02", None], freq="M")), "date", None, [31 * DAY, NAN]),
        (["1970-01-02", "1970-01-02T01:00+01:00", None], "date", None, [DAY, DAY, NAN]),
        ([datetime(1970, 1, 2, 1, tzinfo=timezone(timedelta(hours=1))), pd.NaT], "date", None, [DAY, NAN]),
        (
            pd.Series(pd.to_datetime([DAY, None], unit="s", utc=True)).dt.tz_convert("Asia/Tokyo"),
            "date",
            None,
            [DAY, NAN],
        ),
        (pl.Series([datetime(1970, 1, 2, tzinfo=UTC), None]), "date", None, [DAY, NAN]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_column_keeps_its_meaning(x, kind, unit, numbers):
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "no explicit representation of timezones")
        model = cart_engine.Model.from_bytes(fit(x).to_bytes())
        np.testing.assert_array_equal(encoded(model, x), numbers)
    assert (model.features[0].type, model.features[0].unit) == (kind, unit)


@pytest.mark.parametrize("frequency", ["Y", "Y-MAR", "Q", "Q-NOV", "M", "W", "W-MON", "W-SAT", "D", "h", "min", "s"])
def test_an_arrow_period_starts_when_pandas_says(frequency):
    periods = pd.period_range("1969-11-05", periods=9, freq=frequency)
    starts = periods.start_time.to_numpy()
    assert encoded(fit(starts), pa.array(periods.array)) == encoded(fit(starts), starts)


@pytest.mark.parametrize(
    ("x", "levels"),
    [
        (pd.Series(pd.cut([1, 15], [0, 10, 20])), ("(0, 10]", "(10, 20]")),
        (pa.array(pd.cut([1.0, 15.0], [0.5, 10, 20], right=False)), ("[0.5, 10.0)", "[10.0, 20.0)")),
        (pd.Series([12, 6], dtype="category"), (6, 12)),
        (pd.Series(["12", "6"], dtype="category"), ("6", "12")),
        (pl.Series(["12", "6"], dtype=pl.Categorical), ("6", "12")),
        (pd.Series(np.float32([0.1, 0.7])).astype("category"), (0.1, 0.7)),
        (["007", "7"], ("007", "7")),
        (np.array([2**60, 2**60 + 1]), (2**60, 2**60 + 1)),
        ([True, NAN, False], (False, True)),
    ],
)
def test_levels(x, levels):
    model = fit(x)
    assert model.features[0].levels == levels
    assert {0, 1} <= set(encoded(model, x))


@pytest.mark.parametrize(
    ("trained", "sent", "codes"),
    [
        ([False, True], ["true", "FALSE", "1"], [1, 0, 1]),
        ([False, True], [1, 0], [1, 0]),
        (["03", "15"], [3, 15, 4], [0, 1, NAN]),
        (["0.1", "0.7"], np.float32([0.7, 0.1]), [1, 0]),
        (["0.1", "0.7"], np.float32([0.7, 0.1]).astype(float), [1, 0]),
        (["250.0", "250.00"], ["250.00", "250.0", "250"], [1, 0, NAN]),
    ],
)
def test_a_level_is_found_in_any_equal_form(trained, sent, codes):
    np.testing.assert_array_equal(encoded(fit(trained, types={"x": "categorical"}), sent), codes)


def test_a_date_is_read_as_one_or_refused():
    model = fit([date(2023, 1, 1), date(2025, 1, 1)])
    assert encoded(model, ["20240101"]) == encoded(model, [20240101]) == encoded(model, [date(2024, 1, 1)])
    for sent in ([1_704_067_200], ["1704067200"], [2024], ["soon"]):
        with pytest.raises(InputError, match="is date, but row 1 holds"):
            encoded(model, sent)


@pytest.mark.parametrize("sent", [[date(2024, 1, 1)], [timedelta(3)], [time(3)]])
def test_a_time_is_no_number_unless_it_was_in_training(sent):
    with pytest.raises(InputError, match="held numbers in training, but row 1 holds a d"):
        encoded(fit([1, 5]), sent)


LISTS = [pd.Series([[1], [2]]), pa.array([[1], [2]]), pd.Series([[1], [2]], dtype=pd.ArrowDtype(pa.list_(pa.int64())))]


@pytest.mark.parametrize("x", [*LISTS, [1j, 2j], [object(), object()], [1, "a"]])
def test_what_is_no_column_of_values_is_refused(x):
    with pytest.raises(InputError, match="Column 'x'"):
        fit(x)


def test_sparse_and_masked_matrices_are_the_arrays_that_they_stand_for():
    X = np.random.default_rng(0).integers(0, 3, (60, 3)).astype(float)
    y = X[:, 0] > 0
    model = cart_engine.fit(X, y)
    assert cart_engine.fit(scipy.sparse.csr_array(X), y).fingerprint == model.fingerprint
    assert CartClassifier().fit(scipy.sparse.csc_matrix(X), y).model_.fingerprint == model.fingerprint
    np.testing.assert_array_equal(model.encode(np.ma.masked_equal(X, 2)), np.where(X == 2, NAN, X))


def test_keys_are_left_out_unless_named():
    n = 600
    X = pd.DataFrame({"name": [f"n{row}" for row in range(n)], "contract": 7 * np.arange(n), "a": np.arange(n) % 5})
    y = X["a"] > 2
    model = cart_engine.fit(X, y)
    assert [each.name for each in model.features] == ["a"]
    assert [note.split("'")[1] for note in model.notes if "left out" in note] == ["name", "contract"]
    assert len(cart_engine.fit(X, y, features=list(X)).features) == 3
    assert len(cart_engine.fit(X, y, types={"contract": "numeric"}).features) == 2
    assert len(cart_engine.fit(X[["contract"]], y).features) == 1
    estimator = CartClassifier().fit(X, y)
    assert estimator.feature_importances_.tolist() == [0, 0, 1]
    assert (estimator.predict(X) == y).all()


def test_strict_refuses_an_empty_row_and_a_column_that_has_gone():
    model = cart_engine.fit({"a": [1, 2], "b": [1, None], "c": [1, 2]}, ["p", "q"], cv_folds=0)

    def strictly(knows_empty_rows=False, **columns):
        return Encoder(model.features, knows_empty_rows).encode(columns, strict=True)

    strictly(a=[None], b=[1], c=[1])
    strictly(a=[None, 1], b=[None, None], c=[1, 1])
    strictly(True, a=[1, None], b=[1, None], c=[1, None])
    with pytest.raises(InputError, match=r"Row 2 has no value.*empty_row"):
        strictly(a=[1, None], b=[1, None], c=[1, None])
    with pytest.raises(InputError, match=r"'a' is missing in every row.*unexpected_missing"):
        strictly(a=[None, None], b=[1, 1], c=[1, 1])


def test_more_level_text_than_an_artifact_holds_is_refused_before_training():
    with pytest.raises(InputError, match=r"The levels take .* Most are in 'x'"):
        cart_engine.Training({"x": ["é" * 7_000_000 + end for end in "ab"]}, ["p", "q"])


def test_an_ordered_category_keeps_its_order_in_every_library():
    order, values = ["low", "unused", "mid", "high"], ["high", None, "low", "mid", "low"]
    series = pd.Series(pd.Categorical(values, order, ordered=True))
    for given in (series, series.array, pa.array(series), pl.Series(values, dtype=pl.Enum(order))):
        column = as_column("grade", given)
        assert (column.ordered, column.levels) == (True, ("low", "mid", "high"))
        assert column.codes.tolist() == [2, -1, 0, 1, 0]
    for given in (series.cat.as_unordered(), pl.Series(values, dtype=pl.Categorical)):
        assert not as_column("grade", given).ordered
