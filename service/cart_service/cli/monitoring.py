"""The commands that watch a model after promotion: drift and monitor."""

import sys
from typing import Any

import click

from cart_service.cli import options
from cart_service.cli.options import VersionName
from cart_service.cli.session import Exit, Session, server_command
from cart_service.cli.views import monitoring as views
from cart_service.contract.settings import PRODUCTION


@server_command
@options.version_argument
@click.argument("file", type=options.TABLE, required=False)
@options.dataset
@click.option("--all", "everything", is_flag=True, help="Show every feature, and the bins of each.")
@click.option("--check", is_flag=True, help=f"Exit with status {Exit.CHECK_FAILED:d} if the rows have drifted.")
@options.selection
@options.reading
def drift(session: Session, which: VersionName, file: str | None, everything: bool, check: bool, **query: Any) -> None:
    """Compare rows with the training rows, by feature, leaf and prediction."""
    options.require_table(file, query, "of rows")
    answer = session.client.drift(which.model, options.table_from(file), which.or_production, **query)
    session.show(answer, views.drift(answer, everything))
    if check and answer["status"] == "drifted":
        sys.exit(Exit.CHECK_FAILED)


@server_command
@options.model_argument
@click.option("--alias", default=PRODUCTION, show_default=True, help="Whose decisions to judge.")
@click.option("--period", metavar="day|week|month", help="By month, unless given.")
@click.option("--since", metavar="TIME", help="Start with the period that holds this time.")
@click.option("--until", metavar="TIME", help="End with the period that holds this time.")
@click.option("--version", type=int, metavar="N", help="Only the decisions of this version.")
@click.option("--all", "everything", is_flag=True, help="Show every feature, leaf and step.")
@click.option("--check", is_flag=True, help=f"Exit with status {Exit.CHECK_FAILED:d} if a change is recommended.")
def monitor(session: Session, model: str, everything: bool, check: bool, **query: Any) -> None:
    """Say how an alias has done on its recorded decisions, and what to do next."""
    answer = session.client.monitor(model, **query)
    session.show(answer, views.monitor(answer, everything))
    if check and answer["recommendation"]["action"] in ("change_step", "retrain"):
        sys.exit(Exit.CHECK_FAILED)
