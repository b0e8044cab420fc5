"""The calls about a model's policy and its recorded decisions that send no table."""

from datetime import datetime
from typing import Any

from cart_service.client.connection import ARROW
from cart_service.client.outputs import Destination, write_answers
from cart_service.client.registry import Json, RegistryCalls
from cart_service.client.spelling import path_of


class DecisionCalls(RegistryCalls):
    def policy(self, model: str) -> Json:
        return self._get("models", model, "policy")

    def set_policy(self, model: str, *, reason: str, **terms: Any) -> Json:
        """Change the terms that are given. None clears `id` or `keep_days`."""
        fields = terms | {"reason": reason}
        return self._connection.json("PUT", path_of("models", model, "policy"), fields=fields, repeatable=False)

    def decisions(self, model: str, **query: Any) -> Json:
        return self._get("models", model, "decisions", **query)

    def decisions_file(self, model: str, output: Destination, **query: Any) -> Json:
        """Write all the decisions that match to a file, in the formats of `predict_file`, and say how many."""
        import pyarrow as pa

        path = path_of("models", model, "decisions")
        response = self._connection.send("GET", path, query=query, headers={"Accept": ARROW})
        table = pa.ipc.open_stream(response.content).read_all()
        write_answers(iter([table]), output)
        return {"model": model, "total": int(response.headers["Cart-Total"]), "rows": len(table)}

    def erase_decisions(
        self, model: str, *, reason: str, id: str | int | None = None, until: datetime | str | None = None
    ) -> Json:
        return self._change("POST", "models", model, "decisions", "erase", id=id, until=until, reason=reason)

    def outcomes(self, model: str, **paging: int) -> Json:
        return self._get("models", model, "outcomes", **paging)

    def monitor(self, model: str, **query: Any) -> Json:
        return self._get("models", model, "monitor", **query)
