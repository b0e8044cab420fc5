"""Training as a job: its answers, its retries, its cancellation and what it leaves behind."""

import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

import cart_engine
from cart_service.demo import PENGUINS
from cart_service.registry import jobs, queue
from cart_service.training import storing, submitting
from cart_service.worker import running
from tests.api.samples import STAIRS, noisy_table
from tests.harness import expect, refusal, until


def test_a_version_is_the_engines_own_fit(api):
    table = noisy_table(300)
    version = api.read(api.train(target="y", columns=table, seed=4, note="first"))
    model = cart_engine.fit({name: table[name] for name in ("x", "z", "group")}, table["y"], seed=4)
    assert version["digest"] == hashlib.sha256(model.to_bytes()).hexdigest()
    assert version["subtree"]["step"] == model.steps.cv_min
    assert (version["classes"], version["n_rows"], version["note"]) == (["bad", "good"], 300, "first")
    assert version["settings"]["min_samples_leaf"] == 3
    assert version["requested_settings"] == {"target": "y", "seed": 4, "note": "first"}


def test_plain_sql_reads_the_steps_that_the_api_lists(api, db):
    listed = api.read(f"{api.train_penguins()}/steps")["steps"]
    with db.read() as connection:
        rows = connection.execute(sa.text("SELECT * FROM steps ORDER BY step")).mappings().all()
    assert len(rows) > 5
    for row, step in zip(rows, listed, strict=True):
        del step["metrics"]
        assert dict(row) == {"model": "penguins", "version": 1, **step}


def test_a_date_feature_shows_its_range_as_dates(api):
    columns = {"day": ["2020-01-31", "2020-02-01", "2021-05-06", "2021-05-07"], "y": [0, 2, 10, 12]}
    (feature,) = api.read(api.train(**STAIRS | {"columns": columns}))["features"]
    assert (feature["type"], feature["minimum"], feature["maximum"]) == ("date", "2020-01-31", "2021-05-07")


def test_without_wait_the_answer_is_a_job_to_follow(start_service):
    service = start_service(worker=False)
    response = service.api.post("/models/m/versions", json=STAIRS)
    job = expect(response, 202)
    assert (job["status"], job["progress"], job["version"]) == ("queued", 0, None)
    assert service.api.read("/models")["total"] == 0
    service.run_queued_jobs()
    job = expect(service.api.get(service.api.url + response.headers["Location"]))
    assert (job["status"], job["progress"], job["version"]) == ("succeeded", 1, 1)
    assert service.api.read("/jobs", model="m", status="succeeded")["jobs"] == [job]


def test_a_failed_job_leaves_no_model_and_its_table_can_be_tried_again(api):
    failure = expect(api.post("/models/m/versions?wait=60", json=STAIRS | {"task": None}), 422)
    assert "task" in failure["detail"]
    assert api.read(f"/jobs/{failure['job']}")["status"] == "failed"
    assert api.read("/models") == {"total": 0, "models": []}
    assert api.train(dataset=failure["dataset"], target="y", task="regression") == "/models/m/versions/1"


def test_a_fault_while_storing_leaves_nothing_half_written(api, db, monkeypatch):
    monkeypatch.setattr("cart_service.registry.aliases.point", lambda *_: 1 / 0)
    assert "fault in the service" in refusal(api.post("/models/m/versions?wait=60", json=STAIRS), 500)
    with db.read() as connection:
        for table in ("models", "versions", "steps", "chunks WHERE kind = 'artifact'"):
            assert connection.scalar(sa.text(f"SELECT count(*) FROM {table}")) == 0
    assert api.read("/audit/verify")["intact"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"max_dept": 2}, "max_depth"),
        ({"max_depth": 2.5}, "max_depth"),
        ({"max_depth": True}, "max_depth"),
        ({"seed": 2**70}, "seed"),
        ({"n_trees": 5}, "n_trees does not apply"),
        ({"features": "x"}, "list"),
        ({"target": None}, "target"),
        ({"note": "a\0b"}, "NUL"),
        ({"decimal": "!"}, "decimal"),
        ({"types": {"x": "numerc"}}, "'numeric'"),
        ({"rows": [{"x": 1}]}, "one table"),
        ({"columns": None}, "columns"),
    ],
)
def test_bad_settings_are_refused_before_a_job_exists(api, change, cause):
    assert cause in refusal(api.post("/models/m/versions", json=STAIRS | change))
    assert api.read("/jobs")["total"] == 0


def test_a_form_carries_lists_objects_and_numbers_as_json(api):
    settings = {"ignore": ["year"], "costs": {"Chinstrap": {"Adelie": 5}}, "priors": "balanced", "max_features": 0.5}
    version = api.read(api.train_penguins(algorithm="forest", n_trees=3, note="12", **settings))
    assert version["requested_settings"].items() >= {**settings, "note": "12", "n_trees": 3}.items()


def test_a_cut_off_upload_is_never_taken_for_a_whole_one(api):
    version = api.train_penguins()
    whole = api.build_request("POST", f"{version}/retrain", files={"data": PENGUINS.read_bytes()})
    headers = {"Content-Type": whole.headers["Content-Type"]}
    assert "cut off" in refusal(api.post(whole.url, content=whole.read()[:5000], headers=headers), 400)
    assert api.read("/jobs")["total"] == 1


def test_an_idempotency_key_gives_one_job(api):
    def send(body):
        return api.post("/models/m/versions?wait=60", json=body, headers={"Idempotency-Key": "k"})

    assert expect(send(STAIRS), 201) == expect(send(STAIRS), 201)
    assert "different request" in refusal(send(STAIRS | {"seed": 1}))
    assert api.read("/models/m")["last_version"] == 1


def test_a_job_that_runs_twice_gives_one_version(start_service, monkeypatch):
    service = start_service(worker=False)
    job = expect(service.api.post("/models/m/versions", json=STAIRS), 202)
    both_have_fitted, describe = threading.Barrier(2), storing.describe
    monkeypatch.setattr(storing, "describe", lambda *fit: (both_have_fitted.wait(60), describe(*fit))[1])
    twin = threading.Thread(target=running.run, args=(service.runtime, job["id"], queue.LONG))
    twin.start()
    running.run(service.runtime, job["id"], queue.LONG)
    twin.join()
    assert service.api.read("/models/m/versions")["total"] == 1


def test_a_running_job_reports_progress_and_can_be_cancelled(api):
    forest = {"target": "y", "algorithm": "forest", "n_trees": 3000, "columns": noisy_table(4000)}
    job = f"/jobs/{expect(api.post('/models/m/versions', json=forest), 202)['id']}"
    until(lambda: api.read(job)["progress"] > 0)
    assert expect(api.post(f"{job}/cancel"))["status"] == "cancelled"
    done = expect(api.post("/models/small/versions?wait=60", json=STAIRS), 201)  # the one worker is free again
    assert [model["name"] for model in api.read("/models")["models"]] == ["small"]
    assert "already succeeded" in refusal(api.post(f"/jobs/{done['id']}/cancel"), 409)


@pytest.mark.parametrize("threads", [1, 2])
def test_slow_requests_get_a_thread_and_leave_the_rest_for_predictions(start_service, threads):
    service = start_service(worker=False, web_threads=threads)
    with service.runtime.spare_thread() as granted:
        assert granted
        assert expect(service.api.post("/models/m/versions?wait=3600", json=STAIRS), 202)["status"] == "queued"
        assert "slow requests" in refusal(service.api.get("/audit/verify"), 429)


def test_callers_who_wait_for_jobs_share_their_queries(start_service):
    runtime, statements = (service := start_service(worker=False)).runtime, []
    job = jobs.get(runtime.db, expect(service.api.post("/models/m/versions", json=STAIRS), 202)["id"])
    sa.event.listen(runtime.db.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    with ThreadPoolExecutor(20) as pool:
        waited = list(pool.map(lambda _: submitting.wait(runtime, job, 0.3), range(20)))
    assert {each.status for each in waited} == {"queued"}
    assert sum("FROM jobs" in each for each in statements) <= 2 * 20  # at the start and at the end
    assert sum("FROM audit_head" in each for each in statements) < 150  # a query each would make 600


def test_names_are_checked_and_near_misses_offered(api):
    api.train("loans", **STAIRS)
    assert "cannot name a model" in refusal(api.post("/models/a b/versions", json=STAIRS))
    assert "'loans'" in refusal(api.get("/models/loan"), 404)
    assert "'production'" in refusal(api.get("/models/loans/versions/producton"), 404)
    for ref in ("0", "2", "01", "9" * 30, "²", "%00"):
        refusal(api.get(f"/models/loans/versions/{ref}"), 404)
    assert api.delete("/models/loans").headers["Allow"] == "GET, HEAD, OPTIONS"
