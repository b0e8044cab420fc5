"""Two ways to run the service for a test, with one client: in this process, or as a real `cart serve`."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import ClassVar

import httpx
import jsonschema_rs
import orjson
import sqlalchemy as sa
import yaml

from cart_service import demo
from cart_service.config import Config
from cart_service.errors import Unavailable
from cart_service.http.app import create_app
from cart_service.limits import Limits
from cart_service.registry import jobs, queue, schema
from cart_service.runtime.process import Runtime
from cart_service.worker import running

ROOT = Path(__file__).parents[1]
PATIENCE = 180  # seconds; a first start compiles the kernels
# The shell is the same browser without its windows and services, and takes half the processor time.
CHROMIUM = shutil.which("chromium-headless-shell") or shutil.which("chromium")
running.LONG_NICENESS = 0  # in this process every job runs as a long one, and other tests would starve it


def until(condition, what="the condition"):
    """Poll until `condition()` gives something true, and return that."""
    start = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - start
        assert waited < PATIENCE, f"gave up waiting for {what}"
        time.sleep(min(0.01 + waited / 20, 0.1))
    return result


def expect(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def refusal(response, status=422):
    """Return the words of a problem+json answer."""
    assert response.headers["Content-Type"] == "application/problem+json", response.text
    return expect(response, status)["detail"]


class Api(httpx.Client):
    """A client under /api/v1. It holds every JSON answer against the specification."""

    def __init__(self, url, key=None, **options):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        hooks = {"response": [_check_against_specification]}
        super().__init__(base_url=f"{url}/api/v1", headers=headers, timeout=PATIENCE, event_hooks=hooks, **options)
        self.url = url

    def read(self, path, **query):
        return expect(self.get(path, params=query))

    def upload(self, path, content, **settings):
        form = {name: v if isinstance(v, str) else orjson.dumps(v).decode() for name, v in settings.items()}
        return self.post(path, data=form, files={"data": ("table.csv", content)})

    def train(self, model="m", **body):
        """Train from a JSON body, and return the new version's path."""
        return self._path(self.post(f"/models/{model}/versions?wait=120", json=body))

    def train_penguins(self, model="penguins", **settings):
        settings = {**demo.SETTINGS, **settings}
        return self._path(self.upload(f"/models/{model}/versions?wait=120", demo.PENGUINS.read_bytes(), **settings))

    def retrain(self, version, **body):
        return self._path(self.post(f"{version}/retrain?wait=120", json=body))

    def predict(self, version, rows, **query):
        return expect(self.post(f"{version}/predict", params=query, json={"rows": rows}))

    def _path(self, response):
        job = expect(response, 201)
        return f"/models/{job['model']}/versions/{job['version']}"


class _Statements(sa.util.LRUCache):
    """Compiled SQL for all engines of a kind. SQLAlchemy keys it by each engine's own dialect, and tests have many."""

    def get(self, key, default=None):
        return super().get((key[0].name, *key[1:]), default)

    def __setitem__(self, key, compiled):
        super().__setitem__((key[0].name, *key[1:]), compiled)


class InProcess:
    """The app behind a WSGI transport, on a migrated database. DBOS is one to a process, so a thread takes the jobs."""

    # Building the routes takes longer than most tests do. All state is in the runtime, so an app can serve again.
    _idle_apps: ClassVar = []
    _statements = _Statements(2000)

    def __init__(self, database_url, worker=True, **settings):
        limits = Limits(**{field.name: settings.pop(field.name) for field in fields(Limits) if field.name in settings})
        config = Config(database_url, limits=limits, **{"open_to_local_callers": True, **settings})
        self.app = self._idle_apps.pop() if self._idle_apps else create_app(config)
        self.runtime = self.app.request_class.runtime = self.app.extensions["runtime"] = Runtime(config)
        self.api = self.client()
        self._is_closed, self._job_queued = False, threading.Event()
        engine = self.runtime.db.engine
        engine.update_execution_options(compiled_cache=self._statements)
        sa.event.listen(engine, "after_execute", self._note_job)
        sa.event.listen(engine, "checkin", self._wake_worker)
        self._worker = threading.Thread(target=self._work if worker else None)
        self._worker.start()

    def client(self, key=None, remote_addr="127.0.0.1"):
        return Api("http://127.0.0.1", key, transport=httpx.WSGITransport(self.app, remote_addr=remote_addr))

    def run_queued_jobs(self):
        for job in reversed(jobs.listing(self.runtime.db, status="queued").items):
            running.run(self.runtime, job.id, queue.LONG)

    def close(self):
        self._is_closed = True
        self._job_queued.set()
        self._worker.join()
        self.runtime.db.close()
        self._idle_apps.append(self.app)

    def _note_job(self, connection, statement, *_):
        if getattr(statement, "table", None) is schema.jobs:
            connection.info["wrote a job"] = True

    def _wake_worker(self, _, record):
        """A connection goes back to the pool after its commit, when others can see what it wrote."""
        if record.info.pop("wrote a job", False):
            self._job_queued.set()

    def _work(self):
        """Look at once for the jobs of this service, and now and then for those that another one queued."""
        while True:
            self._job_queued.wait(0.5)
            self._job_queued.clear()
            if self._is_closed:
                return
            with suppress(Unavailable):
                if jobs.any_unfinished(self.runtime.db):
                    self.run_queued_jobs()


def cart_command(*arguments):
    return [sys.executable, "-m", "cart_service", *arguments]


def cart_environment(**variables):
    """This process's environment, with no CART_ setting but the kernels' folder and those given."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("CART_")}
    if kernels := os.environ.get("CART_KERNEL_CACHE"):
        inherited["CART_KERNEL_CACHE"] = kernels
    return {**inherited, "PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "service")]), **variables}


def run_cart(*arguments, **variables):
    command, environment = cart_command(*arguments), cart_environment(**variables)
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=PATIENCE)


class Process:
    """A `cart` command that keeps running, in a process group of its own."""

    def __init__(self, folder, *arguments, **variables):
        logs = Path(tempfile.mkdtemp(dir=folder))
        self._out, self._err = logs / "stdout", logs / "stderr"
        usual = {"CART_WORKER_TIMEOUT_SECONDS": "3", "PROMETHEUS_MULTIPROC_DIR": str(logs)}
        with self._out.open("ab") as out, self._err.open("ab") as err:
            self.process = subprocess.Popen(
                cart_command(*arguments),
                env=cart_environment(**usual | variables),
                cwd=folder,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )

    def wait_for_output(self, pattern):
        def found():
            assert self.process.poll() is None, self._err.read_text()
            return re.search(pattern, self.output)

        return until(found, pattern)

    @property
    def output(self):
        return self._out.read_text()

    @property
    def log(self):
        return [orjson.loads(line) for line in self._err.read_bytes().split(b"\n")[:-1]]

    def stop(self):
        """Ask it to shut down, and return its exit status."""
        self.process.terminate()
        return self.process.wait(PATIENCE)

    def kill(self):
        """End it and all its children with no warning, as a power cut would."""
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    close = kill


class Server(Process):
    """A `cart serve` on a free port, ready to answer."""

    def __init__(self, database_url, folder, *options, **variables):
        super().__init__(folder, "serve", "--port", "0", "--database", database_url, *options, **variables)
        try:
            port = self.wait_for_output(r"Serving on http://\S+:(\d+)")[1]
            self.url = f"http://127.0.0.1:{port}"
            self.api = Api(self.url)
            expect(self.api.get(f"{self.url}/readyz"))
        except BaseException:
            self.kill()
            raise

    def stop(self):
        self.api.close()
        return super().stop()

    def close(self):
        self.api.close()
        self.kill()


@cache
def _specification():
    """The specification, made strict: a member that it does not list is an error."""
    text = create_app(Config()).view_functions["specification"]().get_data(as_text=True)
    text = text.replace("additionalProperties: true", "additionalProperties: false")
    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


@cache
def _paths():
    return {template: re.compile(re.sub(r"\{\w+\}", "[^/]+", template)) for template in _specification()["paths"]}


@cache
def _validator(template, method, status, media_type):
    spec = _specification()
    if (operation := spec["paths"][template].get(method)) is None:
        return None
    answer = operation["responses"].get(str(status), spec["components"]["responses"]["Problem"])
    if "$ref" in answer:
        answer = spec["components"]["responses"][answer["$ref"].rpartition("/")[2]]
    schema = {**answer["content"][media_type]["schema"], "components": spec["components"]}
    return jsonschema_rs.Draft202012Validator(schema)


def _check_against_specification(response):
    request, media_type = response.request, response.headers.get("Content-Type", "")
    for template, pattern in _paths().items():
        if "json" in media_type and pattern.fullmatch(request.url.path):
            validator = _validator(template, request.method.lower(), response.status_code, media_type)
            if validator is not None:
                validator.validate(orjson.loads(response.read()))
