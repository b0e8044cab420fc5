"""Measure what a default forest weighs: its artifact, the way from upload to version, and loading it to answer.

Bytes are by node. Times of loading are in one process, from the database to the answer for one row.
"""

import argparse
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import cart_engine
from benchmarks.contest import print_head, print_row
from benchmarks.tables import Table, load
from cart_service.limits import Limits
from cart_service.registry.database import Database
from cart_service.runtime.cache import ModelCache
from tests.harness import Server, expect

TABLES = ("adult_train", "letter", "diamonds", "friedman")
SHARES_OF_LEAVES = (0.02, 0.2, 1.0)


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def time_training(server: Server, table: Table, repeats: int) -> tuple[float, float]:
    """Return the seconds of a fit in Python, and of an upload as CSV. Each has a new seed, so nothing is stored yet."""
    content, fits, uploads = table.X.assign(y=table.y).to_csv(index=False).encode(), [], []
    for seed in range(repeats):
        settings = {"algorithm": "forest", "task": table.task, "seed": seed}
        fits.append(timed(partial(cart_engine.fit, table.X, table.y, **settings))[1])
        path = f"/models/{table.name}/versions?wait=170"
        answer, seconds = timed(partial(server.api.upload, path, content, target="y", **settings))
        expect(answer, 201)
        uploads.append(seconds)
    return median(fits), median(uploads)


def first_answer(db: Database, name: str, step: int) -> cart_engine.Subtree:
    subtree, _ = ModelCache(db, Limits()).get(name, 1).pick(step=step)
    subtree.values(np.zeros((1, len(subtree.model.features))))
    return subtree


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public tables")
    parser.add_argument("--tables", nargs="+", default=TABLES)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    cart_engine.warm_up()
    loads = (f"{share:.0%} of the leaves: ms, MB, bytes" for share in SHARES_OF_LEAVES)
    print_head("Table", "Nodes", "Values", "Artifact, bytes", "Fit, s", "Upload to version, s", "Ratio", *loads)
    with (
        TemporaryDirectory() as folder,
        closing(Server(url := f"sqlite:///{folder}/registry.db", Path(folder))) as server,
    ):
        server.api.event_hooks, db = {}, Database(url)  # no check of each answer against the specification
        for name in options.tables:
            fit, upload = time_training(server, load(name, options.data), options.repeats)
            loaded, cells = ModelCache(db, Limits()).get(name, 1), []
            leaves, n_nodes = loaded.model.steps.columns["leaves"], int(loaded.model.limits[0].sum())
            for share in SHARES_OF_LEAVES:
                subtree, seconds = timed(partial(first_answer, db, name, int((leaves > share * leaves[0]).sum())))
                size = subtree.model.nbytes
                cells.append(f"{1000 * seconds:.0f}, {size / 1e6:.3g}, {size / subtree.limits.sum():.1f}")
            stored = loaded.version.artifact_bytes / n_nodes
            print_row(name, n_nodes, loaded.model.trees.n_values, stored, fit, upload, upload / fit, *cells)
        db.close()


if __name__ == "__main__":
    main()
