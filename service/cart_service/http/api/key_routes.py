"""API keys."""

from marshmallow import Schema, fields

from cart_service.governance import access
from cart_service.http.api.resource import Query, Resource
from cart_service.http.api.schemas import Paging
from cart_service.http.api.validation import Moment, Text, about, one_of
from cart_service.http.call import Call
from cart_service.registry import keys
from cart_service.registry.records import Key, Page

routes = Resource("keys", "Each role may do all that those before it may: predict, read, train, admin.")


class KeyRequest(Schema):
    name = Text(required=True, **about("The actor's name in the audit log."))
    role = one_of(access.ROLES, required=True)
    models = fields.List(
        Text(),
        allow_none=True,
        error_messages={"invalid": 'Not a JSON list, such as ["credit-*"].'},
        **about("The only models that it sees: names, or patterns such as `credit-*`. By default, its maker's."),
    )
    expires_at = Moment(allow_none=True, **about("When it stops working. By default, when its maker does."))


@routes.operation("POST", "/keys", "admin", scope="filtered", body=KeyRequest, answers={201: access.NewKey})
def create_key(call: Call, query: Query) -> access.NewKey:
    """Make a key, no wider or longer-lived than the caller's. From the first one on, every call needs one."""
    return access.create_key(call.runtime.db, actor=call.actor, **query)


@routes.operation("GET", "/keys", "admin", scope="filtered", query=Paging)
def list_keys(call: Call, query: Query) -> Page[Key]:
    """List the keys within the caller's models, without their secrets."""
    return keys.listing(call.runtime.db, scope=call.scope, **query)


@routes.operation("DELETE", "/keys/<name>", "admin", scope="filtered")
def revoke_key(call: Call, query: Query, name: str) -> Key:
    """Revoke a key, unless no admin key could replace it. Once this has answered, no process accepts it."""
    return access.revoke_key(call.runtime.db, name, call.actor)
