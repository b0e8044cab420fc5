"""Proposals: changes that wait for a second person, and the decision about each."""

from typing import Any, get_type_hints

from marshmallow import Schema

from cart_service.contract.shapes import shape
from cart_service.governance import approvals
from cart_service.governance.approvals import Proposed
from cart_service.governance.comparison import Comparison
from cart_service.http.api.evaluation_routes import SUMMARY
from cart_service.http.api.resource import Query, Resource
from cart_service.http.api.schemas import Paging, reason
from cart_service.http.api.validation import Text, one_of
from cart_service.http.call import Call, json_response
from cart_service.registry import proposals
from cart_service.registry.approvals import reject
from cart_service.registry.proposals import Proposal, ProposalStatus
from cart_service.registry.records import Page

routes = Resource("proposals", "Under the policy `approvals`, a change waits until a second person approves it.")

PROPOSALS = "/models/<name>/proposals"
_EVIDENCE = {"comparison": Comparison | None, "challenger_comparison": Comparison | None, "evaluations": list[SUMMARY]}
PROPOSAL: Any = shape("Proposal", **get_type_hints(Proposal, include_extras=True) | _EVIDENCE)
PROPOSED = shape("Proposed", proposal=PROPOSAL)


class ProposalFilter(Paging):
    status = one_of(ProposalStatus)
    alias = Text()


class Verdict(Schema):
    reason = reason(required=True)


def done_or_proposed(outcome: Any) -> Any:
    return json_response(outcome, 202) if isinstance(outcome, Proposed) else outcome


@routes.operation("GET", PROPOSALS, "read", query=ProposalFilter, answers={200: Page[PROPOSAL]})
def list_proposals(call: Call, query: Query, name: str) -> Page[Proposal]:
    """List a model's proposals, newest first."""
    return proposals.listing(call.runtime.db, name, **query)


@routes.operation("GET", f"{PROPOSALS}/<id>", "read", answers={200: PROPOSAL})
def get_proposal(call: Call, query: Query, name: str, id: str) -> Proposal:
    """Show a proposal, with the comparison and the saved evaluations that it rests on."""
    return proposals.get(call.runtime.db, name, id)


@routes.operation("POST", f"{PROPOSALS}/<id>/approve", "admin", body=Verdict, answers={200: PROPOSAL})
def approve_proposal(call: Call, query: Query, name: str, id: str) -> Proposal:
    """Approve a proposal, which makes its change.

    The approver is not the proposer, nor the trainer of a version that starts to serve, nor a key that either made.
    """
    return approvals.approve(call.runtime, name, id, call.actor, **query)


@routes.operation("POST", f"{PROPOSALS}/<id>/reject", "admin", body=Verdict, answers={200: PROPOSAL})
def reject_proposal(call: Call, query: Query, name: str, id: str) -> Proposal:
    """Reject a proposal. Any admin may, so its proposer can withdraw it."""
    return reject(call.runtime.db, name, id, call.actor, **query)
