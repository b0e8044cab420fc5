"""Real servers and workers that share a database."""

import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from hashlib import sha256

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

import cart_engine
from cart_service.registry import jobs
from cart_service.worker.workflows import GROWING
from tests.api.samples import STAIRS, noisy_table
from tests.harness import PATIENCE, expect, until

ENDLESS = {"target": "y", "algorithm": "forest", "n_trees": 100, "cv_folds": 200, "columns": noisy_table(6000)}


def scrape(api):
    families = text_string_to_metric_families(api.get(f"{api.url}/metrics").text)
    samples = [sample for family in families for sample in family.samples]
    return lambda name, **labels: sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def workers_that_grew_parts(db):
    query = "SELECT count(DISTINCT executor_id) FROM dbos.workflow_status WHERE parent_workflow_id IS NOT NULL"
    with db.read() as connection:
        return connection.exec_driver_sql(query).scalar()


@pytest.mark.database("postgres")
def test_two_workers_share_a_forest_and_take_over_from_each_other(start_service, start_worker):
    service = start_service(worker=False)
    api, other_api = service.api, start_service(worker=False).api
    workers = [start_worker(CART_SPREAD_CELLS="100000", CART_TRAINING_THREADS="1") for _ in range(2)]
    until(lambda: scrape(api)("cart_workers") == 2)

    table, settings = noisy_table(6000), {"algorithm": "forest", "n_trees": 120}
    job = expect(api.post("/models/m/versions?wait=120", json={"target": "y", "columns": table, **settings}), 201)
    alone = cart_engine.fit(table, table["y"], ignore=["y"], **settings)
    assert other_api.read("/models/m/versions/1")["digest"] == sha256(alone.to_bytes()).hexdigest()
    assert (workers_that_grew_parts(service.runtime.db), job["attempts"]) == (2, 1)

    for step in (3, 1, 2):
        expect(api.put("/models/m/aliases/production", json={"version": 1, "step": step, "reason": "a test"}))
        assert other_api.predict("/models/m", [{"x": 0, "z": 0, "group": "west"}])["subtree"]["step"] == step

    job = expect(api.post("/models/m/versions", json=ENDLESS), 202)
    path = f"/jobs/{job['id']}"
    until(lambda: api.read(path)["progress"] >= GROWING)  # the parts are grown, and the folds have begun
    for worker in workers:  # as if their machines had vanished
        worker.process.send_signal(signal.SIGSTOP)
    successor = start_worker()
    until(lambda: api.read(path)["attempts"] == 2)
    assert [line["worker_died"] for line in successor.log if line["event"] == "job_released"] == [True]

    assert successor.stop() == 0  # it hands the job back, at no cost
    assert (api.read(path)["status"], api.read(path)["attempts"], scrape(api)("cart_workers")) == ("queued", 1, 0)


@pytest.mark.database("sqlite")
def test_waiting_and_silent_callers_hold_up_no_prediction_and_sigterm_drains(start_server, start_service):
    start_service().api.train(**STAIRS)
    server = start_server("--web-workers", "1", CART_WEB_THREADS="8")
    address = "127.0.0.1", httpx.URL(server.url).port
    with ExitStack() as stack, ThreadPoolExecutor(50) as pool:
        job = f"/jobs/{expect(server.api.post('/models/long/versions', json=ENDLESS), 202)['id']}"
        waiting = [pool.submit(server.api.read, job, wait=PATIENCE - 1) for _ in range(50)]
        until(lambda: sum(call.done() for call in waiting) == 44)  # six threads may wait, and two are kept
        for _ in range(200):  # gunicorn alone would give each 5 s of a thread, and the prediction would time out
            stack.enter_context(socket.create_connection(address))
        assert server.api.predict("/models/m", [{"x": 4}])["predictions"] == [12]
        assert sum(call.done() for call in waiting) == 44
        expect(server.api.post(f"{job}/cancel"))

        body = b'{"rows": [{"x": 4}]}'
        unfinished = stack.enter_context(socket.create_connection(address))
        head = "POST /api/v1/models/m/predict HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
        unfinished.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode())
        assert b" 100 " in unfinished.recv(100)
        assert {call.result()["status"] for call in waiting} <= {"queued", "running", "cancelled"}
        server.process.terminate()
        until(lambda: any(line["event"] == "worker_stopped" for line in server.log))
        unfinished.sendall(body)
        assert b"[12.0]" in unfinished.makefile("rb").read()
        unfinished.close()
        assert server.stop() == 0


@pytest.mark.database("sqlite")
def test_metrics_add_up_over_the_web_processes(start_server):
    server = start_server("--web-workers", "3")
    server.api.train(**STAIRS)
    url = f"{server.url}/api/v1/models/m/predict"
    with httpx.Client(headers={"Connection": "close"}) as client, ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: expect(client.post(url, json={"rows": [{"x": 1}, {"x": 9}]})), range(60)))
        client.post(url, json={"rows": [{"z": 1}]})
        client.post(url.replace("/m/", "/unknown/"))
    for _ in range(3):
        total, m1 = scrape(server.api), {"model": "m", "version": "1"}
        assert [total("cart_request_seconds_count", status=status, **m1) for status in ("200", "422")] == [60, 1]
        assert (total("cart_rows_total", **m1), total("cart_warnings_total", code="out_of_range", **m1)) == (120, 60)
        assert total("cart_request_seconds_count", status="404", model="") == 1
    assert {line["request_id"] for line in server.log if line["event"] == "prediction"} == {
        answer["request_id"] for answer in answers
    }


def test_metrics_show_the_queue_and_the_time_of_jobs(start_service):
    service = start_service(worker=False)
    for _ in range(2):
        expect(service.api.post("/models/m/versions", json=STAIRS), 202)
    total = scrape(service.api)
    assert (total("cart_jobs", status="queued"), total("cart_workers")) == (2, 0) and total("cart_queue_wait_seconds")
    service.run_queued_jobs()
    total = scrape(service.api)
    assert (total("cart_jobs", status="queued"), total("cart_queue_wait_seconds")) == (0, 0)
    assert total("cart_job_seconds_count", status="succeeded") == total("cart_job_seconds_bucket", le="7200.0") == 2


def test_a_late_report_does_not_take_back_a_job_that_was_handed_over(start_service):
    service = start_service(worker=False)
    job, db = expect(service.api.post("/models/m/versions", json=ENDLESS), 202)["id"], service.runtime.db
    jobs.start(db, job)
    jobs.put_back(db, job)
    jobs.report_progress(db, job, 0.5)
    assert (jobs.get(db, job).status, jobs.get(db, job).progress) == ("queued", 0)
