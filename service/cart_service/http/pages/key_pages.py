"""Making and revoking API keys."""

from flask import Response

from cart_engine import InputError
from cart_service.governance import access
from cart_service.http.api.key_routes import KeyRequest
from cart_service.http.api.resource import Query
from cart_service.http.call import Call
from cart_service.http.pages.page import PAGE_SIZE, Paged, checked, page, render, see, url
from cart_service.registry import keys
from cart_service.registry.values import to_json


@page("GET", "/keys", "admin", Paged, scope="filtered")
def list_keys(call: Call, query: Query, made: access.NewKey | None = None, **_: str) -> Response:
    listed = keys.listing(call.runtime.db, PAGE_SIZE, offset := query.get("offset", 0), call.scope)
    return render(call, "keys.html", keys=listed, offset=offset, made=made)


@page("POST", "/keys", "admin", scope="filtered", back_to=list_keys)
def create_key(call: Call, query: Query) -> Response:
    """The secret is stored nowhere, so this answer shows it in place of leading to another page."""
    models = call.form.get("models", "").replace(",", " ").split()
    given = checked(KeyRequest(), call.form.to_dict() | {"models": to_json(models) if models else ""})
    if call.caller == access.LOCAL_CALLER and (given["role"] != "admin" or models):
        message = "The first key ends local access, so make an admin key first, for all models."
        raise InputError(message, setting="role")
    return list_keys(call, query, access.create_key(call.runtime.db, actor=call.actor, **given))


@page("POST", "/keys/<name>/revoke", "admin", scope="filtered", back_to=list_keys)
def revoke_key(call: Call, query: Query, name: str) -> Response:
    access.revoke_key(call.runtime.db, name, call.actor)
    return see(url("list_keys"))
