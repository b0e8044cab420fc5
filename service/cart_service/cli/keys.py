"""`cart keys`: works on the database itself, so it needs no key."""

import getpass
import os
from datetime import UTC, datetime
from typing import Any

import click
import orjson

from cart_engine.errors import InputError
from cart_service.cli.operating import database_option, open_database
from cart_service.cli.session import json_option

_KEY_ROLES = ("predict", "read", "train", "admin")
_OPTIONS: dict[str | None, str] = {"models": "--model", "expires_at": "--expires-at"}


def _time(text: str) -> datetime:
    given = datetime.fromisoformat(text)
    return given if given.tzinfo else given.replace(tzinfo=UTC)


@click.group()
def keys() -> None:
    """Make, list and revoke API keys."""


@keys.command()
@click.argument("name")
@click.option("--role", type=click.Choice(_KEY_ROLES), required=True, help="Each may do all that those before it may.")
@click.option("--model", "models", multiple=True, metavar="NAME", help="Only this model, or those like 'credit-*'.")
@click.option("--expires-at", type=_time, metavar="TIME", help="When it stops working. ISO 8601; UTC unless it says.")
@database_option
def create(name: str, role: Any, models: tuple[str, ...], expires_at: datetime | None, database: str) -> None:
    """Make a key, and print it alone on standard output. It is not shown again."""
    from cart_service.governance import access

    db = open_database(database)
    try:
        click.echo(access.create_key(db, name, role, _actor(), list(models) or None, expires_at).key)
    except InputError as error:
        raise click.BadParameter(str(error), param_hint=_OPTIONS.get(error.setting, "NAME")) from None
    # The default database is relative to the folder, so a key could go into another registry than the server's.
    click.echo(f"Every call to the registry in {db} now needs a key.", err=True)


@keys.command("list")
@json_option
@database_option
def list_keys(as_json: bool, database: str) -> None:
    """List the keys, without their secrets."""
    from cart_service.registry.keys import listing

    page = listing(open_database(database), limit=2**31 - 1)
    if as_json:
        click.echo(orjson.dumps({"total": page.total, "keys": page.items}))
        return
    width = max((len(key.name) for key in page.items), default=0)
    for key in page.items:
        facts = [f"made {key.created_at[:10]} by {key.created_by}"]
        facts += [f"only for {' '.join(key.models)}"] if key.models else []
        facts += [f"{'expired' if key.has_expired else 'expires'} {key.expires_at[:10]}"] if key.expires_at else []
        facts += [f"revoked {key.revoked_at[:10]}"] if key.revoked_at else []
        click.echo(f"{key.name:<{width}}  {key.role:<7}  {', '.join(facts)}")


@keys.command()
@click.argument("name")
@database_option
def revoke(name: str, database: str) -> None:
    """Revoke a key. When this returns, no server accepts it."""
    from cart_service.governance import access

    access.revoke_key(open_database(database), name, _actor())
    click.echo(f"Revoked {name}.")


def _actor() -> str:
    """Name the system user. No key's name has a colon, so the two cannot be confused."""
    from cart_service.registry.keys import COMMAND_PREFIX

    try:
        return f"{COMMAND_PREFIX}{getpass.getuser()}"
    except (KeyError, OSError):  # a container may run as a user that has no name
        return f"{COMMAND_PREFIX}{os.getuid()}"
