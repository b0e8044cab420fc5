"""Throwaway databases: a SQLite file, a database in the PostgreSQL that the environment names, or a whole server."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa

POSTGRES_VARIABLE = "CART_TEST_POSTGRES_URL"
_PORTS = count(10_000 + os.getpid() % 100 * 200)  # each process of a run has its own stretch


@contextmanager
def new(kind, folder, like=None):
    """Give the URL of an empty database, or of a copy of the one at `like`."""
    if kind == "sqlite":
        if like:
            for suffix in ("", "-decisions"):
                shutil.copy(f"{sa.make_url(like).database}{suffix}", folder / f"registry.db{suffix}")
        yield f"sqlite:///{folder / 'registry.db'}"
        return
    if not os.environ.get(POSTGRES_VARIABLE):
        pytest.skip(f"{POSTGRES_VARIABLE} names no PostgreSQL")
    server, name = sa.make_url(os.environ[POSTGRES_VARIABLE]).set(drivername="postgresql"), f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server.render_as_string(hide_password=False), autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE {sa.make_url(like).database if like else 'template0'}")
        try:
            yield server.set(database=name).render_as_string(hide_password=False)
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def postgres_programs():
    """The folder of PostgreSQL's programs, which Debian keeps off the path; None if there is none."""
    found = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
    return found and Path(found).resolve().parent


def free_port():
    """Pick from below the ports that the system hands out, so that none is taken while its server restarts."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", next(_PORTS))) as probe:
            return probe.getsockname()[1]


class OwnPostgres:
    """A server to crash. PostgreSQL refuses to run as root, so then it runs as `postgres`."""

    def __init__(self):
        self._user = "postgres" if os.getuid() == 0 else None
        self.folder, self._port = Path(tempfile.mkdtemp(prefix="cart-postgres-")), free_port()
        if self._user:
            shutil.chown(self.folder, self._user)
        self.url = f"postgresql://postgres@127.0.0.1:{self._port}/postgres"
        self._run("initdb", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-sync")
        self.start()

    def start(self):
        options = f"-p {self._port} -k {self.folder} -c listen_addresses=127.0.0.1"
        self._run("pg_ctl", "start", "--log=log", "-o", options)

    def crash(self):
        """End every process at once, with no checkpoint: the next start has to recover from the log."""
        self._run("pg_ctl", "stop", "--mode=immediate")

    def close(self):
        self._run("pg_ctl", "stop", "--mode=immediate", check=False)
        shutil.rmtree(self.folder)

    def _run(self, program, *arguments, check=True):
        command = [postgres_programs() / program, *arguments, "-D", "data"]
        subprocess.run(command, cwd=self.folder, user=self._user, check=check, stdout=subprocess.DEVNULL, timeout=120)
