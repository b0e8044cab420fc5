"""Each limit, at its value and just past it."""

import gzip

import pytest

from cart_service.config import Config
from cart_service.errors import SetupError
from tests.api.samples import EXACT, STAIRS
from tests.harness import expect, refusal

TRAIN = "/models/m/versions?wait=60"
CSV = {"Content-Type": "text/csv"}


def padded(size):
    return b"x,y\n1,a\n2,b\n".ljust(size, b"\n")


def rows(count):
    return {"rows": [{"x": 1}] * count}


def train(api, columns, **settings):
    return api.post(TRAIN, json={**EXACT, "task": "classification", "columns": columns, **settings})


def labelled(values):
    return {"x": list(range(len(values))), "y": values}


# By limit: its value, and a request that takes the size to try.
TRIALS = [
    ("max_upload_bytes", 500, lambda api, n: api.upload(TRAIN, padded(n), **EXACT)),
    ("max_upload_bytes", 500, lambda api, n: api.upload(TRAIN, gzip.compress(padded(n)), **EXACT)),
    ("max_upload_bytes", 500, lambda api, n: api.post("/datasets", content=padded(n), headers=CSV)),
    ("max_upload_bytes", 500, lambda api, n: api.upload("/models/m/predict", padded(n))),
    ("max_json_bytes", 500, lambda api, n: api.post("/models/m/predict", content=b'{"rows": [{"x": 1}]}'.ljust(n))),
    (
        "max_json_depth",
        5,
        lambda api, n: api.post(
            "/models/m/predict", content=f'{{"rows": [{{"x": 1, "z": {"[" * (n - 3)}{"]" * (n - 3)}}}]}}'
        ),
    ),
    ("max_prediction_rows", 5, lambda api, n: api.post("/models/m/predict", json=rows(n))),
    ("max_explained_rows", 5, lambda api, n: api.post("/models/m/versions/1/explain", json=rows(n))),
    ("max_answer_cells", 5, lambda api, n: api.post("/models/m/predict", json=rows(n))),
    ("max_columns", 5, lambda api, n: train(api, {f"c{i}": [1, 2] for i in range(n - 1)} | {"y": ["a", "b"]})),
    ("max_levels", 5, lambda api, n: train(api, {"x": list("abcdef"[:n] * 2), "y": list("ab" * n)})),
    ("max_classes", 5, lambda api, n: train(api, labelled(list("abcdef"[:n])))),
    ("max_classes", 5, lambda api, n: train(api, labelled(list(range(n))))),
    ("max_trees", 5, lambda api, n: train(api, labelled(list("ab")), algorithm="forest", n_trees=n)),
    ("max_folds", 5, lambda api, n: train(api, labelled(list("ab" * 9)), cv_folds=n)),
    (
        "max_folds",
        5,
        lambda api, n: train(api, labelled(list("ab" * n)) | {"f": [*range(n)] * 2}, cv_folds=None, cv_fold_column="f"),
    ),
]


@pytest.mark.parametrize(("limit", "value", "send"), TRIALS, ids=[trial[0] for trial in TRIALS])
def test_a_limit_admits_its_value_and_names_itself_past_it(start_service, limit, value, send):
    api = start_service(**{limit: value}).api
    api.train(**STAIRS)
    admitted = send(api, value)
    assert admitted.is_success, admitted.text
    assert f"CART_{limit.upper()}" in refusal(send(api, value + 1), 413)


def test_the_default_number_of_trees_is_held_to_the_limit_too(start_service):
    api = start_service(max_trees=5).api
    assert "CART_MAX_TREES" in refusal(api.post(TRAIN, json=STAIRS | {"algorithm": "forest"}), 413)


def test_a_training_that_would_need_too_much_memory_is_refused(start_service):
    api = start_service(max_training_bytes=10).api
    assert "CART_MAX_TRAINING_BYTES" in refusal(api.post(TRAIN, json=STAIRS), 413)


def test_a_full_queue_refuses_and_stores_nothing(start_service):
    service = start_service(worker=False, max_queued_jobs=1)
    expect(service.api.post("/models/m/versions", json=STAIRS), 202)
    refused = service.api.upload("/models/m/versions", padded(20), **EXACT)
    assert "CART_MAX_QUEUED_JOBS" in refusal(refused, 429)
    assert "Retry-After" in refused.headers
    assert service.api.read("/datasets")["total"] == 1


def test_the_cache_keeps_the_most_recently_used_within_its_bytes(service, start_service):
    for _ in range(3):
        service.api.train(**STAIRS)
    one = service.runtime.cache.get("m", 1).nbytes
    cache = start_service(worker=False, model_cache_bytes=2 * one).runtime.cache
    first, second = cache.get("m", 1), cache.get("m", 2)
    assert cache.get("m", 1) is first
    cache.get("m", 3)
    assert cache.nbytes == 2 * one
    assert cache.get("m", 1) is first
    assert cache.get("m", 2) is not second


def test_limits_and_settings_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("CART_MAX_TREES", "7")
    monkeypatch.setenv("CART_TRAINING_THREADS", "3")
    monkeypatch.setenv("CART_OPEN_TO_LOCAL_CALLERS", "1")
    config = Config.from_environment()
    assert (config.limits.max_trees, config.training_threads, config.open_to_local_callers) == (7, 3, False)
    monkeypatch.setenv("CART_MAX_TREES", "many")
    with pytest.raises(SetupError, match="CART_MAX_TREES"):
        Config.from_environment()
