"""`cart serve`: prepares the database and the kernels once, then forks gunicorn and a worker and keeps them running."""

import gc
import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from multiprocessing.process import BaseProcess
from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication

import cart_engine
from cart_service.config import Config
from cart_service.errors import Conflict, SetupError
from cart_service.governance import access
from cart_service.http.app import create_app
from cart_service.http.guard import is_loopback
from cart_service.http.threads import Threads
from cart_service.logs import capture_library_logs, log
from cart_service.registry.database import Database
from cart_service.registry.migration import migrate
from cart_service.runtime import metrics
from cart_service.runtime.process import load_kernels
from cart_service.worker.process import work

GRACE_SECONDS = 10
RESTART_SECONDS = 1.0
STOP_SIGNALS = signal.SIGTERM, signal.SIGINT, signal.SIGHUP


@metrics.shared_between_processes()
def serve(
    config: Config,
    host: str,
    port: int,
    *,
    with_worker: bool = True,
    show_demo: Callable[[Config, str], None] | None = None,
) -> int:
    """Serve until SIGTERM or SIGINT, and return the exit status."""
    listener = _bind(host, port)
    address, port = listener.getsockname()[:2]
    config = replace(config, open_to_local_callers=is_loopback(address))
    with closing(Database(config.database_url)) as db:
        migrate(db)
        if not config.open_to_local_callers:
            _create_first_key(db)
    prepare_kernels()
    url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"

    stopping = threading.Event()
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: stopping.set())
    listener.listen()
    web = _fork(_Gunicorn(create_app(config), config, listener.fileno()).run)
    listener.close()
    trainer = _fork(work, config) if with_worker else None
    print(f"Serving on {url}, with the registry in {db}", flush=True)
    demonstration = _fork(show_demo, config, url) if show_demo else None

    while not stopping.wait(RESTART_SECONDS) and web in (alive := multiprocessing.active_children()):
        if trainer and trainer not in alive:
            log("worker_restart", exit_code=trainer.exitcode)
            trainer = _fork(work, config)
    _stop([child for child in (web, trainer, demonstration) if child])
    return 0 if stopping.is_set() else 1


def prepare_kernels() -> None:
    if not cart_engine.kernels_are_cached():
        print("Compiling the kernels. This happens once, and takes up to a minute.", flush=True)
    load_kernels()


class _Gunicorn(BaseApplication):
    def __init__(self, app: Flask, config: Config, listener: int) -> None:
        self._app = app
        self._settings = {
            "bind": f"fd://{listener}",
            "worker_class": Threads,
            "workers": config.web_workers,
            "threads": config.web_threads,
            "keepalive": 75,  # longer than a proxy's, so that it never reuses a connection as we close it
            "timeout": 120,
            "graceful_timeout": GRACE_SECONDS,
            "loglevel": "warning",
            "control_socket_disable": True,
            "on_starting": lambda _: capture_library_logs(),
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._settings.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return self._app


def _bind(host: str, port: int) -> socket.socket:
    """Take the port first, so that a busy one is reported before the slow steps."""
    try:
        family, kind, _, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))  # IPv4 first
        listener = socket.socket(family, kind)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)  # frees the thread of a client that vanished
        listener.bind(address)
    except OSError as error:
        raise SetupError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from None
    return listener


def _create_first_key(db: Database) -> None:
    with suppress(Conflict):
        key = access.create_key(db, "admin", "admin", "cli:serve", only_if_first=True)
        print(f"Beyond loopback, every call needs a key. This admin key is shown once:\n{key.key}", flush=True)


def _fork(run: Callable[..., Any], *arguments: Any) -> BaseProcess:
    """Start a child that inherits the imports and the kernels, and ends if this process is killed."""
    parent = os.getpid()

    def follow_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os.kill(os.getpid(), signal.SIGTERM)

    def main() -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        threading.Thread(target=follow_parent, daemon=True).start()
        run(*arguments)

    gc.freeze()  # else a full collection would walk every imported object, and stall requests for a tenth of a second
    sys.stdout.flush()
    child = multiprocessing.get_context("fork").Process(target=main)
    child.start()
    return child


def _stop(children: list[BaseProcess]) -> None:
    for child in children:
        child.terminate()
    for child in children:
        child.join(GRACE_SECONDS + 5)
        child.kill()
