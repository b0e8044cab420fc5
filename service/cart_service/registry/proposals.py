"""Proposals: changes that wait for a second person. Each is sealed by its audit events."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, cast

import sqlalchemy as sa

from cart_service.errors import Conflict, NotFound
from cart_service.registry import audit, models, targets
from cart_service.registry.database import Database, tolerating_bad_text
from cart_service.registry.queries import PAGE_SIZE, equal_to, first, page
from cart_service.registry.records import Choice, Page, Time
from cart_service.registry.schema import audit_events, policies, proposals
from cart_service.registry.targets import Challenger, ProposedMove
from cart_service.registry.values import as_plain_json, timestamp

ProposalKind = Literal["promotion", "rollback", "policy"]
ProposalStatus = Literal["pending", "approved", "rejected", "lapsed"]

NO_EVIDENCE: dict[str, Any] = {"comparison": None, "challenger_comparison": None, "evaluations": []}


@dataclass(frozen=True)
class Proposal:
    """A `move` of an alias, or a `policy` that turns approvals off, and what a second person made of it.

    `comparison` sets the proposed subtree against the one that served, and `challenger_comparison` its challenger
    against it. `evaluations` are those that had been saved of the proposed versions.
    """

    model: str
    id: int
    kind: ProposalKind
    alias: str | None
    status: ProposalStatus
    reason: str
    created_at: Time
    created_by: str
    closed_at: Time | None
    closed_by: str | None
    closing_reason: str | None
    move: ProposedMove | None
    policy: dict[str, Any] | None
    comparison: dict[str, Any] | None
    challenger_comparison: dict[str, Any] | None
    evaluations: list[dict[str, Any]]


class NeedsApproval(Conflict):
    """A change that passed every other check, and that one key may not make alone."""

    code = "needs_approval"


def add(connection: sa.Connection, model: str, kind: ProposalKind, actor: str, reason: str, **terms: Any) -> Proposal:
    """Store a proposal, unless the same one is already waiting: a double click, or a retry after a lost answer.

    The `terms` are an `alias` with its `move` and `evidence`, or a `policy`.
    """
    request = as_plain_json([kind, actor, reason, *map(terms.get, ("alias", "move", "policy"))])
    for other in pending(connection, model):
        its_terms = other.alias, other.move, other.policy
        if as_plain_json([other.kind, other.created_by, other.reason, *its_terms]) == request:
            return other
    id = 1 + (connection.scalar(sa.select(sa.func.max(proposals.c.id)).where(proposals.c.model == model)) or 0)
    made = {"status": "pending", "reason": reason, "created_at": timestamp(), "created_by": actor}
    write = proposals.insert().values(model=model, id=id, kind=kind, **made, **terms)
    facts = {name: value for name, value in terms.items() if name != "evidence"}
    audit.record(connection, actor, "proposal.made", model, id, write, kind=kind, reason=reason, **facts)
    return find(connection, model, id)


def close(connection: sa.Connection, proposal: Proposal, status: ProposalStatus, actor: str, reason: str) -> Proposal:
    ending = {"status": status, "closed_at": timestamp(), "closed_by": actor, "closing_reason": reason}
    action = cast(audit.Action, f"proposal.{status}")
    write = proposals.update().filter_by(model=proposal.model, id=proposal.id).values(ending)
    audit.record(connection, actor, action, proposal.model, proposal.id, write, reason=reason)
    return find(connection, proposal.model, proposal.id)


def lapse(connection: sa.Connection, model: str, actor: str, cause: str, overtaken: Callable[[Proposal], Any]) -> None:
    """Close the pending proposals that a change has overtaken. Call it in that change's transaction."""
    for proposal in filter(overtaken, pending(connection, model)):
        close(connection, proposal, "lapsed", actor, cause)


def pending(connection: sa.Connection, model: str) -> list[Proposal]:
    query = _unedited(connection, model=model, status="pending").order_by(proposals.c.id)
    return [_proposal(**row) for row in connection.execute(query).mappings().all()]


def find(connection: sa.Connection, model: str, id: int | str) -> Proposal:
    number = int(id) if models.VERSION_NUMBER.fullmatch(str(id)) else 0
    if found := first(connection, _unedited(connection, model=model, id=number), _proposal):
        return found
    if connection.scalar(sa.select(proposals.c.id).filter_by(model=model, id=number)):
        message = f"Proposal {number} of {model!r} was changed outside the service, so it is void. Verify the registry."
        raise Conflict(message)
    raise NotFound(f"Model {model!r} has no proposal {str(id)[:100]}.")


def get(db: Database, model: str, id: int | str) -> Proposal:
    with db.read() as connection:
        return find(connection, model, id)


def listing(db: Database, model: str, limit: int = PAGE_SIZE, offset: int = 0, **filters: Any) -> Page[Proposal]:
    """List a model's proposals, newest first. The filters are `status` and `alias`."""
    with db.snapshot() as connection:
        if connection.scalar(sa.select(policies.c.model).filter_by(model=model)) is None:
            models.require(connection, model)
        query = _unedited(connection, model=model, **filters).order_by(proposals.c.id.desc())
        return page(connection, query, _proposal, limit, offset)


def count_pending(db: Database, names: list[str]) -> dict[str, int]:
    query = sa.select(proposals.c.model, sa.func.count()).filter_by(status="pending").group_by(proposals.c.model)
    return dict(db.execute(query.where(proposals.c.model.in_(names))).all())


def _unedited(connection: sa.Connection, **filters: Any) -> sa.Select:
    """Select those that still match the seal of their last event. Any other may hold nonsense, or a forged change."""
    event, wanted = audit_events.c, equal_to(proposals, **filters)
    own = event.model == proposals.c.model, event.subject == sa.cast(proposals.c.id, sa.Text)
    seals = sa.select(event.seal_after).where(*own, event.action.startswith("proposal.")).order_by(event.id.desc())
    query = audit.as_stored(proposals).add_columns(seals.limit(1).scalar_subquery().label("seal")).where(*wanted)
    with tolerating_bad_text(connection):
        rows = map(dict, connection.execute(query).mappings())
        edited = [row["id"] for row in rows if row.pop("seal") != audit.seal(row)]
    return sa.select(proposals).where(*wanted, proposals.c.id.not_in(edited))


def _proposal(move: dict[str, Any] | None, evidence: dict[str, Any] | None, **columns: Any) -> Proposal:
    return Proposal(move=_move(**move) if move else None, **evidence or NO_EVIDENCE, **columns)


def _move(previous: Any, subtree: Any, challenger: Any, **members: Any) -> ProposedMove:
    return ProposedMove(
        previous=previous and targets.from_columns(targets.as_columns(previous)),
        subtree=Choice(**subtree),
        challenger=challenger and Challenger(**challenger),
        **members,
    )
