"""API keys. Only the hash of a secret is stored."""

import hashlib
import secrets

import sqlalchemy as sa

from cart_service.errors import Conflict, NotFound
from cart_service.registry import audit
from cart_service.registry.database import Database
from cart_service.registry.queries import PAGE_SIZE, first, page, select_fields
from cart_service.registry.records import Key, Page, Role
from cart_service.registry.schema import api_keys, timestamp

# The actors that have no key. No key can take either name.
LOCAL_ACTOR = "local"  # whoever calls a loopback service that has never had a key
COMMAND_PREFIX = "cli:"  # a command that works on the database itself

_KEYS = select_fields(api_keys, Key)
_ADMINS = sa.select(api_keys.c.name).where(api_keys.c.role == "admin", api_keys.c.revoked_at.is_(None))


def create(db: Database, name: str, role: Role, actor: str, *, only_if_first: bool = False) -> tuple[Key, str]:
    """Return the key and its secret, which cannot be had again."""
    key, secret = Key(name, role, timestamp(), actor, None), f"cart_{secrets.token_urlsafe(32)}"
    with db.change() as connection:
        if only_if_first and connection.execute(_KEYS.limit(1)).first():
            raise Conflict("A key already exists.")
        if connection.execute(_KEYS.where(api_keys.c.name == name)).first():
            raise Conflict(
                f"The name {name!r} is taken. A name stays with its key in the audit log, even once revoked."
            )
        write = api_keys.insert().values(**vars(key), secret_digest=digest_of(secret))
        audit.record(connection, actor, "key.created", None, name, write, role=role)
    return key, secret


def revoke(db: Database, name: str, actor: str) -> Key:
    named = api_keys.c.name == name
    with db.change() as connection:
        if not actor.startswith(COMMAND_PREFIX) and connection.scalars(_ADMINS.limit(2)).all() == [name]:
            raise Conflict(
                f"{name!r} is the only admin key, and nobody could make another without it. "
                "Make another first, or run `cart keys revoke` beside the database."
            )
        if connection.execute(_KEYS.where(named, api_keys.c.revoked_at.is_(None))).first():
            write = api_keys.update().where(named).values(revoked_at=timestamp())
            audit.record(connection, actor, "key.revoked", None, name, write)
        if row := connection.execute(_KEYS.where(named)).first():
            return Key(*row)
    raise NotFound(f"There is no key named {name!r}.")


def is_admin(connection: sa.Connection, actor: str) -> bool:
    if actor == LOCAL_ACTOR or actor.startswith(COMMAND_PREFIX):
        return True
    return connection.scalar(_ADMINS.where(api_keys.c.name == actor)) is not None


def by_secret(db: Database, secret: str) -> Key | None:
    """Return the live key that has this secret."""
    query = _KEYS.where(api_keys.c.secret_digest == digest_of(secret), api_keys.c.revoked_at.is_(None))
    with db.read() as connection:
        return first(connection, query, Key)


def ever_existed(db: Database) -> bool:
    with db.read() as connection:
        return connection.execute(sa.select(api_keys.c.name).limit(1)).first() is not None


def listing(db: Database, limit: int = PAGE_SIZE, offset: int = 0) -> Page[Key]:
    with db.read() as connection:
        return page(connection, _KEYS.order_by(api_keys.c.name), Key, limit, offset)


def digest_of(secret: str) -> str:
    # A secret is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
