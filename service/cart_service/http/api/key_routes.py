"""API keys."""

from marshmallow import Schema, validate

from cart_service.governance import access
from cart_service.http.api.resource import Query, Resource
from cart_service.http.api.schemas import Paging
from cart_service.http.api.validation import Text, about
from cart_service.http.call import Call
from cart_service.registry import keys
from cart_service.registry.records import Key, Page

routes = Resource("keys", "Each role may do all that those before it may: predict, read, train, admin.")


class KeyRequest(Schema):
    name = Text(required=True, **about("The actor's name in the audit log."))
    role = Text(required=True, validate=validate.OneOf(access.ROLES))


@routes.operation("POST", "/keys", "admin", body=KeyRequest, answers={201: access.NewKey})
def create_key(call: Call, query: Query) -> access.NewKey:
    """Make a key. From the first one on, every call needs one."""
    return access.create_key(call.runtime.db, actor=call.actor, **query)


@routes.operation("GET", "/keys", "admin", query=Paging)
def list_keys(call: Call, query: Query) -> Page[Key]:
    """List the keys, without their secrets."""
    return keys.listing(call.runtime.db, **query)


@routes.operation("DELETE", "/keys/<name>", "admin")
def revoke_key(call: Call, query: Query, name: str) -> Key:
    """Revoke a key, unless it is the only admin key. Once this has answered, no process accepts it."""
    return access.revoke_key(call.runtime.db, name, call.actor)
