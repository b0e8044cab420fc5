"""Run one Python contender: run.py CONTENDER FOLDER name=value...

This runs in the peers' environment too, so it imports nothing of the project at the top. For each split it prints
one JSON line and writes its answers for the held-out rows. It times training, or with `batch=ROWS` prediction.
"""

import json
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import libraries
import numpy as np
import pandas as pd


def timed(work: Callable[[], Any], repeats: int, patience: float) -> tuple[Any, list[float]]:
    seconds: list[float] = []
    while not seconds or (len(seconds) < repeats and sum(seconds) < patience):
        result = None  # freed before the clock starts
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return result, seconds


def main(
    name: str, folder: Path, repeats: int, patience: float, batch: int = 0, batch_type: str = "", **settings: Any
) -> None:
    X = pd.read_csv(folder / "table.csv")
    y = X.pop("y").to_numpy()
    contender = getattr(libraries, name)(**settings)
    table = contender.prepare(X)
    for split, held_out in enumerate(pd.read_csv(folder / "splits.csv").to_numpy(bool).T):
        learnt, targets = contender.rows(table, np.flatnonzero(~held_out)), y[~held_out]
        model, seconds = timed(lambda: contender.fit(learnt, targets), 1 if batch else repeats, patience)  # noqa: B023
        predict = contender.predictor(model)
        np.asarray(predict(contender.rows(table, np.flatnonzero(held_out))), float).tofile(folder / f"answers{split}")
        if batch:
            rows = contender.rows(table, np.random.default_rng(0).choice(np.flatnonzero(held_out), batch))
            if isinstance(rows, pd.DataFrame):  # only ours, with categories: time the array that it becomes
                rows, predict = model.encode(rows), partial(model.subtree().values, threads=contender.threads)
            rows = rows.astype(batch_type) if batch_type else rows
            _, seconds = timed(lambda: predict(rows), repeats, patience)  # noqa: B023
        peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
        print(json.dumps({"seconds": seconds, "peak_kb": peak, **contender.facts(model)}), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    given = dict(argument.split("=") for argument in sys.argv[3:])
    main(sys.argv[1], Path(sys.argv[2]), **{k: json.loads(v) if v[0].isdigit() else v for k, v in given.items()})
