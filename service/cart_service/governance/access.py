"""Who may do what: roles, scopes, and the making and revoking of keys."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import get_args

from cart_engine import InputError
from cart_service.contract.names import check_models, check_name
from cart_service.errors import Forbidden, Problem
from cart_service.registry import audit, keys, verification
from cart_service.registry.database import Database
from cart_service.registry.records import Job, Key, Role, Time, Verification, job_fields
from cart_service.registry.scopes import Scope
from cart_service.registry.values import timestamp
from cart_service.runtime.leases import outlasting_leases

ROLES: tuple[Role, ...] = get_args(Role)

LOCAL_CALLER = Key(keys.LOCAL_ACTOR, "admin", "", "", None)
WITHHELD = "The job's table or settings were refused. The reason may quote a row, so it needs the role 'train'."
PROBLEMS_WITHHELD = "The registry has problems. They may name other models, so a key for all models is told them."


@dataclass(frozen=True)
class NewKey:
    """A key and its secret, which is shown this once."""

    name: str
    role: Role
    models: list[str] | None
    expires_at: Time | None
    created_at: Time
    key: str


def roles_of(caller: Key | None) -> tuple[Role, ...]:
    return ROLES[: ROLES.index(caller.role) + 1] if caller else ()


def check_role(caller: Key, needed: Role, setting: str | None = None) -> None:
    if needed not in roles_of(caller):
        what = f"`{setting}`" if setting else "This call"
        message = f"{what} needs the role {needed!r}; the key {caller.name!r} has {caller.role!r}."
        raise Forbidden(message, setting=setting)


def check_model(caller: Key | None, model: str) -> None:
    """Refuse a model outside the key's scope. The guard checks the one in the path, and a view any other."""
    if caller and not Scope(caller.name, caller.models).covers(model):
        raise Forbidden(f"{limited_to(caller)}.", code="out_of_scope", setting="model")


def limited_to(key: Key) -> str:
    return f"The key {key.name!r} is limited to the models {', '.join(key.models or ())}"


def may_read_rows(caller: Key | None) -> bool:
    """Whoever may train on a stored table could learn its rows from the model anyway."""
    return "train" in roles_of(caller)


def as_seen_by(caller: Key | None, job: Job) -> Job:
    """Withhold a job's problem from a caller who may not read rows, since it may quote a cell. A 5xx never does."""
    if not job.problem or job.problem.status >= 500 or may_read_rows(caller):
        return job
    return replace(job, **job_fields(Problem(job.problem.status, WITHHELD, "withheld")))


def verify(db: Database, scope: Scope, kept_head: str | None = None) -> Verification:
    """Verify the whole registry. A limited key gets the verdict, but not the problems, which may name others."""
    verdict = verification.verify(db, kept_head)
    if not scope.is_limited:
        return verdict
    own_events = audit.events(db, limit=0, scope=scope).total
    return replace(verdict, events=own_events, problems=[] if verdict.intact else [PROBLEMS_WITHHELD])


@outlasting_leases()  # the first key ends the access of local callers
def create_key(
    db: Database,
    name: str,
    role: Role,
    actor: str,
    models: list[str] | None = None,
    expires_at: datetime | None = None,
    *,
    only_if_first: bool = False,
) -> NewKey:
    """The new key has its maker's models and expiry, or narrower ones if these are given."""
    check_name("a key", name)
    if name.lower() == LOCAL_CALLER.name:
        raise InputError(
            f"{name!r} cannot name a key: the audit log uses it for callers that had none.", setting="name"
        )
    maker = keys.named(db, actor) or LOCAL_CALLER
    limits = {"models": _models_within(maker, models), "expires_at": _expiry_within(maker, expires_at)}
    key, secret = keys.create(db, name, role, actor, only_if_first=only_if_first, **limits)
    return NewKey(key.name, key.role, key.models, key.expires_at, key.created_at, secret)


def _models_within(maker: Key, models: list[str] | None) -> list[str] | None:
    if models is None:
        return maker.models
    check_models(models)
    if not Scope(maker.name, maker.models).covers_all(models):
        raise Forbidden(f"{limited_to(maker)}, and can make no wider one.", setting="models")
    return None if "*" in models else sorted(set(models))


def _expiry_within(maker: Key, expiry: datetime | None) -> Time | None:
    if expiry is None:
        return maker.expires_at
    if (expires_at := timestamp(expiry)) <= timestamp():
        raise InputError(f"The key would have expired already, at {expires_at}.", setting="expires_at")
    if not maker.lasts_until(expires_at):
        message = f"The key {maker.name!r} expires at {maker.expires_at}, and can make none that lasts longer."
        raise Forbidden(message, setting="expires_at")
    return expires_at


@outlasting_leases()
def revoke_key(db: Database, name: str, actor: str) -> Key:
    return keys.revoke(db, name, actor)
