"""API keys. Only the hash of a secret is stored."""

import hashlib
import secrets
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from cart_service.errors import Conflict, NotFound
from cart_service.registry import audit
from cart_service.registry.database import Database, Reader
from cart_service.registry.queries import PAGE_SIZE, first, select_fields
from cart_service.registry.records import Key, Page, Role
from cart_service.registry.schema import api_keys
from cart_service.registry.scopes import EVERYTHING, Scope, of_actor
from cart_service.registry.values import timestamp

# The actors that have no key. No key can take either name.
LOCAL_ACTOR = "local"  # whoever calls a loopback service that has never had a key
COMMAND_PREFIX = "cli:"  # a command that works on the database itself

_KEYS = select_fields(api_keys, Key)
_ADMINS = _KEYS.where(api_keys.c.role == "admin")


def create(
    db: Database, name: str, role: Role, actor: str, *, only_if_first: bool = False, **limits: Any
) -> tuple[Key, str]:
    """Return the key and its secret, which cannot be had again. Its `limits` are `models` and `expires_at`."""
    key, secret = Key(name, role, timestamp(), actor, None, **limits), f"cart_{secrets.token_urlsafe(32)}"
    with db.change() as connection:
        if only_if_first and ever_existed(connection):
            raise Conflict("A key already exists.")
        if named(connection, name):
            raise Conflict(
                f"The name {name!r} is taken. A name stays with its key in the audit log, even once revoked."
            )
        write = api_keys.insert().values(**vars(key), secret_digest=digest_of(secret))
        facts = {limit: value for limit, value in limits.items() if value}
        audit.record(connection, actor, "key.created", None, name, write, role=role, **facts)
    return key, secret


def revoke(db: Database, name: str, actor: str) -> Key:
    with db.change() as connection:
        key = named(connection, name)
        if key is None or not of_actor(connection, actor).covers_all(key.models):
            raise NotFound(f"There is no key named {name!r}.")
        if not actor.startswith(COMMAND_PREFIX):
            _require_successor(connection, key)
        if key.revoked_at is None:
            key = replace(key, revoked_at=timestamp())
            write = api_keys.update().filter_by(name=name).values(revoked_at=key.revoked_at)
            audit.record(connection, actor, "key.revoked", None, name, write)
        return key


def _require_successor(connection: sa.Connection, key: Key) -> None:
    """Refuse to revoke the last admin key.

    No key can make a wider or longer-lived one, so an admin key for all models needs an equal to replace it.
    """
    admins = [Key(*row) for row in connection.execute(_ADMINS.where(*are_live()))]
    others = [other for other in admins if other.name != key.name]
    if key.models is None:
        others = [other for other in others if other.models is None and other.lasts_until(key.expires_at)]
    if key in admins and not others:
        which = " for all models that lasts so long" if len(admins) > 1 else ""
        raise Conflict(
            f"{key.name!r} is the only admin key{which}, and nobody could make another without it. "
            "Make another first, or run `cart keys revoke` beside the database."
        )


def are_live() -> tuple[sa.ColumnElement[bool], ...]:
    expiry = api_keys.c.expires_at
    return api_keys.c.revoked_at.is_(None), expiry.is_(None) | (expiry > timestamp())


def is_admin(connection: sa.Connection, actor: str) -> bool:
    if actor == LOCAL_ACTOR or actor.startswith(COMMAND_PREFIX):
        return True
    return connection.scalar(_ADMINS.where(api_keys.c.name == actor, *are_live())) is not None


def by_secret(db: Database, secret: str) -> Key | None:
    """Return the key that has this secret, unless it is revoked. It may have expired."""
    query = _KEYS.where(api_keys.c.secret_digest == digest_of(secret), api_keys.c.revoked_at.is_(None))
    return first(db, query, Key)


def named(db: Reader, name: str) -> Key | None:
    return first(db, _KEYS.where(api_keys.c.name == name), Key)


def ever_existed(db: Reader) -> bool:
    return db.scalar(_KEYS.limit(1)) is not None


def listing(db: Database, limit: int = PAGE_SIZE, offset: int = 0, scope: Scope = EVERYTHING) -> Page[Key]:
    rows = db.execute(_KEYS.order_by(api_keys.c.name))
    covered = [Key(*row) for row in rows if scope.covers_all(row.models)]
    return Page(len(covered), covered[offset : offset + limit])


def digest_of(secret: str) -> str:
    # A secret is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
