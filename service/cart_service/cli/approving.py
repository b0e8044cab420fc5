"""The commands of a second person: proposals, approve and reject."""

from typing import Any

import click

from cart_service.cli import options
from cart_service.cli.session import Session, server_command
from cart_service.cli.views import proposals as views

_verdict = options.all_of(
    options.model_argument,
    click.argument("id", type=int),
    click.option("--reason", required=True, help="Why; kept in the audit log."),
)


@server_command
@options.model_argument
@click.argument("id", type=int, required=False)
@click.option("--status", metavar="pending|approved|rejected|lapsed", help="Only these.")
@options.paging
def proposals(session: Session, model: str, id: int | None, **query: Any) -> None:
    """List a model's proposals, or show one with what it rests on."""
    if id is None:
        session.show(page := session.client.proposals(model, **query), views.listing(page))
    else:
        session.show(found := session.client.proposal(model, id), views.with_evidence(found))


@server_command
@_verdict
def approve(session: Session, model: str, id: int, reason: str) -> None:
    """Approve another person's proposal, which makes its change."""
    session.show(found := session.client.approve(model, id, reason=reason), views.proposal(found))


@server_command
@_verdict
def reject(session: Session, model: str, id: int, reason: str) -> None:
    """Reject a proposal, or withdraw your own."""
    session.show(found := session.client.reject(model, id, reason=reason), views.proposal(found))
