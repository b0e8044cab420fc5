"""The fixtures that tests of the service share. Each test has a registry of its own."""

import gc
import os
from contextlib import ExitStack, closing

import pytest

from cart_service.registry.database import Database
from cart_service.registry.migration import migrate
from tests import databases
from tests.harness import InProcess, Process, Server

ON_BOTH_DATABASES = ("api", "registry", "operations")


def pytest_generate_tests(metafunc):
    if "database_kind" in metafunc.fixturenames:
        only = metafunc.definition.get_closest_marker("database")
        both = metafunc.definition.path.parent.name in ON_BOTH_DATABASES and os.environ.get(databases.POSTGRES_VARIABLE)
        metafunc.parametrize("database_kind", only.args if only else ["sqlite", "postgres"] if both else ["sqlite"])


def pytest_sessionstart():
    gc.set_threshold(20_000)  # at the usual 700, searching all that is imported for cycles takes a tenth of the time


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session")
def template_of(tmp_path_factory):
    """A migrated database of each kind, made once: copying one is much quicker than migrating."""
    templates = {}
    with ExitStack() as stack:

        def template(kind):
            if kind not in templates:
                templates[kind] = stack.enter_context(databases.new(kind, tmp_path_factory.mktemp(kind)))
                with closing(Database(templates[kind])) as db:
                    migrate(db)
            return templates[kind]

        yield template


@pytest.fixture
def empty_database_url(database_kind, tmp_path_factory):
    with databases.new(database_kind, tmp_path_factory.mktemp("empty")) as url:
        yield url


@pytest.fixture
def database_url(database_kind, template_of, tmp_path):
    """A migrated database with nothing in it. Everything else follows from this one fixture."""
    with databases.new(database_kind, tmp_path, like=template_of(database_kind)) as url:
        yield url


@pytest.fixture
def start_service(database_url):
    """`start_service(worker=True, **settings)`: the app in this process, with any field of Config or Limits."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(closing(InProcess(database_url, **settings)))


@pytest.fixture
def service(start_service):
    return start_service()


@pytest.fixture
def api(service):
    return service.api


@pytest.fixture
def db(service):
    return service.runtime.db


@pytest.fixture
def no_leases(monkeypatch):
    """Spare a test of many moves the wait after each, by reading every alias and key anew."""
    monkeypatch.setattr("cart_service.runtime.leases.LEASE_SECONDS", 0)


@pytest.fixture
def start_server(database_url, tmp_path):
    """`start_server(*options, **variables)`: a real `cart serve`, ready, and stopped when the test ends."""
    with ExitStack() as stack:

        def start(*options, **variables):
            return stack.enter_context(closing(Server(database_url, tmp_path, *options, **variables)))

        yield start


@pytest.fixture
def start_worker(database_url, tmp_path):
    """`start_worker(**variables)`: a real `cart worker`, not yet ready, and stopped when the test ends."""
    with ExitStack() as stack:
        command = "worker", "--database", database_url
        yield lambda **variables: stack.enter_context(closing(Process(tmp_path, *command, **variables)))
