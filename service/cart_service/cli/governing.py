"""The commands that move aliases, approve such moves, and check the audit log."""

import json
import sys
from typing import Any

import click

from cart_service.cli import options
from cart_service.cli.options import VersionName
from cart_service.cli.session import Exit, Session, server_command
from cart_service.cli.views import proposals as proposal_views
from cart_service.cli.views import registry
from cart_service.cli.views.text import Json, Lines
from cart_service.contract.settings import PRODUCTION

_alias = click.option("--alias", default=PRODUCTION, show_default=True, metavar="NAME", help="The alias.")
_move = options.all_of(
    _alias,
    click.option("--expected-revision", type=int, metavar="N", help="Move only if the alias is at this revision."),
    click.option(
        "--allow-incompatible", is_flag=True, default=None, help="Move even to another target or other classes."
    ),
)
_verdict = options.all_of(options.model_argument, click.argument("id", type=int), options.reason)


@server_command
@options.definite_version
@options.reason
@_move
@options.subtree_choice
def promote(session: Session, which: VersionName, **fields: Any) -> None:
    """Point an alias at a subtree of a version.

    This ends any challenge. If the model's policy asks for approvals, it makes a proposal and moves nothing.
    """
    answer = session.client.promote(which.model, which.definite, **fields)
    session.show(answer, proposal_views.unless_proposed(answer, _with_notes(session, answer)))


@server_command
@options.version_argument
@click.option("--share", type=float, metavar="X", help="The challenger's share of the requests, from 0 to 1.")
@click.option("--end", is_flag=True, help="Take the challenger away.")
@options.reason
@_move
@options.subtree_choice
def challenge(session: Session, which: VersionName, end: bool, **fields: Any) -> None:
    """Let a second subtree answer a share of an alias's requests."""
    if end == (fields["share"] is not None):
        raise click.UsageError("Give either --share or --end.")
    _show_move(session, session.client.challenge(which.model, None if end else which.definite, **fields))


@server_command
@options.model_argument
@options.optional_reason
@_move
@click.option("--dry-run", is_flag=True, help="Show where it would go, and move nothing.")
def rollback(session: Session, model: str, dry_run: bool, **fields: Any) -> None:
    """Undo an alias's last move."""
    if dry_run:
        session.show(back := session.client.rollback_target(model, fields["alias"]), registry.rollback_target(back))
    elif fields["reason"] is None:
        raise click.UsageError("Missing option '--reason'.")
    else:
        _show_move(session, session.client.rollback(model, **fields))


@server_command
@options.model_argument
@click.option("--remove", metavar="ALIAS", help="Remove this alias. A rollback brings it back.")
@options.optional_reason
@options.paging
def aliases(session: Session, model: str, remove: str | None, reason: str | None, **paging: int) -> None:
    """List a model's aliases, or remove one."""
    if (remove is None) != (reason is None):
        raise click.UsageError("--remove and --reason go together.")
    if remove is not None and reason is not None:
        session.show(move := session.client.remove_alias(model, remove, reason=reason), registry.move(move))
    else:
        session.show(page := session.client.aliases(model, **paging), registry.moves(page, "aliases"))


@server_command
@options.model_argument
@_alias
@click.option("--at", metavar="TIME", help="Show only the move in force then. ISO 8601; UTC unless it says.")
@options.paging
def history(session: Session, model: str, alias: str, at: str | None, **paging: int) -> None:
    """List an alias's moves, or show where it pointed at a time."""
    if at:
        session.show(move := session.client.alias(model, alias, at=at), registry.move(move))
    else:
        session.show(page := session.client.history(model, alias, **paging), registry.moves(page, "history"))


@server_command
@options.model_argument
@click.argument("id", type=int, required=False)
@click.option("--status", metavar="pending|approved|rejected|lapsed", help="Only these.")
@options.paging
def proposals(session: Session, model: str, id: int | None, **query: Any) -> None:
    """List a model's proposals, or show one with what it rests on."""
    if id is None:
        session.show(page := session.client.proposals(model, **query), proposal_views.listing(page))
    else:
        session.show(found := session.client.proposal(model, id), proposal_views.with_evidence(found))


@server_command
@_verdict
def approve(session: Session, model: str, id: int, reason: str) -> None:
    """Approve another person's proposal, which makes its change."""
    session.show(found := session.client.approve(model, id, reason=reason), proposal_views.proposal(found))


@server_command
@_verdict
def reject(session: Session, model: str, id: int, reason: str) -> None:
    """Reject a proposal, or withdraw your own."""
    session.show(found := session.client.reject(model, id, reason=reason), proposal_views.proposal(found))


@server_command
@click.argument("model", required=False)
@click.option("--actor", metavar="NAME", help="Only this key's events.")
@click.option("--action", metavar="NAME", help="Only these, such as alias.moved.")
@click.option("--since", metavar="TIME", help="Only at or after this time. ISO 8601; UTC unless it says.")
@click.option("--until", metavar="TIME", help="Only at or before this time.")
@click.option("--after", type=click.IntRange(0), metavar="ID", help="Only the events after this one, oldest first.")
@click.option("--follow", is_flag=True, help="Print each event as it comes, from --after or else from now on.")
@click.option("--verify", is_flag=True, help="Check the whole registry against the log.")
@click.option("--head", metavar="HASH", help="Verify, and check that the log still passes through this head.")
@options.paging
def audit(session: Session, follow: bool, verify: bool, head: str | None, **query: Any) -> None:
    """List the audit log, follow it, or verify it."""
    if follow:
        _follow(session, **query)
    if not verify and head is None:
        session.show(page := session.client.audit(**query), registry.events(page))
        return
    found = session.client.verify(head=head)
    session.show(found, registry.verification(found))
    if not found["intact"]:
        sys.exit(Exit.CHECK_FAILED)


def _show_move(session: Session, answer: Json) -> None:
    session.show(answer, proposal_views.unless_proposed(answer, registry.move(answer)))


def _follow(session: Session, after: int | None, limit: int, offset: int | None, **filters: Any) -> None:
    if after is None:
        after = max((event["id"] for event in session.client.audit(limit=1)["events"]), default=0)
    for event in session.client.follow(after, **filters):
        click.echo(json.dumps(event) if session.as_json else registry.event_line(event))


def _with_notes(session: Session, move: Json) -> Lines:
    yield from registry.move(move)
    yield from registry.notes(session.client.version(move["model"], move["version"]))
