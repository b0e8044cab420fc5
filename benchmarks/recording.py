"""Fill a model's record over HTTP, and then look up, read, label and erase among its decisions.

python -m benchmarks.recording [--decisions 10000000] [--database URL]
"""

import argparse
import io
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import numpy as np
import orjson
import pyarrow as pa
import pyarrow.csv

from benchmarks.contest import print_head, print_row
from cart_service.contract.answers import to_arrow
from cart_service.registry.database import Database
from cart_service.registry.decisions import reading
from tests.harness import Server, expect

ARROW = "application/vnd.apache.arrow.stream"
BATCH, MILLION = 10_000, 1_000_000
rng = np.random.default_rng(0)


def applicants(n_rows: int) -> dict[str, Any]:
    """Eight numbers and six categories."""
    columns: dict[str, Any] = {f"x{at}": rng.normal(size=n_rows).round(at % 4 + 1) for at in range(8)}
    for at in range(6):
        levels = pa.array([f"level {level}" for level in range(3 + 5 * at)])
        columns[f"c{at}"] = levels.take(rng.integers(len(levels), size=n_rows))
    return columns


def ids(numbers: np.ndarray) -> pa.Array:
    """Scatter the numbers, as the ids of real customers are scattered."""
    return pa.array(numbers * 2_654_435_761 % 2**40).cast(pa.string())


def as_csv(columns: dict[str, Any]) -> bytes:
    pyarrow.csv.write_csv(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


def as_json(columns: dict[str, Any]) -> bytes:
    return orjson.dumps({"rows": pa.table(columns).to_pylist()})


FORMATS = {"Arrow": (to_arrow, ARROW), "CSV": (as_csv, "text/csv"), "JSON": (as_json, "application/json")}


def seconds(calls: Iterable[Callable[[], httpx.Response]]) -> list[float]:
    """Time each call, and not the making of it."""
    found = []
    for call in calls:
        start = time.perf_counter()
        call().raise_for_status()
        found.append(time.perf_counter() - start)
    return found


class Caller:
    """One caller, who sends one request at a time. Each customer comes about twice."""

    def __init__(self, http: httpx.Client, n_customers: int) -> None:
        self._http, self._n_customers, self._rows = http, n_customers, pa.table(applicants(10 * BATCH))
        self.seen: list[str] = []

    def rows_a_second(self, n_rows: int, batch: int, format: str) -> int:
        write, media_type = FORMATS[format]
        send = partial(self._http.post, "/predict", headers={"Content-Type": media_type, "Accept": media_type})
        calls = (partial(send, content=write(self._batch(batch))) for _ in range(n_rows // batch))
        return round(n_rows / sum(seconds(calls)))

    def _batch(self, n_rows: int) -> dict[str, Any]:
        rows = self._rows.slice(rng.integers(len(self._rows) - n_rows), n_rows)
        customers = ids(rng.integers(self._n_customers, size=n_rows))
        self.seen.append(customers[0].as_py())
        return dict(zip(rows.column_names, rows.columns, strict=True)) | {"customer": customers}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--decisions", type=int, default=10 * MILLION)
    parser.add_argument("--database", help="an empty database; by default, a temporary SQLite file")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        url = options.database or f"sqlite:///{folder}/registry.db"
        with closing(Server(url, Path(folder))) as server, closing(Database(url)) as db:
            table = applicants(30_000)
            table["y"] = table["x1"] * table["x2"] + rng.normal(size=30_000) > 0
            expect(server.api.upload("/models/m/versions?wait=120", to_arrow(table), target="y"), 201)
            with httpx.Client(base_url=f"{server.url}/api/v1/models/m", timeout=600) as http:
                measure(http, db, options.decisions)


def measure(http: httpx.Client, db: Database, n_decisions: int) -> None:
    caller = Caller(http, n_decisions // 2)
    cases = [(20 * BATCH, BATCH, "Arrow"), (10 * BATCH, BATCH, "CSV"), (5 * BATCH, 1000, "Arrow"), (BATCH, 100, "JSON")]
    caller.rows_a_second(2 * BATCH, BATCH, "Arrow")
    unrecorded = [caller.rows_a_second(*case) for case in cases]
    expect(http.put("/policy", json={"record": True, "id": "customer", "reason": "a benchmark"}))
    caller.seen.clear()
    print_head("Requests", "Rows/s, not recorded", "Recorded")
    print_row("Filling the record", "", caller.rows_a_second(n_decisions, BATCH, "Arrow"))
    for case, before in zip(cases, unrecorded, strict=True):
        print_row(f"{case[1]:,} rows as {case[2]}", before, caller.rows_a_second(*case))

    def report(what: str, calls: Iterable[Callable[[], httpx.Response]]) -> None:
        times = 1000 * np.array(seconds(calls))
        print_row(what, round(float(np.median(times)), 1), round(float(times.max()), 1))

    someone, newest = partial(rng.choice, caller.seen), expect(http.get("/decisions"))
    print_head(f"Among {newest['total']:,} decisions", "Median ms", "Slowest")
    for what, query in {
        "Look up an id": lambda: {"id": someone()},
        "With its reasons": lambda: {"id": someone(), "explain": True},
        "Look up a request": lambda: {"request_id": newest["decisions"][0]["request_id"]},
        "List the newest 100": dict,
    }.items():
        seconds(partial(http.get, "/decisions", params=query()) for _ in range(4))
        report(what, (partial(http.get, "/decisions", params=query()) for _ in range(40)))
    for n_rows, repeats in (1, 10), (min(MILLION, n_decisions // 2), 1):
        table = {"customer": ids(rng.permutation(n_decisions // 2)[:n_rows]), "y": rng.random(n_rows) < 0.5}
        post = partial(http.post, "/outcomes", content=to_arrow(table), headers={"Content-Type": ARROW})
        report(f"Post outcomes: {n_rows:,}", [post] * repeats)
    report(
        "Erase an id", (partial(http.post, "/decisions/erase", json={"id": someone(), "reason": "x"}) for _ in range(3))
    )
    start, n_read = time.perf_counter(), sum(map(len, reading.read(db, reading.Window("m"))))
    print(f"\nReading them all in batches: {MILLION * (time.perf_counter() - start) / n_read:.2f} s a million.")
    if db.is_sqlite:
        print(f"On disk: {db.decision_log.path.stat().st_size / n_read:.0f} bytes a decision.")


if __name__ == "__main__":
    main()
