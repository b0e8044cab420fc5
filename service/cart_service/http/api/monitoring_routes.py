"""Monitoring: a table's drift, and how an alias has done on its recorded decisions."""

from typing import Any, get_type_hints

from marshmallow import Schema

from cart_engine import Drift
from cart_service.contract.settings import PRODUCTION
from cart_service.contract.shapes import shape
from cart_service.http.api import bodies
from cart_service.http.api.prediction_routes import ANSWER
from cart_service.http.api.resource import Query, Resource
from cart_service.http.api.schemas import AnyTable, Reading, Selection
from cart_service.http.api.validation import Moment, Text, about, count, one_of
from cart_service.http.api.version_routes import VERSION
from cart_service.http.call import Call
from cart_service.monitoring import drift as drifting
from cart_service.monitoring import gauges
from cart_service.monitoring import monitor as monitoring
from cart_service.monitoring.periods import Period
from cart_service.monitoring.records import Monitoring
from cart_service.registry.evaluations import Figures
from cart_service.runtime import choosing

routes = Resource("monitoring", "Whether the population has changed, and whether the served subtree is still right.")

_DRIFT: dict[str, Any] = ANSWER | get_type_hints(Drift) | {"notes": list[str]}
DRIFT = shape("TableDrift", **_DRIFT)


class DriftQuery(Selection, Reading):
    pass


class DriftRequest(AnyTable, Reading):
    pass


class MonitorQuery(Schema):
    alias = Text(load_default=PRODUCTION)
    period = one_of(Period, "In UTC; weeks from Monday.", load_default="month")
    since = Moment(**about("Start with the period that holds this time."))
    until = Moment(**about("End with the period that holds this time."))
    version = count("Only the decisions of this version.")


@routes.operation(
    "POST", f"{VERSION}/drift", "read", query=DriftQuery, table=DriftRequest, bare_file=True, answers={200: DRIFT}
)
def drift(call: Call, query: Query, name: str, ref: str) -> Figures:
    """Compare a table with the version's training rows: by feature, by leaf and by prediction."""
    served = choosing.choose(call.runtime, name, ref, query)
    body = bodies.read(call, DriftRequest(), bare_file=True)
    profile = drifting.profile_of(call.runtime, served.loaded)
    with bodies.open_rows(call, body, query, served.loaded.version) as rows:
        return {"request_id": call.id} | drifting.drift(served, profile, rows)


@routes.operation("GET", "/models/<name>/monitor", "read", query=MonitorQuery)
def monitor(call: Call, query: Query, name: str) -> Monitoring:
    """Say how an alias has done on its recorded decisions, by period, and what to do next. No alias is moved."""
    asked = monitoring.Asked(**query)
    found = monitoring.monitor(call.runtime, name, asked, may_read_rows=call.may_read_rows)
    if found.decisions and asked == monitoring.Asked(asked.alias):  # the gauges show this same query, so refresh them
        gauges.publish(call.runtime, found)
    return found
