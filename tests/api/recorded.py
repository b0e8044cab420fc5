"""A model that records, and customers for it to answer."""

import io

import pyarrow as pa

from tests.api.samples import noisy_table
from tests.harness import expect

ARROW = "application/vnd.apache.arrow.stream"
MODEL, PREDICT, DECISIONS = "/models/m", "/models/m/predict", "/models/m/decisions"
FEATURES = ["x", "z", "group"]


def set_policy(api, **terms):
    return expect(api.put(f"{MODEL}/policy", json={"reason": "a test", **terms}))


def start_recording(api, **terms):
    version = api.train(columns=noisy_table(300), target="y", cv_folds=3)
    set_policy(api, **{"record": True, "id": "customer", **terms})
    return version


def customers(n_rows, seed=1, first=0):
    """Columns with an id, a region that is no feature, and the target that each will turn out to have."""
    names = [f"c{number}" for number in range(first, first + n_rows)]
    return {"customer": names, "region": [f"r{number % 3}" for number in range(n_rows)], **noisy_table(n_rows, seed)}


def rows_of(columns):
    return pa.table(columns).to_pylist()


def serve(api, columns, path=PREDICT, **options):
    return expect(api.post(path, json={"columns": columns}, **options))


def post_outcomes(api, columns, **options):
    return expect(api.post(f"{MODEL}/outcomes", json={"columns": columns}, **options))


def as_arrow(columns):
    table = pa.table(columns)
    with pa.ipc.new_stream(sink := io.BytesIO(), table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def recorded(api, **query):
    """The decisions as an Arrow table, oldest first."""
    response = api.get(DECISIONS, params=query, headers={"Accept": ARROW})
    assert response.status_code == 200, response.text
    return pa.ipc.open_stream(response.content).read_all()[::-1]
