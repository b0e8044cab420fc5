"""Browsers that have signed in with a key. Only the hash of a session's token is stored."""

import secrets
from datetime import UTC, datetime, timedelta

from cart_service.registry.database import Database
from cart_service.registry.keys import are_live, digest_of
from cart_service.registry.queries import first, select_fields
from cart_service.registry.records import Key
from cart_service.registry.schema import api_keys, sessions
from cart_service.registry.values import timestamp

LIFETIME = timedelta(hours=12)


def new_token() -> str:
    return secrets.token_urlsafe(32)


def start(db: Database, key: Key) -> str:
    token, expires_at = new_token(), timestamp(datetime.now(UTC) + LIFETIME)
    with db.write() as connection:
        connection.execute(sessions.delete().where(sessions.c.expires_at <= timestamp()))
        connection.execute(sessions.insert().values(digest=digest_of(token), key=key.name, expires_at=expires_at))
    return token


def key_of(db: Database, token: str) -> Key | None:
    """Return the session's key, unless either has expired or the key is revoked."""
    live = sessions.c.digest == digest_of(token), sessions.c.expires_at > timestamp(), *are_live()
    return first(db, select_fields(api_keys, Key).join(sessions).where(*live), Key)


def end(db: Database, token: str) -> None:
    with db.write() as connection:
        connection.execute(sessions.delete().where(sessions.c.digest == digest_of(token)))
