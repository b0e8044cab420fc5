"""A client that a stock generator makes from the specification does the whole job."""

import os
import subprocess
from pathlib import Path

import orjson
import pytest
import yaml

from cart_service import demo
from tests.harness import PATIENCE, expect

pytestmark = pytest.mark.database("sqlite")
CLIENTS_VARIABLE = "CART_TEST_CLIENTS_PYTHON"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, timeout=PATIENCE, **options)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout


def test_a_generated_python_client_trains_predicts_and_promotes(start_server, tmp_path):
    if not (python := os.environ.get(CLIENTS_VARIABLE)):
        pytest.skip(f"{CLIENTS_VARIABLE} names no interpreter that has openapi-python-client")
    server = start_server()
    api, specification = server.api, server.api.get(f"{server.url}/openapi.yaml").text
    (tmp_path / "openapi.yaml").write_text(specification)
    (tmp_path / "generator.yaml").write_text("post_hooks: []")  # they only format the code
    options = "--path openapi.yaml --config generator.yaml --output-path generated --meta none --fail-on-warning"
    run(python, "-I", "-m", "openapi_python_client", "generate", *options.split(), cwd=tmp_path)
    operations = {
        each["operationId"] for path in yaml.safe_load(specification)["paths"].values() for each in path.values()
    }
    assert {module.stem for module in tmp_path.glob("generated/api/*/[!_]*.py")} == operations

    key = expect(api.post("/keys", json={"name": "ana", "role": "admin"}), 201)["key"]
    api.headers["Authorization"] = f"Bearer {key}"
    rows = [demo.ROW, demo.ROW | {"island": "Atlantis", "bill_length_mm": None}]
    script = Path(__file__).with_name("generated_client.py")
    found = orjson.loads(run(python, "-I", script, tmp_path, server.url, key, demo.PENGUINS, input=orjson.dumps(rows)))

    whole_table = expect(api.upload("/models/m/versions/1/predict", demo.PENGUINS.read_bytes()))["predictions"]
    assert found == {
        "settings": {
            "target": "species",
            "ignore": ["year"],
            "features": ["island", "bill_length_mm", "flipper_length_mm"],
            "missing": ["NA", "?"],
            "types": {"island": "categorical"},
            "max_depth": 4,
        },
        "compared": 344,
        "promoted": [2, 2],
        "rows": api.predict("/models/m", rows) | {"request_id": found["rows"]["request_id"]},
        "form": whole_table,
        "file": whole_table,
        "path": 1,
        "evaluated": 344,
        "artifact": api.read("/models/m/versions/1")["artifact_bytes"],
    }
