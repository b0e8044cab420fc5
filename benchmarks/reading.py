"""Time the reading path beside pyarrow's own CSV reader.

python -m benchmarks.reading [--data FOLDER] [--memory]
"""

import argparse
import io
import multiprocessing
import resource
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.csv

from cart_engine import Coded, Feature
from cart_service import tables
from cart_service.contract.answers import to_arrow
from cart_service.limits import MB, Limits

LIMITS, OPTIONS = Limits(), tables.ReadOptions()
PUBLIC_TABLES = {"adult_train": "income", "ames": "Sale_Price", "diamonds": "price", "letter": "lettr", "spam": "type"}


def generate(n_rows: int, n_numbers: int = 10, n_texts: int = 4, n_levels: int = 12) -> pa.Table:
    """Fractions with missing values, whole numbers, levels and a two-class target."""
    rng = np.random.default_rng(0)
    levels = pa.array([f"level {code}" for code in range(n_levels)])
    columns = {}
    for place in range(n_numbers):
        fractions = pa.array(rng.normal(50, 20, n_rows).round(4), mask=rng.random(n_rows) < 0.02)
        columns[f"number{place}"] = fractions if place % 2 else rng.integers(0, 5000, n_rows)
    for place in range(n_texts):
        columns[f"text{place}"] = levels.take(rng.integers(0, n_levels, n_rows))
    return pa.table({**columns, "y": pa.array(["bad", "good"]).take(rng.integers(0, 2, n_rows))})


def as_csv(table: pa.Table) -> bytes:
    sink = io.BytesIO()
    pyarrow.csv.write_csv(table, sink, pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none"))
    return sink.getvalue()


def read(data: bytes, target: str = "y") -> tables.TrainingTable:
    return tables.for_training(tables.read_file(data, OPTIONS, LIMITS), {"target": target}, LIMITS)


def medians(*works: Callable[[], object], repeats: int = 7, calls: int = 1) -> list[float]:
    """Seconds a call. The works take turns, so that a busy moment falls on all of them."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(repeats + 1):
        for work, taken in zip(works, times, strict=True):
            start = time.perf_counter()
            for _ in range(calls):
                work()
            taken.append((time.perf_counter() - start) / calls)
    return [statistics.median(taken[1:]) for taken in times]


def time_training(name: str, data: bytes, target: str = "y", clean: bytes | None = None) -> None:
    ours, theirs = medians(lambda: read(data, target), lambda: pyarrow.csv.read_csv(pa.BufferReader(clean or data)))
    print(f"{name:34}{len(data) / MB:8.2f}{ours * 1e3:10.1f}{theirs * 1e3:12.1f}{ours / theirs:8.2f}")


def time_prediction() -> None:
    table = generate(10_000)
    training = read(as_csv(table))
    features = [
        Feature(name, "categorical", column.levels)
        if isinstance(column, Coded)
        else Feature(name, "numeric", (), float(np.nanmin(column)), float(np.nanmax(column)))
        for name, column in training.X.items()
    ]
    reader = tables.RowReader(features, training.readings, LIMITS)
    rows = table.drop_columns("y")
    first = rows.slice(0, 1).to_pylist()[0]

    def from_json(data: bytes) -> object:
        return reader.read_json(tables.parse_json(data, LIMITS))

    def from_file(data: bytes) -> object:
        return reader.read(tables.read_file(data, OPTIONS, LIMITS))

    print(f"\n{'To the matrix, 14 features':44}{'microseconds':>12}")
    works: list[tuple[str, Callable[[], object], int]] = [
        ("1 row, parsed", partial(reader.read_json, {"rows": [first]}), 2000),
        ("1 row, JSON", partial(from_json, orjson.dumps({"rows": [first]})), 2000),
        ("1 row with an unseen level, JSON", partial(from_json, orjson.dumps({"rows": [first | {"text0": "x"}]})), 50),
        ("10,000 rows, JSON rows", partial(from_json, orjson.dumps({"rows": rows.to_pylist()})), 2),
        ("10,000 rows, JSON columns", partial(from_json, orjson.dumps({"columns": rows.to_pydict()})), 2),
        ("10,000 rows, CSV", partial(from_file, as_csv(rows)), 2),
        ("10,000 rows, Arrow", partial(from_file, to_arrow(dict(zip(rows.schema.names, rows, strict=True)))), 2),
    ]
    for name, work, calls in works:
        print(f"{name:44}{medians(work, calls=calls)[0] * 1e6:12,.1f}")


def peak_growth(path: Path) -> float:
    """The MB by which reading raises this process's peak memory, the file included. Linux only."""
    read(as_csv(generate(100)))
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    read(path.read_bytes())
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    return (int(peak.split()[1]) * 1024 - before) / MB


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the reading path.")
    parser.add_argument("--data", type=Path, help="a folder with " + ", ".join(f"{name}.csv" for name in PUBLIC_TABLES))
    parser.add_argument("--memory", action="store_true", help="also measure peak memory (Linux)")
    arguments = parser.parse_args()

    print(f"{'CSV to X and y':34}{'MB':>8}{'ms':>10}{'pyarrow ms':>12}{'ratio':>8}")
    files = {n_rows: as_csv(generate(n_rows)) for n_rows in (100_000, 1_000_000)}
    time_training("344 rows, 8 columns", as_csv(generate(344, 5, 2)))
    for n_rows, data in files.items():
        time_training(f"{n_rows:,} rows", data)
    european = files[100_000].translate(bytes.maketrans(b",.", b";,"))
    time_training("100,000 rows, decimal commas", european, clean=files[100_000])
    time_training("5,000 rows, 1,000 columns", as_csv(generate(5_000, 900, 99)))
    time_training("100,000 rows, 5,000 levels", as_csv(generate(100_000, n_levels=5_000)))
    for name, target in PUBLIC_TABLES.items() if arguments.data else ():
        time_training(name, (arguments.data / f"{name}.csv").read_bytes(), target)
    time_prediction()
    for n_rows, data in files.items() if arguments.memory else ():
        with TemporaryDirectory() as folder, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            (path := Path(folder, "table.csv")).write_bytes(data)
            print(f"Peak memory, {n_rows:,} rows: {fresh.submit(peak_growth, path).result():,.0f} MB")


if __name__ == "__main__":
    main()
