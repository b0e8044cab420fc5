"""Kills workers, web processes and PostgreSQL at seeded moments, under load, and then checks every promise made.

python -m tests.operations.faults --database postgres --faults 50 --seed 1
"""

import argparse
import os
import random
import signal
import subprocess
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from hashlib import sha256
from itertools import count
from pathlib import Path

import httpx
import numpy as np
import pyarrow as pa
import sqlalchemy as sa

import cart_engine
from cart_service.registry import schema
from cart_service.registry.database import Database
from cart_service.registry.values import timestamp
from cart_service.worker.running import MOST_ATTEMPTS
from tests.api.recorded import ARROW
from tests.api.samples import noisy_table
from tests.databases import OwnPostgres, free_port
from tests.harness import PATIENCE, Process, expect, until

TABLE = noisy_table(1500)
FEATURES = {name: values for name, values in TABLE.items() if name != "y"}
ROWS = {name: values[:5] for name, values in FEATURES.items()}
SETTINGS = {"CART_SPREAD_CELLS": "1", "CART_TRAINING_THREADS": "1"}  # every forest is shared among the workers
PRODUCTION = "/models/m/aliases/production"


def settings_of(number):
    """The settings of the nth training: trees and forests in turn, each unlike the others."""
    return {"seed": number} | ({"algorithm": "forest", "n_trees": 120} if number % 2 else {"cv_folds": 5})


class Fleet:
    """Two servers and two workers on one database. What a fault kills is started again, as a supervisor would."""

    def __init__(self, url, folder, postgres=None):
        self._folder, self._postgres = folder, postgres
        self.ports = [free_port(), free_port()]
        self._commands = [("serve", "--no-worker", "--port", str(port)) for port in self.ports] + [("worker",)] * 2
        self._variables = {"CART_DATABASE_URL": url, **SETTINGS}
        self._processes = [self._start(command) for command in self._commands]
        self.faults = ["worker", "server", "web process", *["postgres"] * bool(postgres)]

    def _start(self, command):
        return Process(self._folder, *command, **self._variables)

    def _ready(self, at):
        self._processes[at].wait_for_output("Serving on|waiting for jobs")
        return self._processes[at]

    def wait_until_ready(self):
        for at in range(len(self._processes)):
            self._ready(at)

    def inflict(self, fault, rng):
        """Return the time of the kill."""
        if fault == "postgres":
            self.wait_until_ready()  # a process that cannot open the database at its start ends, and says so
            now = timestamp()
            self._postgres.crash()
            time.sleep(rng.uniform(0, 1))
            self._postgres.start()
            return now
        at = rng.randrange(2) + 2 * (fault == "worker")
        process, now = self._ready(at), timestamp()
        if fault == "web process":  # gunicorn's master replaces it
            forks = until(lambda: [fork for master in _children(process.process.pid) for fork in _children(master)])
            with suppress(ProcessLookupError):
                os.kill(rng.choice(forks), signal.SIGKILL)
        else:
            process.kill()
            self._processes[at] = self._start(self._commands[at])
        return now

    def close(self):
        for process in self._processes:
            process.kill()


def _children(pid):
    return [int(pid) for pid in subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split()]


class Load:
    """Callers who train, promote and predict through either server, and remember what they were told."""

    def __init__(self, ports):
        self._ports, self._turn, self._requests = ports, count(), count()
        self._client = httpx.Client(timeout=PATIENCE)
        self.done = threading.Event()
        self.jobs, self.moves, self.answers, self.refusals = [], [], [], Counter()

    def call(self, method, path, **options):
        """Try until there is an answer. A lost connection and a 503 are the only failures allowed."""

        def attempt():
            url = f"http://127.0.0.1:{self._ports[next(self._turn) % 2]}/api/v1{path}"
            try:
                response = self._client.request(method, url, **options)
            except httpx.TransportError:
                self.refusals["no connection"] += 1
                return None
            if response.status_code == 503:
                self.refusals["503"] += 1
                return None
            assert response.is_success, response.text
            return expect(response, response.status_code)

        return until(attempt, path)

    def train(self):
        number = len(self.jobs)
        body = {"target": "y", "columns": TABLE, **settings_of(number)}
        job = self.call("POST", "/models/m/versions", json=body, headers={"Idempotency-Key": str(number)})
        self.jobs.append(job["id"])
        if number:  # keep two under way
            self.call("GET", f"/jobs/{self.jobs[-2]}", params={"wait": 3})

    def promote_and_predict(self):
        """Nobody else moves the alias, so the answer after a promotion must come from its target."""
        version = random.Random(len(self.moves)).randint(1, self.call("GET", "/models/m")["last_version"])
        move = self.call("PUT", PRODUCTION, json={"version": version, "max_leaves": 400, "reason": "a drill"})
        self.moves.append(move)
        answer = self.predict()
        assert (answer["version"], answer["subtree"]["step"]) == (version, move["subtree"]["step"]), "a stale answer"

    def predict(self):
        """Most requests have a few rows, and some enough for a packed block. Each row is about a new customer."""
        number = next(self._requests)
        rows = FEATURES if number % 25 == 24 else ROWS
        ids = [f"{number}-{row}" for row in range(len(rows["x"]))]
        body, once = {"columns": rows | {"customer": ids}}, {"Idempotency-Key": str(number)}
        self.answers.append(answer := self.call("POST", "/models/m/predict?id=customer", json=body, headers=once))
        return answer

    def recorded(self):
        url = f"http://127.0.0.1:{self._ports[0]}/api/v1/models/m/decisions"
        response = until(lambda: (got := self._client.get(url, headers={"Accept": ARROW})).status_code != 503 and got)
        return pa.ipc.open_stream(response.raise_for_status().content).read_all()

    def repeat(self, action, pause):
        while not self.done.wait(pause):
            action()

    def close(self):
        self._client.close()


def check_record(load):
    """Every call was tried until it was answered, so the record must hold exactly the answers received."""
    received = Counter(
        (id, answer["request_id"], answer["version"], answer["subtree"]["step"], prediction, shares[1], x)
        for answer in load.answers
        for id, prediction, shares, x in zip(
            answer["ids"], answer["predictions"], answer["probabilities"], FEATURES["x"], strict=False
        )
    )
    names = "id", "request_id", "version", "step", "prediction", "probability_good", "x"
    recorded = Counter(zip(*load.recorded().select(names).to_pydict().values(), strict=True))
    assert not received - recorded, "an answer is not in the record"
    assert not recorded - received, "a decision was recorded twice, or not as it was answered"
    for answer in load.answers[:: len(load.answers) // 20 + 1]:
        assert load.call("GET", "/models/m/decisions", params={"id": answer["ids"][0]})["total"] == 1


def check(load, url, fault_times):
    """Hold the registry and every answer against the engine, run here without the service."""
    jobs = [until(lambda id=id: (job := load.call("GET", f"/jobs/{id}"))["finished_at"] and job) for id in load.jobs]
    models = {}
    for number, job in enumerate(jobs):
        if job["status"] == "succeeded":
            X = {name: np.array(values) for name, values in FEATURES.items()}
            model = models[job["version"]] = cart_engine.fit(X, TABLE["y"], threads=1, **settings_of(number))
            stored = load.call("GET", f"/models/m/versions/{job['version']}")
            assert (stored["job"], stored["digest"]) == (job["id"], sha256(model.to_bytes()).hexdigest())
        else:  # the one way to fail here: to be under that many kills
            assert job["attempts"] > MOST_ATTEMPTS and "died" in job["error"], job
    assert load.call("GET", "/jobs")["total"] == len(jobs), "a retried request made a second job"
    assert sorted(models) == list(range(1, load.call("GET", "/models/m/versions")["total"] + 1)), "a doubled version"
    history = load.call("GET", f"{PRODUCTION}/history", params={"limit": 10_000})["history"]
    assert [move for move in load.moves if move not in history] == [], "a lost promotion"
    for answer in load.answers:
        rows = {name: values[: len(answer["ids"])] for name, values in FEATURES.items()}
        right = models[answer["version"]].predict_proba(rows, threads=1, step=answer["subtree"]["step"])
        assert answer["probabilities"] == right.tolist(), "a wrong answer"
    check_record(load)
    assert load.call("GET", "/audit/verify")["intact"]
    parts = sa.select(sa.func.count()).where(schema.chunks.c.kind.startswith("part"))
    with closing(Database(url)) as db, db.read() as connection:
        until(lambda: not connection.scalar(parts), "the forests' parts to be deleted")
        for file in (db, db.decision_log) if db.is_sqlite else ():
            with file.read() as checking:
                assert checking.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
    return {
        "with a job in flight": sum(any(j["created_at"] < at < j["finished_at"] for j in jobs) for at in fault_times),
        "jobs": Counter(job["status"] for job in jobs),
        "resumed": sum(job["attempts"] > 1 for job in jobs),
        "promotions": len(load.moves),
        "predictions": len(load.answers),
        "decisions": sum(len(answer["ids"]) for answer in load.answers),
        "retried calls": load.refusals,
    }


def drill(database, n_faults, seed, folder):
    rng, inflicted, fault_times = random.Random(seed), Counter(), []
    with ExitStack() as stack:
        postgres = stack.enter_context(closing(OwnPostgres())) if database == "postgres" else None
        url = postgres.url if postgres else f"sqlite:///{folder / 'registry.db'}"
        fleet = stack.enter_context(closing(Fleet(url, folder, postgres)))  # all four migrate at once
        load = stack.enter_context(closing(Load(fleet.ports)))
        fleet.wait_until_ready()
        load.train()
        assert load.call("GET", f"/jobs/{load.jobs[0]}", params={"wait": PATIENCE - 1})["version"] == 1
        load.call("PUT", "/models/m/policy", json={"record": True, "id": "customer", "reason": "a drill"})
        with ThreadPoolExecutor(5) as pool:
            paces = (load.train, 0.2), (load.promote_and_predict, 0.3), *[(load.predict, 0.02)] * 3
            callers = [pool.submit(load.repeat, *pace) for pace in paces]
            try:
                # In shuffled rounds, so that even a short drill has every kind.
                faults = [fault for _ in range(n_faults) for fault in rng.sample(fleet.faults, len(fleet.faults))]
                for fault in faults[:n_faults]:
                    time.sleep(rng.uniform(0.2, 1.5))
                    fault_times.append(fleet.inflict(fault, rng))
                    inflicted[fault] += 1
            finally:
                load.done.set()
        for caller in callers:
            caller.result()
        fleet.wait_until_ready()
        return {"faults": inflicted, **check(load, url, fault_times)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--database", choices=("postgres", "sqlite"), default="postgres")
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name, figure in drill(options.database, options.faults, options.seed, Path(scratch)).items():
            print(f"{name}: {dict(figure) if isinstance(figure, Counter) else figure}")
    print("Every check passed.")
