"""The probes, which need no key, and the metrics. Monitors add queries to get past caches, so these ignore any."""

from flask import Response

from cart_service.contract.shapes import shape
from cart_service.http.api.resource import Query, Resource
from cart_service.http.call import Call
from cart_service.runtime.metrics import CONTENT_TYPE

routes = Resource("health", "For load balancers, orchestrators and monitoring.")

HEALTH = shape("Health", status=str)
PLAIN_TEXT = {"text/plain": {"schema": {"type": "string"}}}


@routes.operation("GET", "/healthz", "public", query=None, answers={200: HEALTH})
def alive(call: Call, query: Query) -> dict[str, str]:
    """Say that the process is alive."""
    return {"status": "alive"}


@routes.operation("GET", "/readyz", "public", query=None, answers={200: HEALTH})
def ready(call: Call, query: Query) -> dict[str, str]:
    """Say that the database is reachable and the kernels are compiled."""
    call.runtime.check_ready()
    return {"status": "ready"}


@routes.operation("GET", "/metrics", "read", scope="filtered", query=None, answers={200: PLAIN_TEXT})
def metrics(call: Call, query: Query) -> Response:
    """Give this server's metrics, and those of the queue, in Prometheus's text format.

    A key that is limited to some models gets only their series.
    """
    return Response(call.runtime.metrics.as_text(call.scope), content_type=CONTENT_TYPE)
