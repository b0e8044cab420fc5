"""Who may do what: roles, and the making and revoking of keys."""

from dataclasses import dataclass, replace
from typing import get_args

from cart_engine import InputError
from cart_service.contract.names import check_name
from cart_service.errors import Forbidden, Problem
from cart_service.registry import keys
from cart_service.registry.database import Database
from cart_service.registry.records import Job, Key, Role, Time, job_fields
from cart_service.runtime.leases import outlasting_leases

ROLES: tuple[Role, ...] = get_args(Role)

LOCAL_CALLER = Key(keys.LOCAL_ACTOR, "admin", "", "", None)
WITHHELD = "The job's table or settings were refused. The reason may quote a row, so it needs the role 'train'."


@dataclass(frozen=True)
class NewKey:
    """A key and its secret, which is shown this once."""

    name: str
    role: Role
    created_at: Time
    key: str


def roles_of(caller: Key | None) -> tuple[Role, ...]:
    return ROLES[: ROLES.index(caller.role) + 1] if caller else ()


def check_role(caller: Key, needed: Role, setting: str | None = None) -> None:
    if needed not in roles_of(caller):
        what = f"`{setting}`" if setting else "This call"
        message = f"{what} needs the role {needed!r}; the key {caller.name!r} has {caller.role!r}."
        raise Forbidden(message, setting=setting)


def may_read_rows(caller: Key | None) -> bool:
    """Whoever may train on a stored table could learn its rows from the model anyway."""
    return "train" in roles_of(caller)


def as_seen_by(caller: Key | None, job: Job) -> Job:
    """Withhold a problem that may quote a cell, or point at one. The service's own faults never do."""
    if not job.problem or job.problem.status >= 500 or may_read_rows(caller):
        return job
    return replace(job, **job_fields(Problem(job.problem.status, WITHHELD, "withheld")))


@outlasting_leases()  # the first key ends the access of local callers
def create_key(db: Database, name: str, role: Role, actor: str, *, only_if_first: bool = False) -> NewKey:
    check_name("a key", name)
    if name.lower() == LOCAL_CALLER.name:
        raise InputError(
            f"{name!r} cannot name a key: the audit log uses it for callers that had none.", setting="name"
        )
    key, secret = keys.create(db, name, role, actor, only_if_first=only_if_first)
    return NewKey(key.name, key.role, key.created_at, secret)


@outlasting_leases()
def revoke_key(db: Database, name: str, actor: str) -> Key:
    return keys.revoke(db, name, actor)
