"""Serve one tree's probabilities over HTTP, beside MLServer and MLflow. wrk drives each in turn, on loopback."""

import io
import json
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import orjson
import pandas as pd
import pyarrow as pa

from benchmarks.contest import CONTENDERS, NO_TELEMETRY, command_line, print_head, print_row
from benchmarks.tables import load
from tests.databases import free_port
from tests.harness import Server, expect, until

BATCH = 10_000
CONNECTIONS = 8
ARROW = "application/vnd.apache.arrow.stream"
REPORT = """
function done(summary, latency)
  local failed = summary.errors.status + summary.errors.timeout + summary.errors.read + summary.errors.write
  print(string.format("[%f, %f, %d]", summary.requests / summary.duration * 1e6, latency:percentile(99) / 1e3, failed))
end
"""


@dataclass(frozen=True)
class Request:
    url: str
    body: bytes
    headers: dict[str, str] = field(default_factory=lambda: {"Content-Type": "application/json"})


Requests = tuple[Request, list[Request]]  # for one row; for the batch, in each format worth trying


@contextmanager
def cart_service(record: bool, X: pd.DataFrame, y: np.ndarray, folder: Path) -> Iterator[Requests]:
    with closing(Server(f"sqlite:///{folder}/registry-{record}.db", folder)) as server:
        content = X.assign(y=y).to_csv(index=False).encode()
        expect(
            server.api.upload("/models/m/versions?wait=120", content, target="y", task="classification", cv_folds=0),
            201,
        )
        if record:
            expect(server.api.put("/models/m/policy", json={"record": True, "id": "customer", "reason": "a benchmark"}))
            X = X.assign(customer=[f"C{row:08}" for row in range(len(X))])
        key = expect(server.api.post("/keys", json={"name": "bench", "role": "predict"}), 201)["key"]
        url, headers = f"{server.url}/api/v1/models/m/predict", {"Authorization": f"Bearer {key}"}
        table, stream = pa.Table.from_pandas(X[:BATCH], preserve_index=False), io.BytesIO()
        with pa.ipc.new_stream(stream, table.schema) as writer:
            writer.write_table(table)
        one = Request(
            url, orjson.dumps({"rows": X[:1].to_dict("records")}), headers | {"Content-Type": "application/json"}
        )
        yield one, [Request(url, stream.getvalue(), headers | {"Content-Type": ARROW, "Accept": ARROW})]


@contextmanager
def mlserver(programs: Path, workers: int, X: pd.DataFrame, y: np.ndarray, folder: Path) -> Iterator[Requests]:
    ports = {f"{kind}_port": free_port() for kind in ("http", "grpc", "metrics")}
    model = {"name": "m", "implementation": "mlserver_sklearn.SKLearnModel", "parameters": {"uri": "model.joblib"}}
    (folder / "settings.json").write_text(
        json.dumps({"host": "127.0.0.1", "debug": False, "parallel_workers": workers, **ports})
    )
    (folder / "model-settings.json").write_text(json.dumps(model))
    url = f"http://127.0.0.1:{ports['http_port']}/v2/models/m"

    def request(rows: np.ndarray) -> Request:
        tensor = {"name": "x", "shape": rows.shape, "datatype": "FP64", "data": rows.ravel().tolist()}
        return Request(f"{url}/infer", orjson.dumps({"inputs": [tensor], "outputs": [{"name": "predict_proba"}]}))

    with _running([programs / "mlserver", "start", folder], folder, f"{url}/ready"):
        yield request(X.to_numpy()[:1]), [request(X.to_numpy()[:BATCH])]


@contextmanager
def mlflow(programs: Path, X: pd.DataFrame, y: np.ndarray, folder: Path) -> Iterator[Requests]:
    port = free_port()
    command = [
        "models",
        "serve",
        "-m",
        folder / "mlflow",
        "--env-manager",
        "local",
        "-h",
        "127.0.0.1",
        "-p",
        port,
        "-w",
        2,
    ]
    url = f"http://127.0.0.1:{port}/invocations"
    one, many = (Request(url, orjson.dumps({"inputs": X.to_numpy()[:n].tolist()})) for n in (1, BATCH))
    with _running([programs / "mlflow", *command], folder, f"http://127.0.0.1:{port}/ping"):
        yield one, [many, Request(url, X[:BATCH].to_csv(index=False).encode(), {"Content-Type": "text/csv"})]


@contextmanager
def _running(command: list, folder: Path, ready_url: str) -> Iterator[None]:
    def is_ready() -> bool:
        assert process.poll() is None, (folder / "peer.log").read_text()
        with suppress(httpx.TransportError):
            return httpx.get(ready_url).is_success
        return False

    variables = os.environ | NO_TELEMETRY | {"PATH": f"{command[0].parent}:{os.environ['PATH']}", "PYTHONPATH": ""}
    with (folder / "peer.log").open("w") as log:
        process = subprocess.Popen(
            map(str, command), cwd=folder, env=variables, stdout=log, stderr=log, start_new_session=True
        )
    try:
        until(is_ready)
        yield
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def under_load(request: Request, folder: Path, seconds: int) -> tuple[float, float]:
    """Return the medians of three runs, after one to warm up: requests a second, and the p99 in ms."""
    lines = [f"wrk.headers[{json.dumps(name)}] = {json.dumps(value)}" for name, value in request.headers.items()]
    script = "\n".join(['wrk.method = "POST"', f"wrk.body = [==[{request.body.decode()}]==]", *lines, REPORT])
    (folder / "request.lua").write_text(script)
    command = [
        "wrk",
        "-t1",
        f"-c{CONNECTIONS}",
        f"-d{seconds}s",
        "--timeout=20s",
        "-s",
        folder / "request.lua",
        request.url,
    ]
    runs = [json.loads(subprocess.check_output(command).splitlines()[-1]) for _ in range(4)][1:]
    rates, p99s, failures = zip(*runs, strict=True)
    assert not any(failures), f"requests to {request.url} failed"
    return median(rates), median(p99s)


def milliseconds(request: Request) -> float:
    times = []
    with httpx.Client(timeout=60) as client:
        for _ in range(21):
            start = time.perf_counter()
            client.post(request.url, content=request.body, headers=request.headers).raise_for_status()
            times.append(1000 * (time.perf_counter() - start))
    return median(times)


def main() -> None:
    parser = command_line(__doc__, ["adult_train"])
    parser.add_argument("--seconds", type=int, default=3, help="of each run of wrk")
    parser.set_defaults(peers=".venv-servers/bin/python")
    options = parser.parse_args()
    programs = Path(options.peers).absolute().parent
    servers = {
        "cart-service": partial(cart_service, False),
        "cart-service, recording": partial(cart_service, True),
        "MLServer, in one process": partial(mlserver, programs, 0),
        "MLServer, 2 workers": partial(mlserver, programs, 2),
        "MLflow, 2 workers": partial(mlflow, programs),
    }
    for name in options.tables:
        table = load(name, options.data).as_numbers()
        print_head(name, "One row, requests/s", "p99, ms", f"{BATCH:,} rows, ms")
        figures = []
        with TemporaryDirectory() as place:
            np.save(f"{place}/X.npy", table.X.to_numpy()), np.save(f"{place}/y.npy", table.y)
            subprocess.run(
                [options.peers, CONTENDERS / "save_model.py", place], env=os.environ | NO_TELEMETRY, check=True
            )
            for server, start in servers.items():
                with start(table.X, table.y, Path(place)) as (one, batches):
                    rate, p99 = under_load(one, Path(place), options.seconds)
                    figures.append((rate, p99, min(map(milliseconds, batches))))
                print_row(server, round(rate), *figures[-1][1:])
        for what, ours, peers in (
            ("the best peer", figures[0], figures[2:]),
            ("MLServer, recording", figures[1], figures[2:4]),
        ):
            rates, p99s, times = zip(*peers, strict=True)
            print_row(f"Ratio to {what}", ours[0] / max(rates), min(p99s) / ours[1], min(times) / ours[2])


if __name__ == "__main__":
    main()
