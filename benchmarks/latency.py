"""One-row latency at a steady rate: idle, while a forest trains or is stored, and beside waiting and silent callers.

python -m benchmarks.latency [--seconds 10] [--rounds 3] [--database URL] [--record]
"""

import argparse
import gc
import http.client
import io
import socket
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, nullcontext
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet
import sqlalchemy as sa

from cart_service import demo
from cart_service.registry.database import Database
from cart_service.registry.schema import chunks
from tests.harness import Api, Server, expect, until

RATE = 200  # requests a second
CROWD = 50
STORED_TREES = 100
MOST_SLOWDOWN = 3.0


def latencies(port: int, seconds: float, stop: Callable[[], bool] = bool) -> list[float]:
    """Count from when each request was due, so that a stall also counts against those that it delays."""
    body, found = orjson.dumps({"rows": [demo.ROW | {"ring": "N31"}]}), []
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        start = time.perf_counter()
        for number in range(int(seconds * RATE)):
            time.sleep(max((due := start + number / RATE) - time.perf_counter(), 0))
            connection.request("POST", "/api/v1/models/penguins/predict", body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            assert response.read() and response.status == 200
            found.append(time.perf_counter() - due)
            if stop():
                break
    return found


def large_table() -> bytes:
    rng, file = np.random.default_rng(0), io.BytesIO()
    columns = {f"x{at}": rng.normal(size=200_000) for at in range(12)}
    y = columns["x0"] * columns["x1"] + rng.normal(size=200_000) > 0
    pyarrow.parquet.write_table(pa.table({**columns, "y": y}), file)
    return file.getvalue()


@contextmanager
def forest_training(api: Api, dataset: str) -> Iterator[None]:
    forest = {"dataset": dataset, "target": "y", "algorithm": "forest", "n_trees": 300, "cv_folds": 100}
    job = f"/jobs/{expect(api.post('/models/forest/versions', json=forest), 202)['id']}"
    until(lambda: (found := api.read(job))["finished_at"] or found["status"] == "running")
    time.sleep(3)  # for the table to be read
    yield
    assert api.read(job)["status"] == "running", api.read(job)
    for unfinished in api.read("/jobs", status="queued")["jobs"] + api.read("/jobs", status="running")["jobs"]:
        api.post(f"/jobs/{unfinished['id']}/cancel")


def while_a_forest_is_stored(api: Api, port: int, url: str, seed: int) -> list[float]:
    """Measure all through a training, and keep the requests from its artifact's first chunk to its end."""
    forest = {"target": "y", "algorithm": "forest", "n_trees": STORED_TREES, "min_samples_leaf": 1, "seed": seed}
    job = expect(api.upload("/models/stored/versions", large_table(), **forest), 202)["id"]
    with ThreadPoolExecutor(1) as pool:
        ending, start = pool.submit(api.read, f"/jobs/{job}", wait=170), datetime.now(UTC)
        found = latencies(port, 170, ending.done)
    version = api.read(f"/models/stored/versions/{ending.result()['version']}")
    with closing(Database(url)) as db, db.read() as connection:
        began = connection.scalar(sa.select(sa.func.min(chunks.c.written_at)).filter_by(digest=version["digest"]))
    first_chunk = (datetime.fromisoformat(began) - start).total_seconds()
    found = [latency for number, latency in enumerate(found) if number / RATE + latency >= first_chunk]
    print(f"{len(found)} requests were answered while {version['artifact_bytes'] / 2**20:.0f} MB were stored.")
    return found


@contextmanager
def waiting_trainings(api: Api, dataset: str) -> Iterator[None]:
    """Each waits for a job that is queued behind the forest."""
    send = partial(api.post, "/models/tree/versions?wait=170", json={"dataset": dataset, "target": "y"})
    with ThreadPoolExecutor(CROWD) as pool, forest_training(api, dataset):
        for _ in range(CROWD):
            pool.submit(send)
        until(lambda: api.read("/jobs", status="queued")["total"] == CROWD)
        yield


@contextmanager
def silent_connections(port: int) -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(CROWD):
            stack.enter_context(socket.create_connection(("127.0.0.1", port)))
        yield


@contextmanager
def slow_goodbyes(port: int) -> Iterator[None]:
    """Twice a second, a client takes an answer that ends the connection, and leaves its own end open."""

    def linger() -> None:
        while not done.wait(0.5):
            stack.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(b"GET /healthz HTTP/1.0\r\n\r\n")

    done = threading.Event()
    with ExitStack() as stack, ThreadPoolExecutor(1) as pool:
        pool.submit(linger)
        try:
            yield
        finally:
            done.set()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=6)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--database", help="an empty database; by default, a temporary SQLite file")
    parser.add_argument("--record", action="store_true", help="record every answer")
    options = parser.parse_args()
    gc.disable()  # a pause of the client is no latency of the server
    found: dict[str, list[float]] = defaultdict(list)
    with TemporaryDirectory() as folder, ExitStack() as stack:
        url = options.database or f"sqlite:///{folder}/registry.db"
        server = stack.enter_context(closing(Server(url, Path(folder), CART_WORKER_TIMEOUT_SECONDS="")))
        api, port = server.api, httpx.URL(server.url).port or 0
        api.train_penguins()
        expect(
            api.put("/models/penguins/policy", json={"record": options.record, "id": "ring", "reason": "a benchmark"})
        )
        dataset = expect(api.upload("/datasets", large_table()), 201)["id"]
        situations = {
            "idle": nullcontext,
            "a forest trains": partial(forest_training, api, dataset),
            f"and {CROWD} trainings wait": partial(waiting_trainings, api, dataset),
            f"{CROWD} silent connections": partial(silent_connections, port),
            "clients slow to close": partial(slow_goodbyes, port),
        }
        for seed in range(options.rounds):
            for name, situation in situations.items():
                with situation():
                    found[name] += latencies(port, options.seconds + 0.5)[RATE // 2 :]  # after a warm-up
                time.sleep(1)
            found["a forest is stored"] += while_a_forest_is_stored(api, port, url, seed)
    p99 = {name: np.percentile(each, 99) for name, each in found.items()}
    print(f"{'':24}{'p50 ms':>8}{'p99 ms':>8}{'max ms':>8}{'p99 / idle':>12}")
    for name, each in found.items():
        figures = "".join(f"{1000 * seconds:8.2f}" for seconds in np.percentile(each, [50, 99, 100]))
        print(f"{name:24}{figures}{p99[name] / p99['idle']:12.2f}")
    if max(p99["a forest trains"], p99["a forest is stored"]) > MOST_SLOWDOWN * p99["idle"]:
        sys.exit(f"A training slows the p99 by more than {MOST_SLOWDOWN:g} times.")


if __name__ == "__main__":
    main()
