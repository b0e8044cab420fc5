"""The real command on a real terminal, against a real server that has no worker."""

import os
import pty
import select
import signal
import subprocess
from contextlib import contextmanager

import pytest

from cart_service.client import Client, Unavailable
from tests.cli.samples import as_csv, loans
from tests.harness import PATIENCE, cart_command, cart_environment


@contextmanager
def on_a_terminal(*arguments, **variables):
    """Yield the process, and a function that reads the screen until it shows some text."""
    screen, device = pty.openpty()
    environment = cart_environment(TERM="xterm", **variables)
    process = subprocess.Popen(
        cart_command(*arguments),
        env=environment,
        stdout=device,
        stderr=device,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background test run ignores it
    )
    shown = bytearray()

    def read_until(words):
        while words.encode() not in shown:
            assert select.select([screen], [], [], PATIENCE)[0], shown
            shown.extend(os.read(screen, 4096))
        return shown.decode(errors="replace")

    try:
        yield process, read_until
    finally:
        process.kill()
        process.wait()
        os.close(screen)
        os.close(device)


def test_ctrl_c_cancels_a_training_and_a_stopped_server_is_named(start_server, tmp_path):
    server = start_server("--no-worker", "--web-workers", "1")
    (path := tmp_path / "loans.csv").write_text(as_csv(loans(50)))
    with on_a_terminal("train", "m", str(path), "--target", "status", CART_URL=server.url) as (process, read_until):
        read_until("Waiting for a worker")
        process.send_signal(signal.SIGINT)
        screen = read_until("Cancelled job")
        assert process.wait(PATIENCE) == 130
    assert screen.rindex("\x1b[?25h") > screen.rindex("\x1b[?25l")  # the cursor is back
    assert [job["status"] for job in server.api.read("/jobs")["jobs"]] == ["cancelled"]

    with Client(server.url, retries=0) as client:
        server.stop()
        with pytest.raises(Unavailable, match="Is the server running"):
            client.models()
