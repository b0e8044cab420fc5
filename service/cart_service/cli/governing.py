"""The commands that move aliases, and keep and check the record: promote, rollback, audit and their kin."""

import json
import sys
from typing import Any

import click

from cart_engine.wording import counted
from cart_service.cli import options
from cart_service.cli.options import Named
from cart_service.cli.session import Exit, Session, server_command
from cart_service.cli.views import proposals, registry, text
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


@server_command
@options.definite_version
@click.option("--reason", required=True, help=options.WHY)
@_move
@options.decision
def promote(session: Session, which: Named, **fields: Any) -> None:
    """Point an alias at a subtree of a version.

    This ends any challenge. If the model's policy asks for approvals, it makes a proposal and moves nothing.
    """
    answer = session.client.promote(which.model, which.definite, **fields)
    session.show(answer, proposals.proposed(answer) if "proposal" in answer else _with_notes(session, answer))


@server_command
@options.version_argument
@click.option("--share", type=float, metavar="X", help="The challenger's share of the requests, from 0 to 1.")
@click.option("--end", is_flag=True, help="Take the challenger away.")
@click.option("--reason", required=True, help=options.WHY)
@_move
@options.decision
def challenge(session: Session, which: Named, end: bool, **fields: Any) -> None:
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
@options.definite_version
@options.optional_reason
def archive(session: Session, which: Named, reason: str | None) -> None:
    """Retire a version for good. It keeps its record."""
    version = session.client.archive(which.model, which.definite, reason=reason)
    session.show(version, [f"Archived {text.word(version['model'])}@{version['version']}."])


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


@server_command
@click.option("--add", type=options.TABLE, help="Store this file, and print its id alone.")
@click.option("--download", metavar="ID", help="Write this dataset to --output, as it was stored.")
@click.option("-o", "--output", type=click.Path(dir_okay=False), help="The file that --download writes.")
@click.option("--erase", metavar="ID", help="Delete this dataset's rows for good. Its hash stays.")
@options.optional_reason
@options.paging
def datasets(
    session: Session,
    add: str | None,
    download: str | None,
    output: str | None,
    erase: str | None,
    reason: str | None,
    **paging: int,
) -> None:
    """List the stored tables, or add, download or erase one."""
    client = session.client
    if [add, download, erase].count(None) < 2:
        raise click.UsageError("Give only one of --add, --download and --erase.")
    if (download is None) != (output is None):
        raise click.UsageError("--download and --output go together.")
    if add is not None:
        session.show(dataset := client.store_dataset(options.table_from(add)), [dataset["id"]])
    elif download is not None:
        size = len(client.download_dataset(download, output=output))
        session.show({"output": output, "bytes": size}, [text.harmless(f"Wrote {output}: {counted(size, 'byte')}.")])
    elif erase is not None:
        session.show(dataset := client.erase_dataset(erase, reason=reason), [f"Erased {dataset['id']}."])
    else:
        session.show(page := client.datasets(**paging), registry.datasets(page))


def _show_move(session: Session, answer: Json) -> None:
    session.show(answer, proposals.proposed(answer) if "proposal" in answer else registry.move(answer))


def _follow(session: Session, after: int | None, limit: int, offset: int | None, **filters: Any) -> None:
    if after is None:
        after = max((event["id"] for event in session.client.audit(limit=1)["events"]), default=0)
    for event in session.client.follow(after, **filters):
        click.echo(json.dumps(event) if session.as_json else registry.event_line(event))


def _with_notes(session: Session, move: Json) -> Lines:
    yield from registry.move(move)
    yield from registry.notes(session.client.version(move["model"], move["version"]))
