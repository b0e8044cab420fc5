"""Time every feature through HTTP on awkward tables, beside the engine's own time for the same training."""

import argparse
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import cart_engine
from benchmarks.contest import print_head, print_row
from benchmarks.tables import load
from cart_service import demo
from tests.harness import Server, expect, run_cart

EXPORTS = ("rules", "sql", "onnx", "report")


def awkward_tables(folder: Path) -> Iterator[tuple[str, pd.DataFrame, dict[str, Any]]]:
    rng, n = np.random.default_rng(3), 30_000
    yield "penguins", pd.read_csv(demo.PENGUINS).rename(columns={"species": "y"}), {}
    diamonds, adult = load("diamonds", folder), load("adult_train", folder)
    yield "diamonds", diamonds.X.assign(y=diamonds.y), {}
    yield "diamonds, a forest", diamonds.X.assign(y=diamonds.y), {"algorithm": "forest"}
    wide = pd.DataFrame(rng.normal(size=(3000, 1000)).round(3)).add_prefix("x")
    yield "1,000 columns", wide.assign(y=wide.x0 + wide.x1**2 + rng.normal(size=len(wide)) > 1), {}
    narrow, shop = pd.DataFrame(rng.normal(size=(n, 8)).round(4)).add_prefix("x"), rng.integers(5000, size=n)
    yield "5,000 levels", narrow.assign(shop=[f"s{i}" for i in shop], y=rng.normal(size=5000)[shop] + narrow.x0), {}
    kinds = (narrow.to_numpy()[:, :3] @ rng.normal(size=(3, 100)) + rng.normal(size=(n, 100))).argmax(axis=1)
    yield "100 classes", narrow.assign(y=[f"k{kind}" for kind in kinds]), {}
    incomplete = adult.X.mask(rng.random(adult.X.shape) < 0.3).assign(y=adult.y)
    yield "30% missing", incomplete, {}
    yield "30% missing, C4.5", incomplete, {"algorithm": "c45"}


def seconds(work: Callable[[], Any]) -> float | str:
    """Return the quicker of two runs, since the first may load the model; of one, if that is slow."""
    times: list[float] = []
    while len(times) < 2 and sum(times) < 3:
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
        if getattr(answer, "status_code", 0) == 422:
            return "refused"
        assert getattr(answer, "is_success", True) and not getattr(answer, "returncode", 0), answer
    return min(times)


def time_features(server: Server, model: str, table: pd.DataFrame, settings: dict[str, Any], folder: Path) -> list:
    api, version = server.api, f"/models/{model}/versions/1"
    whole, some = (rows.to_csv(index=False).encode() for rows in (table, table[:100]))
    (folder / "rows.csv").write_bytes(whole)
    send = partial(api.post, headers={"Content-Type": "text/csv"})
    pair = {"baseline": {"ref": 1}, "candidate": {"ref": 1, "rule": "cv_1se"}}
    calls = [
        partial(cart_engine.fit, table.drop(columns="y"), table.y, **settings),
        partial(api.upload, f"/models/{model}/versions?wait=170", whole, target="y", **settings),
        partial(api.get, f"{version}/steps"),
        partial(api.get, f"{version}/tree"),
        partial(send, f"{version}/predict", content=whole),
        partial(send, f"{version}/explain", content=some),
        partial(send, f"{version}/evaluate", content=whole),
        partial(api.post, f"/models/{model}/compare", json=pair),
        *(partial(api.get, f"{version}/export?format={name}") for name in EXPORTS),
        partial(api.get, f"{server.url}/models/{model}/versions/1"),
        partial(run_cart, "predict", model, folder / "rows.csv", "-o", folder / "scored.csv", "--url", server.url),
    ]
    return [seconds(call) for call in calls]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public tables")
    options = parser.parse_args()
    cart_engine.warm_up()
    features = "fit in Python", "upload to version", "steps", "tree", "predict", "explain 100", "evaluate", "compare"
    print_head("Seconds", *features, *EXPORTS, "explorer page", "cart predict")
    with TemporaryDirectory() as folder, closing(Server(f"sqlite:///{folder}/registry.db", Path(folder))) as server:
        server.api.event_hooks = {}  # no check of each answer against the specification
        expect(server.api.get("/models"))
        for number, (name, table, settings) in enumerate(awkward_tables(options.data)):
            print_row(name, *time_features(server, f"m{number}", table, settings, Path(folder)))


if __name__ == "__main__":
    main()
