"""Changing a model's policy."""

from typing import Any

from cart_service.governance.approvals import Proposed
from cart_service.registry import policies, proposals
from cart_service.registry.proposals import NeedsApproval
from cart_service.registry.records import Policy
from cart_service.runtime.leases import outlasting_leases
from cart_service.runtime.process import Runtime


@outlasting_leases()
def set_policy(runtime: Runtime, model: str, actor: str, reason: str, **terms: Any) -> Policy | Proposed:
    """When this returns, every process follows the new policy. One that turns approvals off waits, all of it."""
    with runtime.db.change() as connection:
        try:
            return policies.change(connection, model, terms, actor, reason)
        except NeedsApproval:
            return Proposed(proposals.add(connection, model, "policy", actor, reason, policy=terms))
