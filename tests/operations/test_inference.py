"""The Open Inference Protocol gives the answers of the native route."""

import gzip
import os
import struct
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import orjson
import pyarrow.csv
import pytest

from cart_service import demo
from tests.api.samples import EXACT, STAIRS
from tests.harness import PATIENCE, expect

pytestmark = pytest.mark.database("sqlite")
CLIENTS_VARIABLE = "CART_TEST_CLIENTS_PYTHON"
X = {"name": "x", "datatype": "FP64", "shape": [2], "data": [1, 4]}


def infer(api, body, *binary, model="m"):
    head = orjson.dumps(body)
    headers = {"Inference-Header-Content-Length": str(len(head))} if binary else {}
    return api.post(f"{api.url}/v2/models/{model}/infer", content=b"".join([head, *binary]), headers=headers)


def outputs(response):
    return {output["name"]: output["data"] for output in expect(response)["outputs"]}


def test_the_real_clients_get_the_native_answers(start_server):
    if not (python := os.environ.get(CLIENTS_VARIABLE)):
        pytest.skip(f"{CLIENTS_VARIABLE} names no interpreter that has tritonclient[http] and kserve")
    server = start_server()
    version = server.api.train_penguins()
    gaps = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
    columns = pyarrow.csv.read_csv(str(demo.PENGUINS), convert_options=gaps).to_pydict()
    assert None in columns["sex"] and None in columns["body_mass_g"]
    native = {
        name: expect(server.api.post(f"{version}/predict", params=query, json={"columns": columns}))
        for name, query in (("default", {}), ("small", {"max_leaves": 2}))
    }
    assert native["default"]["predictions"] != native["small"]["predictions"]
    key = expect(server.api.post("/keys", json={"name": "bot", "role": "predict"}), 201)["key"]
    command = [python, "-I", Path(__file__).with_name("clients.py"), server.url, key, "penguins"]
    run = subprocess.run(command, input=orjson.dumps(columns), capture_output=True, timeout=PATIENCE)
    assert run.returncode == 0, run.stderr.decode()
    found = orjson.loads(run.stdout)
    for name, answer in native.items():
        assert found[name] and all(each == {part: answer[part] for part in each} for each in found[name])
    assert "Did you mean 'alpha'" in found["error"]


@pytest.mark.parametrize("n_rows", [1, 500])
def test_every_layout_of_the_same_numbers_gets_the_native_answer(api, n_rows):
    rng = np.random.default_rng(0)
    learnt = rng.integers(0, 9, (300, 2))
    columns = {"b": learnt[:, 0].tolist(), "a": learnt[:, 1].tolist(), "y": (learnt @ [1, 3] % 4).tolist()}
    version = api.train(**EXACT, task="classification", columns=columns, types={"a": "categorical"})
    whole = rng.integers(0, 9, (n_rows, 2))
    gappy = np.where(np.arange(2 * n_rows).reshape(-1, 2) % 7 == 0, np.nan, whole)
    for matrix, datatype, dtype in [(gappy, "FP32", "<f4"), (gappy, "FP64", "<f8"), (whole, "INT16", "<i2")]:
        rows = orjson.loads(orjson.dumps(matrix.tolist()))
        native = api.predict(version, [{"b": b, "a": a} for b, a in rows])
        one = {"name": "input-0", "datatype": datatype, "shape": [n_rows, 2]}
        packed = matrix.astype(dtype).tobytes()
        each = [
            {"name": name, "datatype": datatype, "shape": [n_rows, 1], "data": [row[at] for row in rows]}
            for name, at in (("a", 1), ("b", 0))
        ]
        for response in (
            infer(api, {"inputs": [one | {"data": rows}]}),
            infer(api, {"inputs": [one | {"parameters": {"binary_data_size": len(packed)}}]}, packed),
            infer(api, {"inputs": each, "parameters": {"content_type": "pd"}}),
        ):
            right = {"predict": native["predictions"], "predict_proba": np.ravel(native["probabilities"]).tolist()}
            assert outputs(response) == right
            assert response.json()["outputs"][0]["datatype"] == "INT64"


def test_a_selector_picks_the_subtree_and_warnings_come_back(api):
    api.train(**STAIRS)
    assert outputs(infer(api, {"inputs": [X]})) == {"predict": [0, 12]}
    answer = infer(
        api, {"id": "7", "inputs": [X | {"data": [1, 40]}], "parameters": {"alpha": 0.5}}, model="m/versions/1"
    )
    assert outputs(answer) == {"predict": [1, 11]}
    about = answer.json()
    assert (about["id"], about["model_version"], about["parameters"]["step"]) == ("7", "1", 1)
    assert orjson.loads(about["parameters"]["warnings"])[0]["code"] == "out_of_range"


def test_a_bare_nan_is_a_gap_but_not_inside_a_text(api):
    api.train(**EXACT, columns={"x": ['a "NaN" b', 'a "null" b', *"ccc"], "y": list("pqrrr")})
    body = rb'{"inputs": [{"name": "x", "datatype": "BYTES", "shape": [2], "data": ["a \"NaN\" b", NaN]}]}'
    assert outputs(api.post(f"{api.url}/v2/models/m/infer", content=body))["predict"] == ["p", "r"]


def test_a_compressed_body_must_be_whole(api):
    api.train(**STAIRS)
    send = partial(api.post, f"{api.url}/v2/models/m/infer", headers={"Content-Encoding": "gzip"})
    packed = gzip.compress(orjson.dumps({"inputs": [X]}))
    assert outputs(send(content=packed)) == {"predict": [0, 12]}
    assert "whole" in expect(send(content=packed[:-8]), 415)["error"]  # without its checksum


def test_labels_that_are_not_all_whole_keep_their_fractions(api):
    api.train(**EXACT, task="classification", columns={"x": [1, 4], "y": [0.5, 2]})
    response = infer(api, {"inputs": [X], "outputs": [{"name": "predict", "parameters": {"binary_data": True}}]})
    assert struct.unpack("<2d", response.content[-16:]) == (0.5, 2)


def test_a_bad_request_is_explained_in_the_protocols_form(api):
    api.train(**STAIRS)

    def sized(size, datatype="FP64"):
        return {"inputs": [X | {"datatype": datatype, "parameters": {"binary_data_size": size}}]}

    for words, body, *binary in [
        ("must list the tensors", {}),
        ("no column 'x'", {"inputs": [X | {"name": "z"}]}),
        ("2 columns are named", {"inputs": [X, X]}),
        ("but 2 values", {"inputs": [X | {"shape": [3]}]}),
        ("[rows, 1]", {"inputs": [X | {"shape": [1, 2]}]}),
        ("above 0", {"inputs": [X | {"shape": [-1]}]}),
        ("datatype", {"inputs": [X | {"datatype": ["FP64"]}]}),
        ("one length", {"inputs": [X | {"data": [[1], 2]}]}),
        ("'max_leaves'", {"inputs": [X], "parameters": {"max_leafs": 2}}),
        ("`parameters`", {"inputs": [X], "max_leaves": 2}),
        ("training range", {"inputs": [X | {"data": [1, 40]}], "parameters": {"strict": True}}),
        ("no output", {"inputs": [X], "outputs": [{"name": "predict_proba"}]}),
        ("are left", sized(16), bytes(15)),
        ("1 bytes more", sized(16), bytes(17)),
        ("not 2 values", sized(15), bytes(15)),
        ("not 2 values", sized(9, "BYTES"), struct.pack("<II", 0, 2), b"1"),
        ("UTF-8", sized(9, "BYTES"), struct.pack("<II", 0, 1), b"\xff"),
    ]:
        assert words in expect(infer(api, body, *binary), 400)["error"]
    assert "`parameters`" in expect(api.post(f"{api.url}/v2/models/m/infer?step=1", json={"inputs": [X]}), 400)["error"]
    assert "no model" in expect(infer(api, {"inputs": [X]}, model="other"), 404)["error"]
