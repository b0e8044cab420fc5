"""Changing a model's policy."""

from typing import Any

from cart_service.registry import policies
from cart_service.registry.records import Policy
from cart_service.runtime.leases import outlasting_leases
from cart_service.runtime.process import Runtime


@outlasting_leases()
def set_policy(runtime: Runtime, model: str, actor: str, reason: str, **terms: Any) -> Policy:
    """When this returns, every process follows the new policy."""
    with runtime.db.change() as connection:
        return policies.change(connection, model, terms, actor, reason)
