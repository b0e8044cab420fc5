"""What a small request can make a web process hold or write is bounded."""

import gzip
import struct
import tracemalloc

import numpy as np
import orjson
import pytest
from pytest import approx

from cart_service import tables
from cart_service.governance import comparison
from cart_service.prediction import answering
from tests.api.samples import EXACT, STAIRS, noisy_table
from tests.harness import expect, refusal

pytestmark = pytest.mark.database("sqlite")
X = {"name": "x", "datatype": "FP64", "shape": [1], "data": [1]}


def test_explanations_are_bounded_by_their_size(start_service):
    api = start_service(max_explanation_bytes=100_000).api
    version = api.train(**EXACT, columns={"x": list(range(400)), "y": ["a", "b"] * 200})  # a chain, 399 deep
    ends = expect(api.post(f"{version}/explain", json={"rows": [{"x": 0}, {"x": 399}]}))["explanations"]
    assert max(len(each["path"]) for each in ends) == 399
    many = {"rows": [{"x": 0}, {"x": 399}] * 5000}
    assert "CART_MAX_EXPLANATION_BYTES" in refusal(api.post(f"{version}/explain", json=many), 413)
    assert len(expect(api.post(f"{version}/explain?max_leaves=2", json={"rows": many["rows"][:200]}))["explanations"])


def test_explaining_in_blocks_changes_nothing(api, monkeypatch):
    version, body = api.train(target="y", columns=noisy_table(200)), {"columns": noisy_table(30, seed=1)}
    at_once = expect(api.post(f"{version}/explain", json=body))["explanations"]
    monkeypatch.setattr(answering, "_EXPLAINED_AT_ONCE", 60)
    assert expect(api.post(f"{version}/explain", json=body))["explanations"] == at_once


def test_evaluation_and_long_labels_count_as_answer_cells(start_service):
    api = start_service(max_answer_cells=12).api
    version = api.train(**EXACT, columns={"x": [1, 2, 3], "y": list("abc")})
    expect(api.post(f"{version}/evaluate", json={"rows": [{"x": 1, "y": "a"}] * 4}))
    assert "ANSWER_CELLS" in refusal(api.post(f"{version}/evaluate", json={"rows": [{"x": 1, "y": "a"}] * 5}), 413)
    version = api.train(**EXACT, columns={"x": [1, 2], "y": ["a" * 200, "b"]})
    assert "ANSWER_CELLS" in refusal(api.post(f"{version}/predict", json={"rows": [{"x": 1}] * 2}), 413)


def test_work_on_a_stored_table_waits_its_turn(start_service):
    service = start_service(web_threads=1)
    version = service.api.train(**STAIRS)
    body = {"dataset": service.api.read(version)["dataset"]}
    for path in (f"{version}/evaluate", "/models/m/compare"):
        with service.runtime.analysis():
            assert "slow requests" in refusal(service.api.post(path, json=body), 429)
        expect(service.api.post(path, json=body))


def test_a_comparison_in_blocks_says_how_far_the_probabilities_move(api, monkeypatch):
    monkeypatch.setattr(comparison, "_PROBABILITIES_AT_ONCE", 21)
    table = noisy_table(200)
    relabelled = ["awful" if x < -1 else y for x, y in zip(table["x"], table["y"], strict=True)]
    versions = [api.train(target="y", columns=table | {"y": y}) for y in (table["y"], relabelled)]
    old, new = (expect(api.post(f"{version}/predict", json={"columns": table})) for version in versions)
    assert (old["classes"], new["classes"]) == (["bad", "good"], ["awful", "bad", "good"])
    moves = np.abs(np.insert(old["probabilities"], 0, 0, axis=1) - new["probabilities"]).max(axis=1)
    found = expect(api.post("/models/m/compare", json={"baseline": {"ref": 1}, "columns": table}))["decisions"]
    right = {"rows": (moves > 1e-12).sum(), "mean_absolute": moves.mean(), "max_absolute": moves.max()}
    assert found["probability_shift"] == approx(right)
    assert found["changed"] == np.count_nonzero(np.array(old["predictions"]) != new["predictions"])


def test_the_baselines_table_serves_where_the_candidates_lacks_a_column(api):
    table = noisy_table(200)
    api.train(target="y", columns=table)
    api.train(target="y", columns={"z": table["z"], "y": table["y"]})
    sides = {"baseline": {"ref": 1}}
    found = expect(api.post("/models/m/compare", json=sides))
    sent = expect(api.post("/models/m/compare", json=sides | {"columns": table}))
    assert found["decisions"] == sent["decisions"] | {"training_rows_of": 1} and found["decisions"]["changed"]
    assert "the baseline's was used" in found["notes"][-1]


def test_padded_parameters_are_not_kept(api):
    api.train(**STAIRS)

    def infer(padding):
        body = gzip.compress(orjson.dumps({"inputs": [X], "parameters": {"step": "1" + " " * padding}}), 1)
        response = api.post(f"{api.url}/v2/models/m/infer", content=body, headers={"Content-Encoding": "gzip"})
        assert expect(response)["parameters"]["step"] == 1

    infer(0)
    tracemalloc.start()
    try:
        for extra in range(10):
            infer(1_000_000 + extra)
        kept = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert kept < 1_000_000


def test_binary_tensors_are_bounded_by_what_they_unpack_to(start_service):
    api = start_service(max_upload_bytes=4000, max_json_bytes=1000).api
    api.train(**STAIRS)
    for datatype, binary, limit in (("INT8", bytes(501), "UPLOAD"), ("BYTES", struct.pack("<I", 0) * 251, "JSON")):
        rows = len(binary) // (4 if datatype == "BYTES" else 1)
        given = {"name": "x", "datatype": datatype, "shape": [rows], "parameters": {"binary_data_size": len(binary)}}
        head = orjson.dumps({"inputs": [given]})
        headers = {"Inference-Header-Content-Length": str(len(head))}
        response = api.post(f"{api.url}/v2/models/m/infer", content=head + binary, headers=headers)
        assert f"CART_MAX_{limit}_BYTES" in expect(response, 413)["error"]


def test_a_refusal_is_short_whatever_it_quotes(api):
    api.train(**STAIRS)
    response = api.post(f"{api.url}/v2/models/m/infer", json={"inputs": [X | {"name": "n" * 10**6, "shape": [2]}]})
    assert response.status_code == 400 and len(response.content) < 5000


def test_an_archived_version_explains_as_before_and_does_not_predict(api):
    api.train(**STAIRS)
    version, body = api.train(**STAIRS), {"rows": [{"x": 1}]}
    before = expect(api.post(f"{version}/explain", json=body))["explanations"]
    expect(api.post(f"{version}/archive"))
    assert expect(api.post(f"{version}/explain", json=body))["explanations"] == before
    assert "archived" in refusal(api.post(f"{version}/predict", json=body), 410)


def test_a_preview_does_not_hold_up_the_explorer(api, monkeypatch):
    version, explored = api.train(columns={"x": [1, 2, 3, 4], "y": list("aabb")}, target="y", cv_folds=0), []

    def explore_meanwhile(*arguments, original=tables.preview_columns):
        explored.append(api.get(f"{api.url}{version}", timeout=30).text)
        return original(*arguments)

    monkeypatch.setattr(tables, "preview_columns", explore_meanwhile)
    assert api.get(f"{api.url}/train/settings", params={"dataset": api.read(version)["dataset"]}).status_code == 200
    assert "of the training table" in explored[0]
