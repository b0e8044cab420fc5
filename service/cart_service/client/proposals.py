"""The calls about proposals: the changes that wait for a second person."""

from typing import Any

from cart_service.client.registry import Json, RegistryCalls


class ProposalCalls(RegistryCalls):
    def proposals(self, model: str, **query: Any) -> Json:
        return self._get("models", model, "proposals", **query)

    def proposal(self, model: str, id: int) -> Json:
        return self._get("models", model, "proposals", id)

    def approve(self, model: str, id: int, *, reason: str) -> Json:
        return self._change("POST", "models", model, "proposals", id, "approve", reason=reason)

    def reject(self, model: str, id: int, *, reason: str) -> Json:
        return self._change("POST", "models", model, "proposals", id, "reject", reason=reason)
