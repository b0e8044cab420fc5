"""Who may do what: roles, and the making and revoking of keys."""

from dataclasses import dataclass
from typing import get_args

from cart_engine import InputError
from cart_service import leases
from cart_service.errors import Forbidden
from cart_service.names import check_name
from cart_service.registry import keys
from cart_service.registry.database import Database
from cart_service.registry.records import Key, Role, Time

ROLES: tuple[Role, ...] = get_args(Role)

# Whoever calls a loopback service that has never had a key.
LOCAL_CALLER = Key("local", "admin", "", "", None)


@dataclass(frozen=True)
class NewKey:
    """A key and its secret, which is shown this once."""

    name: str
    role: Role
    created_at: Time
    key: str


def check_role(caller: Key, needed: Role) -> None:
    if ROLES.index(caller.role) < ROLES.index(needed):
        raise Forbidden(f"This call needs the role {needed!r}; the key {caller.name!r} has {caller.role!r}.")


def create_key(db: Database, name: str, role: Role, actor: str, *, only_if_first: bool = False) -> NewKey:
    check_name("a key", name)
    if name.lower() == LOCAL_CALLER.name:
        raise InputError(f"{name!r} cannot name a key: the audit log uses it for callers that had none.")
    key, secret = keys.create(db, name, role, actor, only_if_first=only_if_first)
    leases.wait_out()  # the first key ends the access of local callers
    return NewKey(key.name, key.role, key.created_at, secret)


def revoke_key(db: Database, name: str, actor: str) -> Key:
    key = keys.revoke(db, name, actor)
    leases.wait_out()
    return key
