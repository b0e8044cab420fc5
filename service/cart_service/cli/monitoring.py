"""The commands that watch a model after promotion: drift and monitor."""

from typing import Any

import click

from cart_service.cli import options
from cart_service.cli.options import Named
from cart_service.cli.session import Exit, Session, server_command
from cart_service.cli.views import monitoring as views

_check = click.option("--check", is_flag=True, help=f"Exit with status {Exit.CHECK_FAILED:d} if the rows have drifted.")


@server_command
@options.version_argument
@click.argument("file", type=options.TABLE, required=False)
@options.dataset
@click.option("--all", "everything", is_flag=True, help="Show every feature, and the bins of each.")
@_check
@options.selection
@options.reading
def drift(session: Session, which: Named, file: str | None, everything: bool, check: bool, **query: Any) -> None:
    """Compare rows with the training rows, by feature, leaf and prediction."""
    if not file and not query["dataset"]:
        raise click.UsageError("Give a FILE of rows, or --dataset.")
    answer = session.client.drift(which.model, options.table_from(file), which.or_production, **query)
    session.show(answer, views.drift(answer, everything))
    if check and answer["status"] == "drifted":
        raise SystemExit(Exit.CHECK_FAILED)
