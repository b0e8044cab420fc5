"""Time every page for a tree with a long pruning sequence, through a real server and as a signed-in user."""

import argparse
import re
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from timeit import repeat

import httpx
import numpy as np

from benchmarks.contest import print_head, print_row
from cart_service.contract.answers import to_csv
from tests.harness import Api, Server, expect

TARGET_MILLISECONDS = 300
Send = Callable[[], httpx.Response]


def table(n_rows: int, seed: int, task: str) -> bytes:
    """Noise keeps the gains apart, so nearly every split is a step of its own. For classes, weights do that."""
    rng = np.random.default_rng(seed)
    columns = {f"x{place}": rng.normal(size=n_rows).round(3) for place in range(8)}
    columns["region"] = rng.choice(["north", "east", "south", "west"], n_rows)
    signal = columns["x0"] + np.sin(2 * columns["x1"]) + columns["x2"] * (columns["region"] == "west")
    noisy = (signal + rng.normal(size=n_rows)).round(4)
    if task == "regression":
        return to_csv(columns | {"y": noisy})
    return to_csv(columns | {"y": np.where(noisy > 0.5, "bad", "good"), "w": rng.uniform(1, 2, n_rows).round(3)})


def visits(api: Api, browser: httpx.Client, task: str, token: str) -> dict[str, Send]:
    """The second version is the one that is looked at, and the first is in production."""
    model, path = task, f"/models/{task}/versions/2"
    version, job = api.read(path), api.read("/jobs", model=model)["jobs"][0]["id"]
    later = table(1000, 2, task)
    saved = expect(api.post(f"{path}/evaluate?save=true&step=0", files={"data": later}))["id"]
    row = {f"feature-{place}": "0.5" for place in range(8)} | {"csrf_token": token}
    addresses = {
        "Explorer": path,
        "Explorer, unpruned": f"{path}?step=0",
        "Explorer, halfway": f"{path}?step={version['n_steps'] // 2}&zoom=1",
        "Explorer, 6 levels drawn": f"{path}?step=0&depth=6",
        "Explorer, scored on the training table": f"{path}?rows=training",
        "Explorer, a saved evaluation": f"{path}?step=0&rows=saved-{saved}",
        "Try it, the form": f"{path}/try",
        "Record": f"{path}/record",
        "Promote": f"{path}/promote?step=0",
        "Train, the table": f"/train?model={model}&parent=2",
        "Train, the settings": f"/train/settings?model={model}&parent=2&dataset={version['dataset']}",
        "A job": f"/jobs/{job}",
        "A model": f"/models/{model}",
        "An alias": f"/models/{model}/aliases/production",
        **{name.capitalize(): f"/models/{model}/{name}" for name in ("monitor", "decisions", "proposals", "policy")},
        "Models": "/",
        **{name.capitalize(): f"/{name}" for name in ("jobs", "audit", "keys")},
    }
    tried = partial(browser.post, f"{path}/try?step=0")
    return {name: partial(browser.get, address) for name, address in addresses.items()} | {
        "Try it, a row": partial(tried, data=row),
        "Try it, a file of 1,000 rows": partial(tried, data={"csrf_token": token}, files={"data": later}),
    }


def milliseconds(send: Send, n_times: int) -> float:
    send().raise_for_status()  # which also loads the model and compiles the template
    return 1000 * median(repeat(send, number=1, repeat=n_times))


def sign_in(server: Server, browser: httpx.Client) -> str:
    """Return the token that forms carry."""

    def token() -> str:
        return re.findall(r'name="csrf_token" value="(\w+)"', browser.get("/sign-in").text)[0]

    key = expect(server.api.post("/keys", json={"name": "ana", "role": "admin"}), 201)["key"]
    server.api.headers["Authorization"] = f"Bearer {key}"
    browser.post("/sign-in", data={"csrf_token": token(), "key": key})
    return token()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    options, columns = parser.parse_args(), {}
    with (
        TemporaryDirectory() as folder,
        closing(Server(f"sqlite:///{folder}/registry.db", Path(folder))) as server,
        httpx.Client(base_url=server.url, timeout=60) as browser,
    ):
        api, token = server.api, sign_in(server, browser)
        for task, n_rows, more in (("regression", 55_000, {}), ("classification", 170_000, {"weight": "w"})):
            for seed in (0, 1):
                content = table(n_rows, seed, task)
                expect(api.upload(f"/models/{task}/versions?wait=120", content, target="y", cv_folds=3, **more), 201)
            heading = f"{task}, {n_rows:,} rows, {api.read(f'/models/{task}/versions/2')['n_steps']:,} steps"
            sends = visits(api, browser, task, token)
            columns[heading] = {name: milliseconds(send, options.repeats) for name, send in sends.items()}
    print_head("Page, ms", *columns, f"Under {TARGET_MILLISECONDS} ms")
    for name in sends:
        times = [column[name] for column in columns.values()]
        print_row(name, *times, "yes" if max(times) < TARGET_MILLISECONDS else "no")


if __name__ == "__main__":
    main()
