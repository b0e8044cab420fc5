"""The client and the commands, wired to a service in this process."""

import shlex
from functools import partial

import httpx
import pytest
from click.testing import CliRunner

from cart_service import client as client_package
from cart_service.cli import main
from cart_service.client import Client


@pytest.fixture(autouse=True)
def no_settings_from_the_shell(monkeypatch):
    monkeypatch.delenv("CART_URL", raising=False)
    monkeypatch.delenv("CART_API_KEY", raising=False)


@pytest.fixture
def connect():
    """`connect(service, key=None, before=None)`: a client. `before(request)` sees each request, and may answer it."""

    def connect(service, key=None, before=lambda request: None, **options):
        app = httpx.WSGITransport(service.app)
        transport = httpx.MockTransport(lambda request: before(request) or app.handle_request(request))
        return Client("127.0.0.1", key, transport=transport, **options)

    return connect


@pytest.fixture
def client(service, connect):
    return connect(service)


@pytest.fixture
def cart(service, monkeypatch, tmp_path):
    """`cart("steps m", status=0)` runs a command in `tmp_path`, and returns click's result."""
    monkeypatch.setattr(client_package, "Client", partial(Client, transport=httpx.WSGITransport(service.app)))
    monkeypatch.chdir(tmp_path)

    def run(line, status=0, **options):
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False, **options)
        assert result.exit_code == status, result.output
        return result

    return run
