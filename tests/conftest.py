"""The fixtures that tests of the service share. Each test has a registry of its own."""

from contextlib import ExitStack, closing

import pytest

from tests.harness import InProcess, Server


@pytest.fixture
def database_url(tmp_path):
    """An empty database. Everything else follows from this one fixture."""
    return f"sqlite:///{tmp_path / 'registry.db'}"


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
def start_server(database_url, tmp_path):
    """`start_server(*options, **variables)`: a real `cart serve`, ready, and stopped when the test ends."""
    with ExitStack() as stack:

        def start(*options, **variables):
            return stack.enter_context(closing(Server(database_url, tmp_path, *options, **variables)))

        yield start
