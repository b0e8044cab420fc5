"""The audit log and its verification."""

from marshmallow import Schema, fields, validate

from cart_engine import InputError
from cart_service.governance import access
from cart_service.http.api.resource import Query, Resource
from cart_service.http.api.schemas import Paging
from cart_service.http.api.validation import Moment, Text, about, count, one_of
from cart_service.http.call import Call
from cart_service.registry import audit
from cart_service.registry.records import Event, Page, Verification
from cart_service.runtime import feed

routes = Resource("audit", "An append-only, hash-chained record of every change.")

LONGEST_WAIT = 60  # seconds; a follower that has hung up holds its thread until then


class EventFilter(Paging):
    model = Text()
    actor = Text()
    action = one_of(audit.ACTIONS)
    since = Moment(**about("Only events at or after this time."))
    until = Moment(**about("Only events at or before this time."))


class EventQuery(EventFilter):
    after = count("Only the events after this id, oldest first. Start from 0.", most=2**63 - 1)
    wait = fields.Float(
        validate=validate.Range(0, LONGEST_WAIT),
        **about("With `after`, seconds to wait for an event if there is none."),
    )


class KeptHead(Schema):
    head = Text(**about("A head hash kept from earlier, which the chain must still pass through."))


@routes.operation("GET", "/audit", "read", scope="filtered", query=EventQuery, lists="events")
def list_events(call: Call, query: Query) -> Page[Event]:
    """List events, newest first; or follow them in order, with `after` and `wait`."""
    if "after" in query:
        return feed.events_after(call.runtime, scope=call.scope, **query)
    if "wait" in query:
        raise InputError("`wait` needs `after`: the id of the last event that you have, or 0.", setting="after")
    return audit.events(call.runtime.db, scope=call.scope, **query)


@routes.operation("GET", "/audit/verify", "read", scope="filtered", query=KeptHead)
def verify(call: Call, query: Query) -> Verification:
    """Check the chain, and every model, version, artifact, step row, alias, job, dataset and key against it."""
    with call.runtime.analysis():
        return access.verify(call.runtime.db, call.scope, query.get("head"))
