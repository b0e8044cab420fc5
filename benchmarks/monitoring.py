"""Time drift beside Evidently, and the monitor over a million recorded decisions.

Evidently cuts numbers into bins of equal width, from both tables together. So it is timed on the tables as they are,
and its PSI is checked on the same tables with each value replaced by the name of our bin. An empty bin has no
logarithm: both put 0.0001 in its place, but Evidently far less once any other bin is that small.
"""

import json
import os
import subprocess
import time
import warnings
from argparse import Namespace
from contextlib import closing
from datetime import timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.contest import CONTENDERS, NO_TELEMETRY, command_line, print_head, print_ratios, print_row
from benchmarks.features import seconds
from benchmarks.tables import Table, load
from cart_engine import Model, TrainingNote, fit
from cart_service.client import Client
from cart_service.registry.database import Database
from cart_service.registry.decisions import tallies
from cart_service.registry.decisions.reading import Window
from tests.harness import Server
from tests.months import POLICY, backdate, month

BATCHES = 12


def binned(model: Model, X: pd.DataFrame) -> pd.DataFrame:
    columns = {}
    for feature, histogram in zip(model.features, model.profile.histograms, strict=True):
        values = X[feature.name]
        bins = (
            values.where(values.isin(feature.levels), "new")
            if feature.levels
            else np.searchsorted(histogram.edges, values)
        )
        columns[feature.name] = np.where(values.isna(), "missing", np.asarray(bins).astype(str))
    return pd.DataFrame(columns)


def run_evidently(python: str, model: Model, training: pd.DataFrame, new: pd.DataFrame) -> dict:
    with TemporaryDirectory() as folder:
        for part, X in (("training", training), ("new", new)):
            X[[feature.name for feature in model.features]].to_parquet(f"{folder}/plain_{part}.parquet")
            binned(model, X).to_parquet(f"{folder}/binned_{part}.parquet")
        command = [python, CONTENDERS / "evidently_drift.py", folder]
        return json.loads(subprocess.check_output(command, env=os.environ | NO_TELEMETRY))


def time_drift(options: Namespace, client: Client) -> None:
    ratios, times = [], ("Engine", "Over HTTP", "Evidently", "Ratio", "Over HTTP")
    print_head("Table", "Rows", "Features", *times, "Largest difference in PSI", "Where a bin is empty")
    for name in options.tables:
        table = load(name, options.data)
        half = len(table.y) // 2  # in the file's order, so that the halves differ
        training, y, new = table.X[:half], table.y[:half], table.X[half:]
        model = fit(training, y, task=table.task)
        client.train(name, training.assign(y=y), target="y", task=table.task)
        ours, served = seconds(partial(model.drift, new)), seconds(partial(client.drift, name, new))
        theirs, features = run_evidently(options.evidently, model, training, new), model.drift(new).features
        ratios.append((theirs["seconds"] / ours, theirs["seconds"] / served))
        differences = np.abs(np.subtract([each.psi for each in features], theirs["psi"]))
        is_full = np.array([all(bin.share and bin.training_share for bin in each.bins) for each in features])
        largest = (f"{differences[kind].max(initial=0):.0e} in {kind.sum()}" for kind in (is_full, ~is_full))
        print_row(name, len(new), len(features), ours, served, theirs["seconds"], *ratios[-1], *largest)
    for what, column in zip(("Drift in the engine", "Drift over HTTP"), zip(*ratios, strict=True), strict=True):
        print_ratios(f"{what}, against Evidently", column)


def record(client: Client, db: Database, table: Table, n_rows: int) -> None:
    """Serve so many decisions in twelve weeks, and post an outcome for four in five."""
    rng = np.random.default_rng(0)
    client.train("watched", table.X.assign(y=table.y), target="y", task=table.task)
    client.set_policy("watched", **POLICY)
    for batch in range(BATCHES):
        rows = rng.integers(len(table.y), size=n_rows // BATCHES)
        served = table.X.iloc[rows].assign(customer=batch * n_rows + np.arange(len(rows)), y=table.y[rows])
        client.predict("watched", served)
        backdate(db, "watched", month(1) + timedelta(weeks=batch))
        client.post_outcomes("watched", served[["customer", "y"]].sample(frac=0.8, random_state=0))


def peak_megabytes(pid: int) -> np.ndarray:
    """Return the peak memory of a process and of each of its descendants."""
    own = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
    return np.concatenate([[own], *(peak_megabytes(int(child)) for child in sorted(children))])


def time_monitor(server: Server, client: Client) -> None:
    def once(call) -> float:
        started = time.perf_counter()
        call()
        return time.perf_counter() - started

    client.version("watched"), client.tree("watched", max_depth=0)  # a serving process has its model loaded
    before = peak_megabytes(server.process.pid)
    print_head("Period", "Decisions", "First visit", "Second visit", "The page", "Peak memory grew by, MB")
    for period in ("month", "week", "day"):
        visit = partial(client.monitor, "watched", period=period)
        page = partial(server.api.get, f"{server.url}/models/watched/monitor?period={period}")
        times = once(visit), seconds(visit), seconds(lambda page=page: page().raise_for_status())
        print_row(period, visit()["decisions"], *times, round((peak_megabytes(server.process.pid) - before).max()))
    print(f"\nA scrape of /metrics: {seconds(partial(server.api.get, f'{server.url}/metrics')):.3g} s")


def main() -> None:
    parser = command_line(__doc__, ("credit_data", "adult_train", "flights"))
    parser.add_argument("--evidently", default=".venv-monitors/bin/python", help="the Python that has Evidently")
    parser.add_argument("--decisions", type=int, default=1_000_000, help="0 leaves the monitor out")
    parser.add_argument("--decided", default="adult_train", help="the table whose rows are decided")
    parser.add_argument("--only-monitor", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore", TrainingNote)
    with TemporaryDirectory() as folder:
        url = f"sqlite:///{folder}/registry.db"
        with closing(Server(url, folder, "--web-workers", "1")) as server, Client(server.url) as client:
            if not options.only_monitor:
                time_drift(options, client)
            if options.decisions:
                with closing(Database(url)) as db:
                    record(client, db, load(options.decided, options.data), options.decisions)
        if options.decisions:  # on a new server with no worker, so that nothing has been worked out or held before
            with closing(Database(url)) as db, db.decision_log.write() as connection:
                tallies.forget(connection, Window("watched"))
            with (
                closing(Server(url, folder, "--web-workers", "1", "--no-worker")) as server,
                Client(server.url) as client,
            ):
                time_monitor(server, client)


if __name__ == "__main__":
    main()
