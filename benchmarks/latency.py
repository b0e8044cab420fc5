"""One-row latency at a steady rate: idle, while a forest trains, and beside waiting trainings and silent connections.

python -m benchmarks.latency [--seconds 10] [--rounds 3] [--database URL]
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
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet

from cart_service import demo
from tests.harness import Api, Server, expect, until

RATE = 200  # requests a second
CROWD = 50
MOST_SLOWDOWN = 3.0


def latencies(port: int, seconds: float) -> list[float]:
    """Count from when each request was due, so that a stall also counts against those that it delays."""
    body, found = orjson.dumps({"rows": [demo.ROW]}), []
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        start = time.perf_counter()
        for number in range(int(seconds * RATE)):
            time.sleep(max((due := start + number / RATE) - time.perf_counter(), 0))
            connection.request("POST", "/api/v1/models/penguins/predict", body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            assert response.read() and response.status == 200
            found.append(time.perf_counter() - due)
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
    options = parser.parse_args()
    gc.disable()  # a pause of the client is no latency of the server
    found: dict[str, list[float]] = defaultdict(list)
    with TemporaryDirectory() as folder, ExitStack() as stack:
        url = options.database or f"sqlite:///{folder}/registry.db"
        server = stack.enter_context(closing(Server(url, Path(folder), CART_WORKER_TIMEOUT_SECONDS="")))
        api, port = server.api, httpx.URL(server.url).port or 0
        api.train_penguins()
        dataset = expect(api.upload("/datasets", large_table()), 201)["id"]
        situations = {
            "idle": nullcontext,
            "a forest trains": partial(forest_training, api, dataset),
            f"and {CROWD} trainings wait": partial(waiting_trainings, api, dataset),
            f"{CROWD} silent connections": partial(silent_connections, port),
            "clients slow to close": partial(slow_goodbyes, port),
        }
        for _ in range(options.rounds):
            for name, situation in situations.items():
                with situation():
                    found[name] += latencies(port, options.seconds + 0.5)[RATE // 2 :]  # after a warm-up
                time.sleep(1)
    p99 = {name: np.percentile(each, 99) for name, each in found.items()}
    print(f"{'':24}{'p50 ms':>8}{'p99 ms':>8}{'max ms':>8}{'p99 / idle':>12}")
    for name, each in found.items():
        figures = "".join(f"{1000 * seconds:8.2f}" for seconds in np.percentile(each, [50, 99, 100]))
        print(f"{name:24}{figures}{p99[name] / p99['idle']:12.2f}")
    if p99["a forest trains"] > MOST_SLOWDOWN * p99["idle"]:
        sys.exit(f"A training slows the p99 by more than {MOST_SLOWDOWN:g} times.")


if __name__ == "__main__":
    main()
