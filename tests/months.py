"""Months of recorded decisions for a test. The service knows only the present, so the test's own log is rewritten."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa

from cart_service.registry.decisions import blocks
from cart_service.registry.decisions.reading import Window
from tests.harness import expect

POLICY = {"record": True, "id": "customer", "reason": "A test."}


def month(number, day=15):
    return datetime(2024, number, day, tzinfo=UTC)


def backdate(db, model, to):
    """Move the model's decisions of the last day to the time `to`, keeping their order."""
    window = Window(model, since=datetime.now(UTC) - timedelta(days=1))
    with db.alone(), db.decision_log.write() as connection:
        found = window.heads(connection)
        shift = min(head.first_at for head in found) - blocks.microseconds(to)
        for batch in blocks.batches(found):
            table = blocks.load(connection, batch)
            table = table.set_column(0, "at", pa.array(table["at"].to_numpy() - shift))
            blocks.insert(connection, list(blocks.packed(batch[0].source, table)))
            blocks.delete(connection, batch)


def applicants(n_rows, seed, drift=0.0):
    """Loans with their outcome. With `drift`, from 0 to 1, incomes fall and a region's old risk fades."""
    rng = np.random.default_rng(seed)
    income, debt = rng.normal(50 - 12 * drift, 12, n_rows).round(1), rng.exponential(10, n_rows).round(1)
    region = rng.choice(["north", "south", "west"], n_rows, p=[0.5, 0.3, 0.2])
    risk = 0.04 + 0.4 * (debt > 15) + 0.4 * (income < 40) + 0.25 * (1 - drift) * (region == "west") * (income >= 40)
    table = {"customer": [f"C{seed}-{row}" for row in range(n_rows)], "income": income, "debt": debt, "region": region}
    return pd.DataFrame(table | {"status": np.where(rng.random(n_rows) < risk, "bad", "good")})


def as_file(frame):
    return frame.to_csv(index=False).encode()


def start_recording(api, model="loans", **settings):
    """Train a model on applicants, put it in production, and record its decisions."""
    table = as_file(applicants(4000, 0))
    expect(api.upload(f"/models/{model}/versions?wait=120", table, target="status", **settings), 201)
    expect(api.put(f"/models/{model}/policy", json=POLICY))


def serve(api, db, frame, at=None, model="loans", **query):
    """Predict for the applicants, as if at the time `at`."""
    features = frame.drop(columns="status").to_dict("list")
    answer = expect(api.post(f"/models/{model}/predict", params=query, json={"columns": features}))
    if at:
        backdate(db, model, at)
    return answer


def post_outcomes(api, frame, model="loans"):
    return expect(api.upload(f"/models/{model}/outcomes", as_file(frame[["customer", "status"]])))
