"""A real browser. Any error in its console fails the test, unless it only reports an answer's status."""

import threading

import pytest
from playwright.sync_api import expect, sync_playwright
from werkzeug.serving import make_server

from cart_service.governance.access import create_key
from tests.harness import CHROMIUM, PATIENCE
from tests.pages.browsing import sign_in

FLAGS = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
REFUSED = "the server responded with a status of 4"


@pytest.fixture(scope="module")  # Playwright runs an event loop, which other modules' tests must not find running
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS.split())


@pytest.fixture
def page(browser):
    errors = []
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE * 1000)
        context.on("console", lambda message: message.type == "error" and errors.append(message.text))
        context.on("weberror", lambda error: errors.append(str(error.error)))
        yield context.new_page()
    assert [error for error in errors if REFUSED not in error] == []


@pytest.fixture
def site(service):
    """The address of the in-process service on a loopback port, which is up much sooner than a `cart serve`."""
    server = make_server("127.0.0.1", 0, service.app, threaded=True)
    thread = threading.Thread(target=server.serve_forever, args=[0.01])
    thread.start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()
    thread.join()


@pytest.fixture
def admin(api, db):
    """The secret of the first key, which `api` then uses."""
    secret = create_key(db, "ana", "admin", "test").key  # this waits until local callers are no longer served
    api.headers["Authorization"] = f"Bearer {secret}"
    return secret


@pytest.fixture
def signed_in(page, site, admin):
    sign_in(page, site, admin)
