"""Monitoring: a table's drift, and how an alias has done on its recorded decisions."""

from typing import Any, get_type_hints

from cart_engine import Drift
from cart_service.http.api import bodies
from cart_service.http.api.prediction_routes import ANSWER
from cart_service.http.api.resource import Query, Resource
from cart_service.http.api.schemas import AnyTable, Reading, Selection
from cart_service.http.api.shapes import shape
from cart_service.http.api.version_routes import VERSION
from cart_service.http.call import Call
from cart_service.monitoring import drift as drifting
from cart_service.prediction import answering
from cart_service.registry.evaluations import Figures

routes = Resource("monitoring", "Whether the population has changed, and whether the served subtree is still right.")

_DRIFT: dict[str, Any] = ANSWER | get_type_hints(Drift) | {"notes": list[str]}
DRIFT = shape("TableDrift", **_DRIFT)


class DriftQuery(Selection, Reading):
    pass


class DriftRequest(AnyTable, Reading):
    pass


@routes.operation(
    "POST", f"{VERSION}/drift", "read", query=DriftQuery, table=DriftRequest, bare_file=True, answers={200: DRIFT}
)
def drift(call: Call, query: Query, name: str, ref: str) -> Figures:
    """Compare a table with the version's training rows: by feature, by leaf and by prediction."""
    served = answering.choose(call.runtime, name, ref, query)
    body = bodies.read(call, DriftRequest(), bare_file=True)
    profile = drifting.profile_of(call.runtime, served.loaded)
    with bodies.open_rows(call, body, query, served.loaded.version) as rows:
        if rows is None:
            raise bodies.no_table()
        return {"request_id": call.id} | drifting.drift(served, profile, rows)
