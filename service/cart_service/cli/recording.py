"""The commands about what is recorded: policy, decisions and outcomes."""

import sys
from typing import Any

import click

from cart_engine.wording import counted
from cart_service.cli import options
from cart_service.cli.session import Session, server_command
from cart_service.cli.setting_options import A_LIST
from cart_service.cli.views import decisions as views
from cart_service.cli.views import proposals
from cart_service.contract.settings import without_nulls

_CLEARED: dict[str, Any] = {"id": None, "keep_columns": [], "keep_days": None}
_LISTED = 50


@server_command
@options.model_argument
@click.option("--record/--no-record", default=None, help="Record every answer.")
@click.option("--id", metavar="COLUMN", help="The column that says whom a row is about.")
@click.option("--keep-columns", **A_LIST, help="Columns to record besides the features.")
@click.option("--keep-days", type=int, metavar="N", help="Erase decisions once they are this old.")
@click.option("--approvals/--no-approvals", default=None, help="A move of an alias needs a second person.")
@click.option("--reset", multiple=True, type=click.Choice(["id", "keep-columns", "keep-days"]), help="Clear this.")
@click.option("--reason", help="Why; kept in the audit log. A change needs it.")
def policy(session: Session, model: str, reset: tuple[str, ...], reason: str | None, **given: Any) -> None:
    """Show or change what is recorded, and whether moves need approval."""
    terms = {name: value for name, value in _CLEARED.items() if name.replace("_", "-") in reset} | without_nulls(given)
    if bool(terms) != (reason is not None):
        raise click.UsageError("Give both what to change and --reason, or neither.")
    client = session.client
    answer = client.policy(model) if reason is None else client.set_policy(model, reason=reason, **terms)
    session.show(answer, proposals.unless_proposed(answer, views.policy(answer)))


@server_command
@options.model_argument
@click.option("--id", help="Only those with this value of the policy's id column.")
@click.option("--request-id", metavar="ID", help="Only those of this request.")
@options.window
@click.option("--kind", metavar="prediction|explanation", help="`explanation` lists the answers of explain instead.")
@click.option("--explain", is_flag=True, default=None, help="Also say why.")
@click.option("-o", "--output", type=click.Path(dir_okay=False), help="Write all to .csv, .jsonl, .parquet or .arrow.")
@click.option("--limit", type=int, metavar="N", help=f"How many to list.  [default: {_LISTED}]")
@click.option("--offset", type=int, metavar="N", help="How many to skip.")
@click.option("--erase", is_flag=True, help="Erase those with --id, or up to --until, for good.")
@click.option("--reason", help="Why they are erased; kept in the audit log.")
def decisions(session: Session, model: str, output: str | None, erase: bool, reason: str | None, **query: Any) -> None:
    """Look up recorded decisions, or erase them."""
    client, query = session.client, without_nulls(query)
    if erase or reason is not None:
        if not (erase and reason and query) or output or query.keys() - {"id", "until"}:
            raise click.UsageError("--erase takes --id or --until, and --reason, and nothing else.")
        session.show(erased := client.erase_decisions(model, reason=reason, **query), views.erasure(erased))
    elif output == "-":
        client.decisions_file(model, sys.stdout.buffer, **query)
    elif output:
        summary = client.decisions_file(model, output, **query)
        session.show(summary, [f"Wrote {counted(summary['rows'], 'decision')}."])
    else:
        page = client.decisions(model, **{"limit": _LISTED} | query)
        session.show(page, views.explained(page) if "explain" in query else views.listing(page))


@server_command
@options.model_argument
@click.argument("file", type=options.TABLE, required=False)
@options.reading
@options.paging
def outcomes(session: Session, model: str, file: str | None, limit: int, offset: int | None, **reading: Any) -> None:
    """Say what came of decisions, or list what was posted.

    FILE is a table with the policy's id column and the target.
    """
    if file is None:
        page = session.client.outcomes(model, limit=limit, offset=offset)
        session.show(page, views.postings(page))
    else:
        posted = session.client.post_outcomes(model, options.table_from(file), **reading)
        session.show(posted, views.posted(posted))
