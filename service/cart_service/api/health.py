"""The probes, which need no key."""

from cart_service.api.resource import Query, Resource
from cart_service.api.shapes import shape
from cart_service.errors import Unavailable
from cart_service.runtime import kernels_ready
from cart_service.web.call import Call

routes = Resource("health", "For load balancers and orchestrators.")

HEALTH = shape("Health", status=str)


@routes.operation("GET", "/healthz", role="public", answers={200: HEALTH})
def alive(call: Call, query: Query) -> dict[str, str]:
    """Say that the process is alive."""
    return {"status": "alive"}


@routes.operation("GET", "/readyz", role="public", answers={200: HEALTH})
def ready(call: Call, query: Query) -> dict[str, str]:
    """Say that the database is reachable and the kernels are compiled."""
    call.runtime.db.ping()
    if not kernels_ready.is_set():
        raise Unavailable("The kernels are still being compiled.")
    return {"status": "ready"}
