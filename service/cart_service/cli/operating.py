"""The commands that run the service: serve, worker, migrate, backup and copy."""

import gc
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cart_engine.wording import counted
from cart_service.cli.options import env_option
from cart_service.cli.session import Exit
from cart_service.cli.views import registry as views
from cart_service.config import DEFAULT_DATABASE_URL, Config
from cart_service.errors import SetupError
from cart_service.logs import capture_library_logs

if TYPE_CHECKING:
    from cart_service.registry.database import Database

database_option = env_option(
    "--database",
    envvar="CART_DATABASE_URL",
    default=DEFAULT_DATABASE_URL,
    metavar="URL",
    help="A SQLite file or a PostgreSQL database.",
)


class _PortOption(click.Option):
    def resolve_envvar_value(self, ctx: click.Context) -> str | None:
        """Kubernetes sets CART_PORT to an address, `tcp://…`, in every pod beside a Service named `cart`."""
        value = super().resolve_envvar_value(ctx)
        return None if value and "://" in value else value


@click.command()
@env_option("--host", envvar="CART_HOST", default="127.0.0.1")
@env_option("--port", cls=_PortOption, envvar="CART_PORT", type=click.IntRange(0, 65535), default=8000)
@database_option
@click.option("--web-workers", type=click.IntRange(1), help="Web processes.  [env var: CART_WEB_WORKERS; default: 2]")
@click.option(
    "--worker/--no-worker", default=True, envvar="CART_WORKER", show_envvar=True, help="Run trainings here too."
)
@click.option("--demo", is_flag=True, help="Train the bundled example once, and show what to try.")
def serve(host: str, port: int, database: str, web_workers: int | None, worker: bool, demo: bool) -> None:
    """Migrate the database, then run the API and a training worker."""
    config = Config.from_environment(database_url=database, web_workers=web_workers)
    _require_temporary_folder()
    with _without_collecting():
        from cart_service import server
        from cart_service.cli import demonstration

    capture_library_logs()
    sys.exit(server.serve(config, host, port, with_worker=worker, show_demo=demonstration.show if demo else None))


@click.command()
@database_option
def worker(database: str) -> None:
    """Run trainings from the database's queue, and serve no HTTP."""
    config = Config.from_environment(database_url=database)
    _require_temporary_folder()
    with _without_collecting():
        from cart_service.server import prepare_kernels
        from cart_service.worker.process import work

    open_database(database).close()
    prepare_kernels()
    work(config, lambda: click.echo(f"Worker {config.worker_id} is waiting for jobs."))


@click.command()
@database_option
def migrate(database: str) -> None:
    """Create the database, or bring it up to this release."""
    click.echo(f"{open_database(database)} is up to date.")


@click.command()
@click.argument("destination", type=click.Path(dir_okay=False, path_type=Path))
@database_option
def backup(destination: Path, database: str) -> None:
    """Copy a SQLite registry to a new file, as it is at one moment. The service may keep running."""
    from cart_service.registry.backup import back_up
    from cart_service.registry.database import Database

    with closing(Database(database)) as db:  # not migrated: this may be the copy made before an upgrade
        back_up(db, destination)
    click.echo(f"Copied {db} to {destination} ({destination.stat().st_size:,} bytes).")


@click.command()
@click.argument("source", metavar="SOURCE_URL")
@click.argument("target", metavar="TARGET_URL")
def copy(source: str, target: str) -> None:
    """Copy a whole registry into an empty SQLite or PostgreSQL, and verify it.

    Stop the service first. A copy that fails leaves the target empty.
    """
    from cart_service.registry import copying
    from cart_service.registry.database import Database

    def report(table: str, n_rows: int) -> None:
        if n_rows:
            click.echo(f"{table}: {counted(n_rows, 'row')}", err=True)

    capture_library_logs()
    with closing(Database(source)) as origin, closing(Database(target)) as destination:
        copied = copying.copy(origin, destination, report)
    click.echo(f"Copied {origin} to {destination}: {counted(copied.n_rows, 'row')}, each read back and found equal.")
    click.echo("\n".join(views.verification(vars(copied.verdict))))
    if copied.source_changed:
        click.echo("Warning: the source changed meanwhile, and the copy lacks that. Stop the service first.", err=True)
    if not copied.verdict.intact:
        sys.exit(Exit.CHECK_FAILED)


def open_database(url: str) -> "Database":
    """Open the database for as long as the command runs, migrating it first."""
    from cart_service.registry import migration
    from cart_service.registry.database import Database

    capture_library_logs()
    db = click.get_current_context().with_resource(closing(Database(url)))
    migration.migrate(db)
    return db


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Imports make many objects and little garbage, so collecting during them only slows the start."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _require_temporary_folder() -> None:
    """A read-only container may have none, and every upload and training would then fail."""
    try:
        tempfile.gettempdir()
    except FileNotFoundError:
        raise SetupError("No temporary folder can be written. Mount one at /tmp, or name one in TMPDIR.") from None
