"""Second-person approval: the policy that asks for it, what a proposal rests on, and the decision about it."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from cart_service.contract.settings import PRODUCTION
from cart_service.errors import Damaged, NotFound
from cart_service.governance import comparison
from cart_service.prediction import evaluating
from cart_service.registry import aliases, approvals, moves, policies, proposals
from cart_service.registry.aliases import Change
from cart_service.registry.proposals import NeedsApproval, Proposal
from cart_service.registry.records import Policy
from cart_service.registry.targets import Challenger, Destination, Move, Target
from cart_service.runtime import choosing
from cart_service.runtime.leases import outlasting_leases
from cart_service.runtime.process import Runtime

MOST_EVALUATIONS = 20  # a proposal holds this many of each version's, the newest


@dataclass(frozen=True)
class Proposed:
    """The answer to a change that waits for a second person. Nothing has changed yet."""

    proposal: Proposal


def propose(runtime: Runtime, change: Change, to: Destination, restores: int | None = None) -> Proposed:
    last = moves.last(runtime.db, change.model, change.alias)
    assert to.target, "a removal needs no approval"
    evidence = evidence_for(runtime, change.model, to.target, baseline_of(runtime, change.model, last))
    return Proposed(approvals.propose_move(runtime.db, change.after(last), to, evidence, restores))


@outlasting_leases()
def approve(runtime: Runtime, model: str, id: str, actor: str, reason: str) -> Proposal:
    proposal = proposals.get(runtime.db, model, id)
    if proposal.status == "pending" and proposal.move:
        for side in proposal.move.target.sides:
            runtime.cache.ready(model, side)  # it may have been damaged while it waited
    return approvals.approve(runtime.db, model, id, actor, reason)


@outlasting_leases()
def set_policy(runtime: Runtime, model: str, actor: str, reason: str, **terms: Any) -> Policy | Proposed:
    """When this returns, every process follows the new policy. A change that ends approvals is proposed whole."""
    with runtime.db.change() as connection:
        try:
            return policies.change(connection, model, terms, actor, reason)
        except NeedsApproval:
            return Proposed(proposals.add(connection, model, "policy", actor, reason, policy=terms))


def baseline_of(runtime: Runtime, model: str, last: Move | None) -> Move | None:
    """Return what a move is measured against: where its alias points, and for a new alias, production."""
    if last and last.target:
        return last
    with suppress(NotFound):
        return aliases.get(runtime.db, model, PRODUCTION)
    return None


def evidence_for(
    runtime: Runtime, model: str, to: Target, baseline: Move | None, *, may_read_rows: bool = False
) -> dict[str, Any]:
    """Compare the target with the baseline, and its challenger with it, and add their saved evaluations.

    A proposal outlives an erasure and any `read` key may see it, so by default nothing here tells of single rows.
    """

    def compared(old: Target | Challenger | None, new: Target | Challenger | None) -> comparison.Comparison | None:
        if old is None or new is None:
            return None
        try:
            before = choosing.choose(runtime, model, str(old.version), vars(old))
        except Damaged:  # a damaged version cannot be compared, but it must be possible to replace it
            return None
        after = choosing.choose(runtime, model, str(new.version), vars(new))
        return comparison.compare(runtime, before, after, may_read_rows=may_read_rows)

    saved = (
        evaluating.listing(runtime, model, str(version), may_read_rows, limit=MOST_EVALUATIONS).items
        for version in dict.fromkeys(to.versions)
    )
    standing = baseline.target if baseline else None
    only_the_challenger_changes = to.challenger and standing and standing.champion == to.champion
    return {
        "comparison": None if only_the_challenger_changes else compared(standing, to),
        "challenger_comparison": compared(to, to.challenger),
        "evaluations": [evaluation for of_version in saved for evaluation in of_version],
    }
