"""What every command that calls a server has: a client, progress bars, a way to print, and an exit status."""

import json
import signal
import sys
import time
from collections.abc import Callable, Iterable
from enum import IntEnum
from functools import wraps
from typing import TYPE_CHECKING, Any, NoReturn

import click

from cart_service.cli.options import env_option
from cart_service.cli.views.text import Json, harmless, with_flags
from cart_service.contract.settings import DEFAULT_URL
from cart_service.contract.wording import warning_text

if TYPE_CHECKING:
    from rich.progress import Progress


class Exit(IntEnum):
    FAILED = 1
    USAGE = 2
    INVALID_INPUT = 3
    NOT_FOUND = 4
    NOT_ALLOWED = 5
    CONFLICT = 6
    UNAVAILABLE = 7
    CHECK_FAILED = 8
    INTERRUPTED = 128 + signal.SIGINT


_EXITS = {
    "InvalidInput": Exit.INVALID_INPUT,
    "NotFound": Exit.NOT_FOUND,
    "NotAllowed": Exit.NOT_ALLOWED,
    "Conflict": Exit.CONFLICT,
    "Unavailable": Exit.UNAVAILABLE,
}
_QUIET_SECONDS = 0.3  # a bar that only flashes is noise
_STAGES = {"uploading": "Uploading", "queued": "Waiting for a worker", "running": "Training", "scoring": "Scoring"}
_url_option = env_option(
    "--url", envvar="CART_URL", default=DEFAULT_URL, metavar="URL", help="The server. Its key goes in CART_API_KEY."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


class Session:
    def __init__(self, url: str, as_json: bool) -> None:
        from cart_service.client import Client

        self.as_json = as_json
        self.client = Client(url, progress=self._advance if sys.stderr.isatty() else None)
        self._bars: Progress | None = None
        self._stage, self._started = "", time.monotonic()

    def show(self, answer: Json, lines: Iterable[str]) -> None:
        """Print the answer as JSON, or its lines. The lines are lazy, so with --json they cost nothing."""
        self.clear_progress()
        if self.as_json:
            click.echo(json.dumps(answer, indent=2 if sys.stdout.isatty() else None))  # in ASCII, so it is harmless
        else:
            click.echo("\n".join(lines))
            self.warn(answer)

    def warn(self, answer: Json) -> None:
        for warning in answer.get("warnings", ()):
            self.say(f"Warning: {warning_text(warning)}")

    def say(self, message: str) -> None:
        """Tell the user something that is no part of the answer."""
        self.clear_progress()
        click.echo(harmless(message), err=True)

    def clear_progress(self) -> None:
        if self._bars:
            self._bars.stop()
        self._bars, self._stage = None, ""

    def _advance(self, stage: str, done: float) -> None:
        if stage != self._stage and time.monotonic() - self._started > _QUIET_SECONDS:
            self.clear_progress()
            self._bars, self._stage = _bar(_STAGES[stage]), stage
            self._bars.start()  # only now, so that Ctrl-C at any point gives the cursor back
        if self._bars and done:
            self._bars.update(self._bars.task_ids[0], total=1, completed=done)


def server_command(command: Callable[..., None]) -> click.Command:
    """Make a command that has `--url` and `--json`, and gets a Session as its first argument."""

    @wraps(command)
    def run(url: str, as_json: bool, **options: Any) -> None:
        from cart_service import client

        # Unwinding, rather than dying on the spot, removes a half-written file.
        before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        try:
            session = Session(url, as_json)
            with session.client:
                try:
                    command(session, **options)
                finally:
                    session.clear_progress()
        except client.ClientError as error:
            if as_json:
                click.echo(json.dumps({"detail": error.detail} | error.problem))
            _fail(_advice(error), _EXITS.get(type(error).__name__, Exit.FAILED))
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            _fail(f"{error.filename or 'A file'}: {error.strerror or error}.", Exit.FAILED)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            sys.exit(Exit.INTERRUPTED)
        finally:
            signal.signal(signal.SIGTERM, before)

    return json_option(_url_option(click.command()(run)))


def _advice(error: Any) -> str:
    """Say the server's message in the command line's terms."""
    message = with_flags(error.detail)
    if error.status == 401:
        return f"{message} This command sends the key in CART_API_KEY."
    return f"{message} (request_id {error.request_id})" if error.status == 500 and error.request_id else message


def _fail(message: str, status: Exit) -> NoReturn:
    click.echo(f"Error: {harmless(message)}", err=True)
    sys.exit(status)


def _bar(title: str) -> "Progress":
    from rich import progress
    from rich.console import Console

    columns = title, progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn()
    bars = progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bars.add_task(title, total=None)
    return bars
