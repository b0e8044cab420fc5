"""A model's policy: what is recorded, and whether its aliases need approval."""

from typing import Any

from flask import Response

from cart_service.errors import Conflict
from cart_service.governance.approvals import set_policy
from cart_service.http.api.policy_routes import POLICY, PolicyRequest
from cart_service.http.api.resource import Query
from cart_service.http.api.validation import load
from cart_service.http.call import Call
from cart_service.http.pages.alias_pages import see_outcome
from cart_service.http.pages.page import page, render
from cart_service.registry import models, policies
from cart_service.registry.records import Policy


@page("GET", POLICY, "read")
def show_policy(call: Call, query: Query, name: str) -> Response:
    db = call.runtime.db
    policy = policies.get(db, name)
    shown = _typed(call) if call.problem else policy
    return render(call, "policy.html", model=models.get(db, name), policy=policy, shown=shown)


@page("POST", POLICY, "admin", back_to=show_policy)
def change_policy(call: Call, query: Query, name: str) -> Response:
    terms = load(PolicyRequest(), _typed(call))
    reason, policy = terms.pop("reason"), policies.get(call.runtime.db, name)
    if not (changed := {term: value for term, value in terms.items() if value != getattr(policy, term)}):
        return see_outcome(policy, name, "show_policy")
    _check_unchanged(policy, call.form.get("changed_at"))
    return see_outcome(set_policy(call.runtime, name, call.actor, reason, **changed), name, "show_policy")


def _typed(call: Call) -> dict[str, Any]:
    form = call.form
    ticks = {term: term in form for term in ("record", "approvals")}
    values = {term: form.get(term, "").strip() or None for term in ("id", "keep_days")}
    columns = [line.strip() for line in form.get("keep_columns", "").splitlines() if line.strip()]
    return {**ticks, **values, "keep_columns": columns, "reason": form.get("reason", "").replace("\r\n", "\n")}


def _check_unchanged(policy: Policy, seen_at: str | None) -> None:
    """The form holds every term, so an old one would undo what another admin has set since."""
    if (policy.changed_at or "") != seen_at:
        raise Conflict(f"{policy.changed_by!r} has changed the policy meanwhile, with the reason {policy.reason!r}.")
