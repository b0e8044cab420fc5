"""Each model's policy: what is recorded of its answers, and whether its aliases need approval."""

from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from cart_engine import InputError
from cart_service.contract.names import check_name
from cart_service.registry import approvers, audit, models, proposals
from cart_service.registry.approvers import Approval
from cart_service.registry.database import Database, Reader
from cart_service.registry.proposals import NeedsApproval
from cart_service.registry.queries import select_fields
from cart_service.registry.records import Policy
from cart_service.registry.schema import audit_events, policies
from cart_service.registry.values import timestamp

TERMS = ("record", "id", "keep_columns", "keep_days", "approvals")

_POLICIES = select_fields(policies, Policy)
_OF_MODEL = _POLICIES.where(policies.c.model == sa.bindparam("model"))


def get(db: Database, model: str) -> Policy:
    if (policy := of(db, model)).changed_at is None:
        models.require(db, model)
    return policy


def of(db: Reader, model: str) -> Policy:
    """Return the policy of any name. Until one is set, everything is off."""
    return Policy(*db.execute(_OF_MODEL, {"model": model}).first() or (model,))


def listing(db: Database) -> list[Policy]:
    return [Policy(*row) for row in db.execute(_POLICIES)]


def change(
    connection: sa.Connection,
    model: str,
    terms: dict[str, Any],
    actor: str,
    reason: str,
    approval: Approval | None = None,
) -> Policy:
    """Set some of the `TERMS`, and leave the others. Call it inside `Database.change`."""
    before = of(connection, model)
    after = replace(before, **terms, reason=reason, changed_at=timestamp(), changed_by=actor)
    if before.changed_at is None and not after.approvals:  # only approvals must be there before the first version
        models.require(connection, model)
    check_name("a model", model)
    if after.id in after.keep_columns or len(set(after.keep_columns)) < len(after.keep_columns):
        raise InputError("Name each column once, in `id` or in `keep_columns`.", setting="keep_columns")
    if turned_off := before.approvals and not after.approvals:
        if approval is None:
            raise NeedsApproval("Turning approvals off needs a second person's approval.")
        approvers.check(connection, model, approval.approved_by, actor, ())
    write = policies.update().where(policies.c.model == model) if before.changed_at else policies.insert()
    facts = {**_terms(after), "previous": _terms(before), "reason": reason, **(vars(approval) if approval else {})}
    audit.record(connection, actor, "policy.changed", model, model, write.values(vars(after)), **facts)
    cause = "Approvals were turned off." if turned_off else "The policy changed."
    proposals.lapse(connection, model, actor, cause, lambda proposal: turned_off or proposal.kind == "policy")
    return after


def id_columns(db: Database, model: str) -> set[str]:
    """Return every name that the model's id column has had."""
    return {terms["id"] for terms in _history(db, audit_events.c.model == model) if terms.get("id")}


def ever_recorded(connection: sa.Connection) -> bool:
    return any(terms.get("record") for terms in _history(connection))


def _history(db: Reader, *among: sa.ColumnElement[bool]) -> list[dict[str, Any]]:
    events = audit.as_stored(audit_events).where(audit_events.c.action == "policy.changed", *among)
    return [audit.details_of(event.details) for event in db.execute(events)]


def _terms(policy: Policy) -> dict[str, Any]:
    return {name: getattr(policy, name) for name in TERMS}
