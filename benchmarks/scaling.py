"""How a tree's training time and peak memory grow from 100,000 to 1,000,000 rows; and a first start."""

import argparse
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import cart_engine
from benchmarks.contest import print_head, print_row
from benchmarks.tables import load
from tests.harness import Server


def train(name: str, n_rows: int) -> tuple[float, float, float]:
    """Return the seconds, and in MB the process's peak and the table."""
    cart_engine.warm_up()
    table = load(name, Path(), n_rows)
    X, seconds = table.X.to_numpy(), []
    for _ in range(3 if n_rows < 1_000_000 else 1):
        start = time.perf_counter()
        cart_engine.fit(X, table.y, task=table.task)
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, X.nbytes / 2**20


def first_start() -> float:
    """Return the seconds from `cart serve`, with no kernel compiled, to a first trained tree."""
    with TemporaryDirectory() as folder:
        start = time.perf_counter()
        with closing(Server(f"sqlite:///{folder}/registry.db", Path(folder), CART_KERNEL_CACHE=folder)) as server:
            server.api.event_hooks = {}  # no check of each answer against the specification
            server.api.train_penguins()
            return time.perf_counter() - start


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print_head("Table", "100,000 rows, s", "1,000,000 rows, s", "Growth", "Peak MB", "5 tables + 500 MB")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in ("waveform", "friedman"):
            (small, _, _), (large, peak, size) = pool.map(train, [name] * 2, (100_000, 1_000_000))
            print_row(name, small, large, large / small, round(peak), round(5 * size + 500))
    print(f"\nFirst start to first trained tree: {first_start():.1f} s")


if __name__ == "__main__":
    main()
