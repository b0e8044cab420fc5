"""The audit log and its verification."""

from marshmallow import Schema, validate

from cart_service.governance import access
from cart_service.http.api.resource import Query, Resource
from cart_service.http.api.schemas import Paging
from cart_service.http.api.validation import Moment, Text, about
from cart_service.http.call import Call
from cart_service.registry import audit
from cart_service.registry.records import Event, Page, Verification

routes = Resource("audit", "An append-only, hash-chained record of every change.")


class EventFilter(Paging):
    model = Text()
    actor = Text()
    action = Text(validate=validate.OneOf(audit.ACTIONS))
    since = Moment(**about("Only events at or after this time."))
    until = Moment(**about("Only events at or before this time."))


class KeptHead(Schema):
    head = Text(**about("A head hash kept from earlier, which the chain must still pass through."))


@routes.operation("GET", "/audit", "read", scope="filtered", query=EventFilter, lists="events")
def list_events(call: Call, query: Query) -> Page[Event]:
    """List events, newest first."""
    return audit.events(call.runtime.db, scope=call.scope, **query)


@routes.operation("GET", "/audit/verify", "read", scope="filtered", query=KeptHead)
def verify(call: Call, query: Query) -> Verification:
    """Check the chain, and every model, version, artifact, step row, alias, job, dataset and key against it."""
    with call.runtime.analysis():
        return access.verify(call.runtime.db, call.scope, query.get("head"))
