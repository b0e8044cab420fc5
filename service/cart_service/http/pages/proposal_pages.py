"""A model's proposals, and the page on which a second person approves or rejects one."""

from flask import Response

from cart_service.governance.approvals import approve
from cart_service.http.api.proposal_routes import PROPOSALS, Verdict
from cart_service.http.api.resource import Query
from cart_service.http.call import Call
from cart_service.http.pages.page import PAGE_SIZE, Paged, checked, page, render, see, url
from cart_service.registry import approvals, compatibility, models, policies, proposals, versions


@page("GET", PROPOSALS, "read", Paged)
def list_proposals(call: Call, query: Query, name: str) -> Response:
    db = call.runtime.db
    found = proposals.listing(db, name, PAGE_SIZE, query["offset"])
    return render(
        call, "proposals.html", model=models.get(db, name), policy=policies.get(db, name), proposals=found, **query
    )


@page("GET", f"{PROPOSALS}/<id>", "read")
def show_proposal(call: Call, query: Query, name: str, id: str) -> Response:
    db = call.runtime.db
    proposal = proposals.get(db, name, id)
    is_pending, alias, move = proposal.status == "pending", proposal.alias, proposal.move
    return render(
        call,
        "proposal.html",
        proposal=proposal,
        version_of=lambda number: versions.get(db, name, number),
        change=is_pending and alias and move and compatibility.change_for_callers(db, name, alias, move.target),
        obstacle=is_pending and approvals.obstacle(db, proposal, call.actor),
    )


@page("POST", f"{PROPOSALS}/<id>/approve", "admin", back_to=show_proposal)
def approve_proposal(call: Call, query: Query, name: str, id: str) -> Response:
    approve(call.runtime, name, id, call.actor, **checked(Verdict(), call.form))
    return see(url("show_proposal", name=name, id=id))


@page("POST", f"{PROPOSALS}/<id>/reject", "admin", back_to=show_proposal)
def reject_proposal(call: Call, query: Query, name: str, id: str) -> Response:
    approvals.reject(call.runtime.db, name, id, call.actor, **checked(Verdict(), call.form))
    return see(url("show_proposal", name=name, id=id))
