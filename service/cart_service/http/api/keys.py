"""API keys."""

from typing import Any

from marshmallow import Schema, validate

from cart_service.governance import access
from cart_service.http.api import bodies
from cart_service.http.api.resource import Query, Resource, json_body, listed
from cart_service.http.api.schemas import Paging
from cart_service.http.api.shapes import page_of
from cart_service.http.api.validation import Text, about, load
from cart_service.http.call import Call
from cart_service.registry import keys
from cart_service.registry.records import Key

routes = Resource("keys", "Each role may do all that those before it may: predict, read, train, admin.")


class KeyRequest(Schema):
    name = Text(required=True, **about("The actor's name in the audit log."))
    role = Text(required=True, validate=validate.OneOf(access.ROLES))


@routes.operation("POST", "/keys", role="admin", body=json_body(KeyRequest), answers={201: access.NewKey})
def create_key(call: Call, query: Query) -> access.NewKey:
    """Make a key. From the first one on, every call needs one."""
    return access.create_key(call.runtime.db, actor=call.actor, **load(KeyRequest(), bodies.read_json(call)))


@routes.operation("GET", "/keys", role="admin", query=Paging, answers={200: page_of(Key, "keys")})
def list_keys(call: Call, query: Query) -> dict[str, Any]:
    """List the keys, without their secrets."""
    return listed(keys.listing(call.runtime.db, **query), "keys")


@routes.operation("DELETE", "/keys/<name>", role="admin", answers={200: Key})
def revoke_key(call: Call, query: Query, name: str) -> Key:
    """Revoke a key, unless it is the only admin key. Once this has answered, no process accepts it."""
    return access.revoke_key(call.runtime.db, name, call.actor)
