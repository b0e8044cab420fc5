"""The real thing: `cart serve`, with gunicorn's processes and a DBOS worker."""

import re
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.api.samples import GENTOO, STAIRS, noisy_table
from tests.harness import Api, cart_environment, expect, refusal, run_cart, until

PRODUCTION = "/models/penguins/aliases/production"
# Long to fit, yet small to store.
LONG_TRAINING = {"target": "y", "algorithm": "forest", "n_trees": 160, "cv_folds": 10, "columns": noisy_table(6000)}


@pytest.mark.database("sqlite")
def test_a_promotion_under_load_fails_no_request_and_leaves_none_stale(start_server, database_url):
    server = start_server("--web-workers", "2")
    key = run_cart("keys", "create", "ana", "--role", "admin", "--database", database_url).stdout.removesuffix("\n")
    refusal(server.api.get("/models"), 401)
    api = Api(server.url, key)
    first = api.train_penguins()
    pinned = expect(api.put(PRODUCTION, json={"version": 1, "max_leaves": 3, "reason": "smaller"}))
    api.retrain(first, criterion="entropy")
    assert expect(api.post("/models/penguins/compare"))["decisions"]["changed"] > 0

    answers, done = [], threading.Event()

    def predict():
        # A new connection each time, so that both web processes answer.
        with httpx.Client(headers={**api.headers, "Connection": "close"}) as client:
            while not done.is_set():
                sent = time.monotonic()
                answer = expect(client.post(f"{server.url}/api/v1/models/penguins/predict", json={"rows": [GENTOO]}))
                answers.append((sent, (answer["version"], answer["subtree"]["step"])))

    def hold(move):
        """Let predictions run until the next move, and check those that fell wholly in between."""
        start = time.monotonic()
        until(lambda: sum(sent > start for sent, _ in answers) > 40 or any(stream.done() for stream in streams))
        assert {target for sent, target in answers if sent > start} == {(move["version"], move["subtree"]["step"])}
        return move

    with ThreadPoolExecutor(3) as pool:
        streams = [pool.submit(predict) for _ in range(3)]
        try:
            hold(pinned)
            for _ in range(3):
                promoted = hold(expect(api.put(PRODUCTION, json={"version": 2, "reason": "better"})))
                undone = hold(expect(api.post(f"{PRODUCTION}/rollback", json={"reason": "not yet"})))
        finally:
            done.set()
    for stream in streams:
        stream.result()

    assert (undone["version"], undone["subtree"], undone["actor"]) == (1, pinned["subtree"], "ana")
    assert api.read(PRODUCTION, at=promoted["at"]) == promoted
    assert expect(api.post(f"{first}/reproduce"))["same"]
    assert api.read("/audit/verify")["intact"]
    api.close()
    assert server.stop() == 0
    assert sum(line["event"] == "prediction" for line in server.log) == len(answers)
    assert [line for line in server.log if line["event"] == "message"] == []


@pytest.mark.database("sqlite")
def test_a_small_job_passes_a_long_one_which_outlives_a_kill(start_server):
    server = start_server(CART_WORKER_ID="the only one")
    long_jobs = [expect(server.api.post("/models/long/versions", json=LONG_TRAINING), 202) for _ in range(3)]
    paths = [f"/jobs/{job['id']}" for job in long_jobs]
    running = until(lambda: next((path for path in paths if server.api.read(path)["progress"] > 0), None))
    server.api.train("small", **STAIRS)
    for path in set(paths) - {running}:
        expect(server.api.post(f"{path}/cancel"))
    assert server.api.read(running)["status"] == "running"
    server.kill()

    api = start_server(CART_WORKER_ID="the only one").api
    job = api.read(running, wait=120)
    assert (job["status"], job["attempts"], job["version"]) == ("succeeded", 2, 1)
    assert api.read("/audit/verify")["intact"]


@pytest.mark.database("sqlite")
def test_the_demo_trains_once_and_another_address_gets_a_key_once(start_server):
    outputs = []
    for _ in range(2):
        server = start_server("--demo", "--host", "0.0.0.0")
        server.wait_for_output("API docs")
        refusal(server.api.get("/models"), 401)
        outputs.append(server.output)
        with Api(server.url, re.search(r"^cart_\S+$", outputs[0], re.MULTILINE)[0]) as api:
            assert api.read("/models/penguins")["last_version"] == 1
        assert server.stop() == 0
    assert "<- cv_min" in outputs[1] and "for a Gentoo" in outputs[1] and "cart_" not in outputs[1]


@pytest.mark.database("sqlite")
def test_a_body_is_counted_as_it_arrives(start_server):
    server = start_server("--no-worker", CART_MAX_UPLOAD_BYTES="1000")
    with socket.create_connection(("127.0.0.1", httpx.URL(server.url).port)) as connection:
        head = "POST /api/v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Type: text/csv\r\nContent-Length: 900\r\n"
        connection.sendall(f"{head}\r\nx,y\n1,2\n".encode())
        connection.shutdown(socket.SHUT_WR)
        assert b" 400 " in connection.makefile("rb").readline()
    chunked = server.api.post("/datasets", content=iter([b"1\n" * 300] * 2), headers={"Content-Type": "text/csv"})
    assert "CART_MAX_UPLOAD_BYTES" in refusal(chunked, 413)
    assert server.api.read("/datasets")["total"] == 0
    assert "Cannot listen" in run_cart("serve", "--port", str(httpx.URL(server.url).port)).stderr


@pytest.mark.database("sqlite")
def test_the_sender_of_a_refused_upload_gets_the_answer(start_server):
    api = start_server("--no-worker").api
    for _ in range(6):
        answer = api.post("/models/none/predict", content=b"1" * 20_000_000, headers={"Content-Type": "text/csv"})
        assert "none" in refusal(answer, 404)


@pytest.mark.database("sqlite")
def test_pipelined_requests_are_all_answered(start_server):
    with socket.create_connection(("127.0.0.1", httpx.URL(start_server("--no-worker").url).port)) as connection:
        request = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n"
        connection.sendall((request + b"\r\n") * 3 + request + b"Connection: close\r\n\r\n")
        assert connection.makefile("rb").read().count(b"200 OK") == 4


@pytest.mark.parametrize("more", [[], ["--preload"]])
def test_a_bare_gunicorn_gets_ready_and_even_local_callers_need_a_key(database_url, db, more):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        options = ["--bind", f"fd://{listener.fileno()}", "--no-control-socket", *more, "cart_service.wsgi:app"]
        environment = cart_environment(CART_DATABASE_URL=database_url)
        command = [sys.executable, "-m", "gunicorn", *options]
        gunicorn = subprocess.Popen(command, env=environment, pass_fds=[listener.fileno()])
        try:
            with Api(f"http://127.0.0.1:{listener.getsockname()[1]}") as api:
                until(lambda: api.get(f"{api.url}/readyz").is_success)
                refusal(api.get("/models"), 401)
        finally:
            gunicorn.terminate()
            gunicorn.wait()


def test_the_command_imports_no_server_code_to_start():
    check = "import sys, cart_service.cli; assert not {'numba', 'flask', 'sqlalchemy'} & sys.modules.keys()"
    assert subprocess.run([sys.executable, "-c", check], env=cart_environment()).returncode == 0
