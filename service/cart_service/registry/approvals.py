"""A proposal's life: made, and then approved or rejected. An approved change passes the same gate as any other."""

from typing import Any

import sqlalchemy as sa

from cart_service.errors import Conflict, Forbidden
from cart_service.registry import aliases, approvers, keys, models, policies, proposals
from cart_service.registry.aliases import Change
from cart_service.registry.approvers import Approval
from cart_service.registry.database import Database
from cart_service.registry.proposals import Proposal, ProposalKind, ProposalStatus
from cart_service.registry.targets import Destination, ProposedMove


def propose_move(
    db: Database, change: Change, to: Destination, evidence: dict[str, Any], restores: int | None = None
) -> Proposal:
    """`change` must expect the revision for which the evidence was gathered."""
    with db.change() as connection:
        revision, is_incompatible = aliases.check(connection, change, to)
        if not policies.of(connection, change.model).approvals:
            raise Conflict("Approvals were turned off just now. Ask again, and the alias moves at once.")
        previous = models.target_of(connection, change.model, change.alias)
        move = ProposedMove(revision, previous, **vars(to), restores=restores, allow_incompatible=is_incompatible)
        request = {"alias": change.alias, "move": move, "evidence": evidence}
        kind: ProposalKind = "rollback" if restores else "promotion"
        return proposals.add(connection, change.model, kind, change.actor, change.reason, **request)


def approve(db: Database, model: str, id: str, actor: str, reason: str) -> Proposal:
    with db.change() as connection:
        if _already(proposal := proposals.find(connection, model, id), "approved", actor):
            return proposal
        _check_proposer(connection, proposal)
        approved = proposals.close(connection, proposal, "approved", actor, reason)
        approval = Approval(proposal.id, actor)
        if (move := proposal.move) and proposal.alias:
            terms = move.revision, move.allow_incompatible
            change = Change(model, proposal.alias, proposal.created_by, proposal.reason, *terms)
            aliases.point(connection, change, Destination.of(move), move.restores, approval)
        else:
            policies.change(connection, model, proposal.policy or {}, proposal.created_by, proposal.reason, approval)
        return approved


def reject(db: Database, model: str, id: str, actor: str, reason: str) -> Proposal:
    with db.change() as connection:
        if _already(proposal := proposals.find(connection, model, id), "rejected", actor):
            return proposal
        return proposals.close(connection, proposal, "rejected", actor, reason)


def obstacle(db: Database, proposal: Proposal, actor: str) -> str | None:
    """Say why this admin could not approve a pending proposal, if there is a cause."""
    to = proposal.move and proposal.move.target
    with db.snapshot() as connection:
        try:
            _check_proposer(connection, proposal)
            new_versions = to.new_versions(proposal.move.previous) if to and proposal.move else ()
            approvers.check(connection, proposal.model, actor, proposal.created_by, new_versions)
        except (Conflict, Forbidden) as refusal:
            return str(refusal)
    return None


def _already(proposal: Proposal, status: ProposalStatus, actor: str) -> bool:
    """Say whether this is a repeat of the call that closed the proposal. Any other call on a closed one is refused."""
    if proposal.status == "pending" or (proposal.status, proposal.closed_by) == (status, actor):
        return proposal.status != "pending"
    how = "has lapsed." if proposal.status == "lapsed" else f"was {proposal.status} by {proposal.closed_by!r}:"
    raise Conflict(f"Proposal {proposal.id} {how} {proposal.closing_reason}", code=proposal.status)


def _check_proposer(connection: sa.Connection, proposal: Proposal) -> None:
    if not keys.is_admin(connection, proposal.created_by):
        raise Conflict(
            f"The key {proposal.created_by!r}, which proposed this, has been revoked or has expired. "
            "Reject the proposal, and make it again with another key."
        )
