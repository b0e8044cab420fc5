"""Predict from pandas and polars frames, against the same model's time on the matrix that the frame encodes to."""

import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import polars as pl

import cart_engine
from benchmarks.contest import command_line, print_head, print_row
from benchmarks.tables import load

ROWS = 100_000


def kinds_of(X: pd.DataFrame) -> dict[str, Any]:
    categories = X.astype({name: "category" for name in X if X[name].dtype.kind == "O"})
    return {
        "pandas categories": categories,
        "polars categories": pl.from_pandas(categories),
        "pandas text": X,
        "polars text": pl.from_pandas(X),
    }


def milliseconds(call: Callable[[], Any], repeats: int) -> float:
    return 1000 * sorted(timeit.repeat(call, number=1, repeat=repeats))[repeats // 2]


def main() -> None:
    options = command_line(__doc__, ["adult_train", "diamonds", "lending_club", "credit_data"]).parse_args()
    print_head("Table", "Columns", "Frame", "Matrix, ms", "Frame, ms", "Ratio", "One row, ms")
    for name in options.tables:
        table = load(name, options.data)
        model = cart_engine.fit(table.X, table.y, task=table.task, cv_folds=0)
        predict = model.predict_proba if model.classes else model.predict
        X = table.X.sample(ROWS, replace=True, random_state=0, ignore_index=True)
        for kind, frame in kinds_of(X).items():
            kernel = milliseconds(partial(model.subtree().values, model.encode(X), threads=None), 21)
            whole, one = milliseconds(partial(predict, frame), 21), milliseconds(partial(predict, frame[:1]), 201)
            print_row(name, X.shape[1], kind, kernel, whole, whole / kernel, one)


if __name__ == "__main__":
    main()
