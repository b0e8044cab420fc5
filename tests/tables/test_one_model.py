"""A random typed table gives one model and one set of answers, in every format and as every kind of frame."""

import gzip
import io
import random
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import cart_engine
from cart_engine.sklearn import CartClassifier
from cart_service import tables
from cart_service.client.sources import opened
from tests.tables import saving
from tests.tables.saving import reader_for, train

pytestmark = pytest.mark.filterwarnings("ignore:Column ", "ignore::UserWarning")

N_ROWS = 60
MAKERS = {
    "amount": lambda rng: round(rng.uniform(-3000, 3000), rng.randrange(1, 3)),
    "count": lambda rng: rng.randrange(50),
    "price": lambda rng: Decimal(rng.randrange(10_000)).scaleb(-2),
    "town": lambda rng: rng.choice(["Zürich", "北京", "New York", "it's"]),
    "code": lambda rng: rng.choice(["007", "07", "7", "10"]),
    "digits": lambda rng: str(rng.randrange(1, 30)),
    "owner": lambda rng: rng.random() < 0.5,
    "opened": lambda rng: date(1990, 1, 1) + timedelta(rng.randrange(15_000)),
    "seen": lambda rng: datetime(2020, 1, 1) + timedelta(minutes=rng.randrange(10**6)),
    "wait": lambda rng: timedelta(hours=rng.randrange(24, 900)),
    "clock": lambda rng: time(rng.randrange(24), rng.choice([0, 15, 30, 45])),
    "person": lambda rng: f"p{rng.randrange(10**9)}",
}


def without(kinds, save):
    """Save as text the kinds of value that a format has no type for."""

    def written(value):
        return str(value) if isinstance(value, kinds) else float(value) if isinstance(value, Decimal) else value

    return lambda columns: save({name: list(map(written, values)) for name, values in columns.items()})


def sent_by_client(frame):
    with opened(frame) as upload:
        upload.seek(0)
        return upload.read()


FRAMES = {
    "dict": dict,
    "pandas": pd.DataFrame,
    "pandas, nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas on Arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "Arrow": pa.table,
}
FILES = {
    "CSV": saving.as_csv,
    "European CSV": without(datetime, saving.as_european_csv),
    "pandas' CSV": lambda columns: pd.DataFrame(columns).to_csv().encode(),
    "spaces": partial(saving.as_csv, delimiter=" "),
    "aligned": saving.as_aligned,
    "gzip": lambda columns: gzip.compress(saving.as_csv(columns)),
    "zip": lambda columns: saving.zipped({"t.csv": saving.as_csv(columns)}),
    "JSON": saving.as_json,
    "JSON Lines": saving.as_json_lines,
    "ARFF": saving.as_arff,
    "Parquet": saving.as_parquet,
    "Feather": partial(saving.as_arrow, new=pa.ipc.new_file, compression="lz4"),
    "xlsx": saving.as_xlsx,
    "xls": without((), saving.as_xls),
    "ods": without((), saving.as_ods),
    **{
        suffix: without((bool, timedelta), partial(saving.as_statistics, suffix=suffix))
        for suffix in ("sav", "dta", "xport")
    },
    **{f"client, {name}": lambda columns, make=make: sent_by_client(make(columns)) for name, make in FRAMES.items()},
}


@settings(max_examples=6, derandomize=True, deadline=None, database=None, phases=[Phase.generate])
@given(st.integers(0, 2**32), st.sets(st.sampled_from(list(MAKERS)), min_size=7), st.sampled_from([0, 0.15]))
def test_every_format_and_frame_gives_one_model_and_one_set_of_answers(seed, names, missing_share):
    rng = random.Random(seed)
    X = {n: [None if rng.random() < missing_share else MAKERS[n](rng) for _ in range(N_ROWS)] for n in sorted(names)}
    y = [rng.choice(["bad", "good", "late"]) for _ in range(N_ROWS)]
    how = {"min_samples_leaf": 1, "cv_folds": 3, "rule": "unpruned"}
    model = cart_engine.fit(X, y, **how)
    answers = model.predict_proba(X)
    for kind, make in FRAMES.items():
        assert cart_engine.fit(make(X), y, **how).fingerprint == model.fingerprint, kind
        np.testing.assert_array_equal(model.predict_proba(make(X)), answers, kind)
    for kind in ("pandas", "polars"):
        estimator = CartClassifier(**how).fit(FRAMES[kind](X), y)
        assert estimator.model_.fingerprint == model.fingerprint, kind
        np.testing.assert_array_equal(estimator.predict_proba(FRAMES[kind](X)), answers, kind)

    files = {kind: save(X | {"y": y}) for kind, save in FILES.items()}
    for kind, file in files.items():
        read = train(file)
        assert cart_engine.fit(read.X, read.y, **how, **read.settings).fingerprint == model.fingerprint, kind
        reader = reader_for(read)
        for other in (kind, rng.choice(list(files))):
            batch = reader.read(reader.open(files[other]))
            assert batch.warnings == (), (kind, other)
            np.testing.assert_array_equal(model.subtree().values(batch.matrix), answers, f"{kind}, {other}")


def test_categories_bins_and_periods_of_pandas_are_the_same_through_every_door():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "term": pd.Categorical(rng.choice([6, 12, 120], 90)),
            "branch": pd.Categorical(rng.choice(["9", "10", "11"], 90)),
            "band": pd.cut(rng.uniform(0, 30, 90), [0, 5, 10, 30]).as_unordered(),
            "month": pd.period_range("2020-01", periods=24, freq="M")[rng.integers(0, 24, 90)],
            "rare": pd.arrays.SparseArray(rng.choice([0, 0, 1.5], 90), fill_value=0),
            "y": rng.choice(["bad", "good"], 90),
        }
    )
    model = cart_engine.fit(frame.drop(columns="y"), frame["y"])
    assert [each.type for each in model.features] == ["categorical"] * 3 + ["date", "numeric"]
    dense = frame.astype({"band": str, "rare": pd.SparseDtype(float, 0)}).assign(rare=np.asarray(frame["rare"]))
    types = dict.fromkeys(["term", "branch"], "categorical")
    for read in (train(sent_by_client(frame)), train(dense.to_parquet()), train(frame.to_csv(), types=types)):
        assert cart_engine.fit(read.X, read.y, **read.settings).fingerprint == model.fingerprint


def test_an_ordered_category_keeps_its_order_through_every_door():
    rng, grades = np.random.default_rng(0), ["AAA", "AA", "unused", "A", "BBB"]
    frame = pd.DataFrame(
        {
            "grade": pd.Categorical(rng.choice(["A", "BBB", "AAA", "AA"], 90), grades, ordered=True),
            "term": pd.Categorical(rng.choice([6, 12, 120], 90), ordered=True),
            "y": rng.choice(["bad", "good"], 90),
        }
    )
    model = cart_engine.fit(frame.drop(columns="y"), frame["y"])
    in_polars = pl.DataFrame({"grade": list(frame["grade"]), "y": list(frame["y"])}).cast({"grade": pl.Enum(grades)})
    in_polars.write_parquet(from_polars := io.BytesIO())
    assert train(from_polars.getvalue()).X["grade"].levels == ("AAA", "AA", "A", "BBB")
    for file in (sent_by_client(frame), frame.to_parquet(), frame.to_parquet(row_group_size=2)):
        read = train(file)
        assert (read.X["grade"].levels, read.X["term"].levels) == (("AAA", "AA", "A", "BBB"), ("6", "12", "120"))
        assert read.X["grade"].ordered and read.X["term"].ordered
        assert cart_engine.fit(read.X, read.y, **read.settings).fingerprint == model.fingerprint

    names = ["grade", "term"]
    again = tables.for_refit(saving.table_of(file), {"target": "y"}, names, read.readings)
    child = train(frame.to_csv(), inherited=read.readings)
    assert again.X["grade"].levels == child.X["grade"].levels == ("AAA", "AA", "A", "BBB")
    changed = train(frame.to_csv().replace("BBB", "CCC"), inherited=read.readings)
    assert not changed.X["grade"].ordered
    assert any("'grade' has new levels" in note for note in changed.notes)
